"""Models for the explain tests, and helpers that read their pages."""

import json
import re
from string import ascii_lowercase

import numpy as np
import pytest

from numbagpt.model import Model, TextModel
from numbagpt.storage.history import History, TextHistory
from support import make_random_model, make_random_text_model

PHONE_WIDTH, DESKTOP_WIDTH = 390, 1280
KANJI = "".join(map(chr, range(0x4E00, 0x4E00 + 2400)))
MARKUP = ["</script><b>", "<!--<script>", "\"a\"&amp;'b'", "{{7*7}}{word}"]


def parse_page_data(page):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)<', page)[1])


def make_untrained_model(characters, **settings):
    """Return a `Model` with random weights, a synthetic history and no known words."""
    language_model = make_random_model(characters, **settings)
    uniform_loss = np.log(language_model.config.vocab_size)
    curve = [(20, uniform_loss), (40, uniform_loss - 0.5)]
    history = History(9, 1, 40, curve[1][1], uniform_loss, uniform_loss - 1, curve, curve)
    return Model(language_model, history, None)


def make_untrained_text_model(**settings):
    """Return a `TextModel` of single bytes, with random weights and a synthetic history."""
    history = TextHistory(900, 0, 0, None, np.log(257), None, [(0, 5.0)], [])
    return TextModel(make_random_text_model(**settings), history, {})


def approx_printed(values):
    """Return a matcher that allows for rounding to the page's four decimals."""
    return pytest.approx(values, abs=0.6e-4)


def make_model_with_logits(logits):
    """Return a model of the tokens a, b, … and BOS that outputs `logits` at every position."""
    model = make_untrained_model(ascii_lowercase[: len(logits) - 1], precision="float64")
    weights = model.language_model.network.get_state_dict()
    for matrix in weights.values():
        matrix[:] = 0
    weights["wte"][:] = 1
    weights["head"][:, 0] = np.array(logits) / model.trace("a")["layers.0.output"][0, 0]
    return model


def parse_numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text.replace("−", "-"))]


def parse_report_samples(report):
    return re.findall(r"(?m)^[ \d]\d: (.*)", report)


class PageDriver:
    """Reads the values and operates the controls of a page in a browser tab."""

    def __init__(self, tab):
        self.tab = tab

    def get_texts(self, selector):
        return self.tab.locator(selector).all_text_contents()

    def get_numbers(self, selector):
        return parse_numbers(" ".join(self.get_texts(selector)))

    def get_text(self, stage, slot):
        return self.get_texts(f'#{stage} [data-value="{slot}"]')[0]

    def get_number(self, stage, slot):
        (number,) = parse_numbers(self.get_text(stage, slot))
        return number

    def get_vector(self, element_id):
        return self.get_numbers(f"#{element_id} .numbers")

    def get_column(self, table_id, column_number):
        return self.get_numbers(f"#{table_id} td:nth-child({column_number})")

    def get_boxes(self, selector):
        """Return a row (left, top, right, bottom) for each element, in viewport pixels."""
        script = (
            "nodes => nodes.map((node) => node.getBoundingClientRect())"
            ".map((box) => [box.left, box.top, box.right, box.bottom])"
        )
        return np.array(self.tab.eval_on_selector_all(selector, script))

    def set_slider(self, element_id, value):
        self.tab.fill(f"#{element_id}", str(value))

    def check_radio(self, name, value):
        self.tab.check(f'input[name="{name}"][value="{value}"]')

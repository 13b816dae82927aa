"""The methods of `TextModel`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numbagpt
from numbagpt.generation.text import _truncate_stream
from support import TEXT


def test_score_is_the_product_of_next_token_probabilities(text_model):
    text = "The miller sells the bridge. My neighbour counts seven lanterns, slowly.\n" * 3
    tokens = text_model.encode(text)
    assert len(tokens) > 3 * text_model.settings.context
    model = text_model.language_model
    probabilities = text_model.trace(text)["probabilities"]
    total = np.log(probabilities[range(len(tokens)), tokens].astype(float)).sum()
    assert text_model.score(text) == pytest.approx(total, rel=1e-4)
    assert text_model.loss(text) == pytest.approx(-total / len(text), rel=1e-4)
    after = text_model.next_probabilities(text[:-1])
    assert list(after.values()) == pytest.approx(probabilities[-1].tolist(), abs=1e-6)
    assert list(after) == list(map(model.tokenizer.format_token, range(300)))


@given(st.text(min_size=1))
def test_any_text_is_encoded_and_scored(text_model, text):
    assert text_model.decode(text_model.encode(text)) == text
    assert -math.inf < text_model.score(text) <= 0


def test_several_texts_are_scored_separately(text_model):
    texts = [TEXT[:100], "", TEXT[100:3000]]
    assert text_model.score(texts).tolist() == [text_model.score(text) for text in texts]
    assert text_model.score([]).shape == (0,)


def test_gradients_are_those_of_the_loss(text_model):
    texts = ["Björn paints the harbour at dawn, and then 12 apples.", "Unseen!"]
    gradients = text_model.gradients(texts)
    norm = math.sqrt(sum((gradient**2).sum() for gradient in gradients.values()))
    losses = [
        text_model.with_weights(
            {name: w + step * gradients[name] / norm for name, w in text_model.weights.items()}
        ).loss(texts)
        for step in (1e-3, -1e-3)
    ]
    assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(norm, rel=0.02)


@pytest.mark.parametrize("prompt", ["", "The miller ", "Ωμέγα is new", TEXT[:700]], ids=range(4))
@pytest.mark.parametrize("max_length", [1, 333])
def test_prompt_is_kept_and_continued(text_model, prompt, max_length):
    text = text_model.generate(prompt, max_length=max_length, seed=1)
    assert text.startswith(prompt) and len(text) == len(prompt) + max_length


def test_seed_determines_the_text_for_any_length(text_model):
    text = text_model.generate(max_length=2000, seed=3)
    assert (
        text[:50]
        == text_model.generate(max_length=50, seed=3)
        != text_model.generate(max_length=50, seed=4)
    )
    assert "".join(text_model.stream(max_length=2000, seed=3)) == text
    assert sum(word in TEXT for word in text.split()) > 0.9 * len(text.split())


def test_prompt_that_ends_inside_a_token_is_healed(text_model):
    prompt = "The miller sells "
    assert text_model.decode(text_model.encode(prompt)[-1:]) == " "
    words = {text_model.generate(prompt, max_length=20, seed=seed).split()[3] for seed in range(20)}
    assert "the" in words  # which only the token " the" can produce


def test_three_forms_of_greedy_decoding_agree(text_model):
    options = {"temperature": 0}, {"top_k": 1}, {"top_p": 0}
    assert len({text_model.generate("The", max_length=99, **each) for each in options}) == 1


def test_only_whole_printable_characters_are_streamed(text_model):
    text = text_model.generate(max_length=5000, temperature=50, seed=1)
    assert len(text) == 5000 and not text.isascii()
    assert not set(text) & {"\ufffd", "\x1b", "\r", "\0", "\x9b"}


def test_model_that_emits_no_text_does_not_hang():
    untrained = numbagpt.train_text(TEXT, steps=0, preset="quick")
    head = np.zeros_like(untrained.weights["head"])
    head[0x80] = 100  # a continuation byte
    weights = {"head": head, "wte": np.ones_like(head)}
    assert untrained.with_weights(weights).generate(seed=1) == ""


@given(
    st.lists(st.text("abc", max_size=5)),
    st.integers(1, 30),
    st.lists(st.text("abc", min_size=1, max_size=4), max_size=2),
)
def test_stream_ends_at_the_first_stop_string_or_the_length(pieces, max_length, stops):
    text = "".join(pieces)
    end = min([max_length, *(text.index(stop) for stop in stops if stop in text)])
    assert "".join(_truncate_stream(iter(pieces), max_length, tuple(stops))) == text[:end]


@pytest.mark.parametrize(
    ("method", "arguments", "options", "message"),
    [
        ("generate", [], {"suffix": "a"}, "suffix applies to names"),
        ("generate", [], {"stop": ""}, "stop must not be empty"),
        ("generate", [], {"max_length": 0}, "max_length must be"),
        ("generate", [5], {}, "must be a string"),
        ("decode", [[300]], {}, "ids from 0 to 299"),
        ("loss", [""], {}, "empty"),
        ("trace", [TEXT], {}, "limit for a trace"),
    ],
    ids=range(7),
)
def test_invalid_argument_is_rejected(text_model, method, arguments, options, message):
    with pytest.raises(numbagpt.NumbaGPTError, match=message):
        getattr(text_model, method)(*arguments, **options)

"""Both kinds of page in Firefox. The other browser tests use Chromium."""

import re
from pathlib import Path

from selenium.webdriver import Keys

from explain_support import approx_printed, parse_numbers
from firefox_support import firefox  # noqa: F401


def test_both_pages_render_and_respond_to_their_controls(firefox, names_model, text_model):  # noqa: F811
    def get_numbers(selector):
        return parse_numbers(" ".join(firefox.get_texts(selector)))

    for model, text in (names_model, "emma"), (text_model, "The miller paints"):
        path, trace = Path(f"{type(model).__name__}.html").resolve(), model.trace(text)
        model.explain(text).save(path)
        firefox.get(path.as_uri())
        firefox.wait_for_selector('[name="position"][value="1"]').click()
        assert get_numbers("#attention-rows td:nth-child(4)") == approx_printed(
            trace["layers.0.attention"][0, 1, :2]
        )
        assert get_numbers("#loss-rows td:nth-child(3)") == approx_printed(trace["surprise"])
        firefox.wait_for_selector("#snapshot").send_keys(Keys.HOME)
        assert firefox.get_texts('#replay [data-value="step"]') == ["0"]
        assert firefox.get_texts("[data-value]:empty, .chart:empty, tbody:empty") == []
        assert not re.search("NaN|undefined", firefox.get_texts("main")[0])
        root = "document.documentElement"
        assert firefox.execute_script(f"return {root}.scrollWidth === {root}.clientWidth")

    firefox.wait_for_selector("#mergeCount").send_keys(Keys.END)
    assert get_numbers("#merge-tiles small") == text_model.encode(text)
    firefox.wait_for_selector("#paragraph-0 span").click()
    assert get_numbers('[data-value="selectedLoss"]') == approx_printed(trace["surprise"][:1])

"""The page in headless Chromium: nothing is clipped on a desktop, on a phone or in print."""

import re
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import numbagpt
from explain_support import (
    DESKTOP_WIDTH,
    KANJI,
    PHONE_WIDTH,
    make_model_with_logits,
    make_untrained_model,
)
from numbagpt.explain import explain_reference
from support import NAMES, SMALL, SMALL_TEXT_OPTIONS, TEXT

A4_WIDTH = 718  # pixels between margins of 1 cm


def build_large_page():
    model = make_untrained_model(KANJI, layers=4, width=128, heads=8, context=61)
    return model.explain(KANJI[:60], language="de")


PAGE_BUILDERS = {
    "reference": lambda: explain_reference(["anna", "maximiliane"], ["maximiliane"], "de", 1),
    "trained": lambda: numbagpt.train(NAMES, **SMALL | {"layers": 2}).explain(language="de"),
    "one step": lambda: numbagpt.train(NAMES, **SMALL | {"steps": 1}).explain(),
    "no step": lambda: numbagpt.train(NAMES, **SMALL | {"steps": 0}).explain(),
    "changed": lambda: numbagpt.train(NAMES, **SMALL).with_weights({}).explain(),
    "ablated": lambda: numbagpt.train(
        NAMES, **SMALL, without=["positions", "attention", "mlp"]
    ).explain(language="de"),
    "text": lambda: numbagpt.train_text(TEXT, **SMALL_TEXT_OPTIONS | {"layers": 2}).explain(
        TEXT[:200], "x", language="de"
    ),
    "text, no step": lambda: numbagpt.train_text(
        TEXT, **SMALL_TEXT_OPTIONS | {"steps": 0, "vocab_size": 257, "validation": 0}
    ).explain("ab"),
    "one letter": lambda: explain_reference(["a"], [], "en", 1),
    "large": build_large_page,
    "width 1": lambda: make_untrained_model("a", width=1, heads=1).explain("a"),
    "certain": lambda: make_model_with_logits([900, 0, -900]).explain("b"),
}


@pytest.mark.parametrize("name", PAGE_BUILDERS)
def test_every_slot_is_filled_and_the_page_fits_the_viewport(open_page, name):
    driver = open_page(PAGE_BUILDERS[name]())
    for width in DESKTOP_WIDTH, PHONE_WIDTH:
        driver.tab.set_viewport_size({"width": width, "height": 800})
        expect(driver.tab.locator("#loss-curve svg")).to_have_attribute(
            "width", str(driver.tab.evaluate("getElement('loss-curve').clientWidth"))
        )
        assert driver.tab.evaluate("document.documentElement.scrollWidth") == width
    driver.set_slider("temperature", 0.1)
    assert driver.get_texts("[data-value]:empty, .chart:empty, .numbers:empty, tbody:empty") == []
    assert not re.search("NaN|undefined|Infinity", driver.tab.inner_html("main"))
    assert not re.search(r"</?[a-z]+>|\{\w+\}", driver.tab.inner_text("body"))


def test_a_large_model_is_truncated_with_a_note(open_page):
    driver = open_page(build_large_page(), PHONE_WIDTH)
    assert driver.tab.is_visible("#truncation-note") and driver.tab.is_visible("#other-tokens")
    assert len(driver.get_texts("#positions label")) == 32
    assert len(driver.get_texts("#loss-rows tr")) == 61
    assert len(driver.get_texts("#projection-after text")) == 40
    assert len(driver.get_texts("#probability-bars .token")) == 20
    assert driver.tab.eval_on_selector("#logit-bars", "e => e.scrollWidth == e.clientWidth")


@pytest.mark.parametrize("name", ["reference", "trained"])
def test_no_font_makes_the_page_wider_than_a_phone(open_page, name):
    tab = open_page(PAGE_BUILDERS[name](), PHONE_WIDTH).tab
    tab.add_style_tag(content="* { letter-spacing: 0.25em !important }")
    tab.evaluate("document.querySelectorAll('details').forEach((element) => (element.open = true))")
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE_WIDTH


def build_two_layer_two_word_page():
    return make_untrained_model("abc", layers=2).explain("abcab", "cabca")


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, PHONE_WIDTH])
def test_the_toolbar_controls_do_not_scroll_the_page(open_page, width):
    driver = open_page(build_two_layer_two_word_page(), width)
    driver.tab.get_by_role("link", name="Attention").click()
    initial_box = driver.get_boxes("#attention-title")
    for control in "#positions :checked", "#word", "#layer":
        driver.tab.focus(control)
        driver.tab.keyboard.press("ArrowDown")
        assert driver.get_boxes("#attention-title") == pytest.approx(initial_box, abs=1)
    assert driver.get_text("attention", "layer") == "1"


def test_a_stage_link_shows_the_heading_below_the_toolbar(open_page):
    driver = open_page(build_two_layer_two_word_page(), PHONE_WIDTH)
    for link in driver.tab.locator("nav a").all():
        link.click()
        [toolbar] = driver.get_boxes(".toolbar")
        [heading] = driver.get_boxes(link.get_attribute("href") + " h2")
        assert toolbar[3] <= heading[1] < toolbar[3] + 60


def test_no_label_is_clipped_by_a_charts_edge(open_page):
    driver = open_page(make_model_with_logits([9, *[0] * 26]).explain("a"), PHONE_WIDTH)
    driver.set_slider("temperature", 0.1)
    assert "100%" in driver.get_texts("#probability-bars text")
    for chart in "probability-bars", "logit-bars", "weight-curve", "loss-bars":
        [svg_box], texts = driver.get_boxes(f"#{chart} svg"), driver.get_boxes(f"#{chart} text")
        assert svg_box[0] - 0.1 <= texts[:, 0].min() and texts[:, 2].max() <= svg_box[2] + 0.1


def test_printing_from_a_wide_dark_viewport_gives_unclipped_charts_on_white(driver):
    driver.tab.emulate_media(media="print", color_scheme="dark")
    driver.tab.add_style_tag(
        content=f"html {{ width: {A4_WIDTH}px }}"
    )  # printing does not render again
    containers, svg_boxes = driver.get_boxes(".chart"), driver.get_boxes(".chart svg")
    assert np.all(svg_boxes[:, 2] <= containers[:, 2] + 0.5) and containers[:, 2].max() <= A4_WIDTH
    assert driver.get_boxes("#logit-bars .token")[:, 2].max() <= A4_WIDTH
    expect(driver.tab.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(driver.tab.locator(".meter i").first).to_have_css("print-color-adjust", "exact")


def test_the_sliders_agree_with_the_page_after_back_navigation(driver):
    for slider, value in {
        "temperature": 2,
        "uniform": 0.5,
        "curveIndex": 10,
        "snapshot": 3,
    }.items():
        driver.set_slider(slider, value)
    driver.check_radio("position", 1)
    driver.tab.goto("about:blank")
    driver.tab.go_back()
    for slider, stage in ("temperature", "sampling"), ("uniform", "sampling"):
        displayed = driver.get_number(stage, slider)
        assert float(driver.tab.input_value(f"#{slider}")) == pytest.approx(displayed, abs=1e-3)
    assert driver.tab.input_value("#curveIndex") == driver.get_text("learning", "step")
    assert int(driver.tab.input_value("#snapshot")) == driver.tab.evaluate("state.snapshot")
    assert driver.tab.input_value("#positions :checked") == driver.get_text("tokens", "position")


@pytest.mark.parametrize("width", [DESKTOP_WIDTH, 900, PHONE_WIDTH])
def test_a_number_is_aligned_with_its_bar_or_shows_its_index(open_page, reference_page, width):
    driver = open_page(reference_page, width)
    [bars], numbers = driver.get_boxes("#wte .bars"), driver.get_boxes("#wte .numbers span")
    is_aligned = np.allclose(numbers[:, 0], np.linspace(bars[0], bars[2], 17)[:-1], atol=1)
    script = "(number) => getComputedStyle(number, '::before').display"
    has_indices = driver.tab.eval_on_selector("#wte .numbers span", script) != "none"
    assert is_aligned != has_indices == driver.tab.is_visible("#wte .ticks")


@pytest.mark.parametrize("name", ["reference", "large"])
def test_projection_labels_do_not_overlap(open_page, name):
    for a, b in combinations(
        open_page(PAGE_BUILDERS[name](), PHONE_WIDTH).get_boxes("#projection-after text"), 2
    ):
        width, height = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
        assert width <= 0 or height <= 7  # a line box is taller than its glyphs


def test_long_words_are_numbered_and_their_legend_and_attention_matrix_are_visible(open_page):
    words = "a" * 30, "a" * 29 + "b"
    driver = open_page(make_untrained_model("ab", context=31).explain(*words), PHONE_WIDTH)
    assert driver.get_texts("#word option") == [f"1. {words[0]}", f"2. {words[1]}"]
    driver.check_radio("position", 30)
    legend = driver.get_boxes("#loss .legend li")
    assert len(legend) == 2 and legend[:, 0].min() >= 0 and legend[:, 2].max() <= PHONE_WIDTH
    [container], squares = (
        driver.get_boxes("#attention-matrix"),
        driver.get_boxes("#attention-matrix .probability"),
    )
    assert container[0] <= squares[:, 0].min() and squares[:, 2].max() <= container[2]

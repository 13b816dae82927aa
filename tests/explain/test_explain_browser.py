"""The page in headless Chromium: operate each control, and compare the values with the report."""

import math
import re
import unicodedata
from string import ascii_lowercase

import numpy as np
import pytest
from playwright.sync_api import expect

import numbagpt
from explain_support import (
    MARKUP,
    approx_printed,
    make_model_with_logits,
    make_untrained_model,
    parse_numbers,
    parse_report_samples,
)
from numbagpt.explain import Page, explain_reference
from support import NAMES, SMALL

OVERFITTING = {"steps": 600, "dropout": 0, "weight_decay": 0, "validation": 0.2}


def parse_report_line(report, prefix):
    """Return the numbers on the report's line that starts with `prefix`, without its sum."""
    line = re.search(f"(?m)^{re.escape(prefix)}(.*?)(  Summe.*)?$", report)
    return parse_numbers(line[1])


def test_the_page_opens_on_the_reports_forward_pass(driver, report):
    assert driver.get_numbers("#word-tiles small") == parse_report_line(report, "IDs:")
    assert driver.get_text("tokens", "vocabSize") == "27"
    assert driver.get_texts('header [data-value="parameterCount"]') == ["4,192"]
    assert driver.get_vector("wte") == parse_report_line(
        report, 'Einbettung von "a" nach dem Training:'
    )
    assert driver.get_vector("embedded") == parse_report_line(
        report, "Residualstrom nach der Einbettung:"
    )
    assert driver.get_column("attention-rows", 4) == parse_report_line(report, "Attention Kopf 0:")
    assert driver.get_vector("output") == parse_report_line(report, "Residualstrom nach dem Block:")
    assert driver.get_column("candidates", 2) == parse_report_line(report, "Logits:")
    assert driver.get_texts("#samples li") == parse_report_samples(report)
    assert driver.get_number("learning", "uniform") == parse_report_line(report, "Vokabular:")[-1]


def test_position_and_temperature_reproduce_the_reports_first_sample(
    open_page, bundled_words, report
):
    sample = parse_report_samples(report)[0]
    driver = open_page(explain_reference(bundled_words, [sample], "en", 1))
    driver.check_radio("position", 0)
    driver.set_slider("temperature", 0.5)
    expected = parse_report_line(report, "Wahrscheinlichkeiten an Position 0:")
    assert driver.get_column("candidates", 3) == expected
    assert driver.get_text("sampling", "sampledToken") == sample[0]
    driver.check_radio("position", 1)
    assert driver.get_column("attention-rows", 4) == parse_report_line(
        report, "Attention am zweiten Zeichen:"
    )


def test_the_loss_slider_reads_the_reports_steps(driver, report):
    for step in 0, 53, 999:
        driver.set_slider("curveIndex", step)
        displayed = [driver.get_number("learning", name) for name in ("step", "loss")]
        assert displayed == [step, *parse_report_line(report, f"Schritt {step:4d}  Verlust")]


def test_the_replay_runs_from_the_reports_first_state_to_its_last(driver, report):
    def get_figures():
        names = "projection", "attention", "probabilities", "samples"
        return [driver.tab.inner_html(f"#replay-{name}") for name in names]

    driver.set_slider("snapshot", 0)
    first = get_figures()
    assert driver.get_text("replay", "step") == "0"
    assert driver.get_vector("replay-wte") == parse_report_line(
        report, 'Einbettung von "a" vor dem Training:'
    )
    assert driver.get_number("replay", "loss") == pytest.approx(math.log(27), abs=0.3)

    driver.tab.press("#snapshot", "End")
    assert all(before != after for before, after in zip(first, get_figures(), strict=True))
    assert driver.get_text("replay", "step") == "1,000"
    assert driver.get_vector("replay-wte") == parse_report_line(
        report, 'Einbettung von "a" nach dem Training:'
    )
    assert driver.get_texts("#replay-samples li") == parse_report_samples(report)
    attention = driver.get_numbers("#replay-attention .small")[-4:]
    assert attention == pytest.approx(parse_report_line(report, "Attention Kopf 0:"), abs=0.0051)
    assert driver.get_number("replay", "probability") == driver.get_column("candidates", 3)[-1]


def test_play_starts_at_step_0_and_stops_at_the_end(driver):
    clock = driver.tab.clock
    clock.install(time=0)
    clock.pause_at(1000)
    driver.tab.click("#play")
    assert (driver.get_text("replay", "step"), driver.tab.inner_text("#play")) == ("0", "Pause")
    clock.run_for(1000)
    driver.tab.click("#play")
    clock.run_for(1000)
    assert driver.get_text("replay", "step") == "2"
    driver.tab.click("#play")
    clock.run_for(60_000)
    assert (driver.get_text("replay", "step"), driver.tab.inner_text("#play")) == ("1,000", "Play")


def test_the_gradient_matches_finite_differences_and_determines_the_adam_step(driver):
    def get_value(name):
        return driver.get_number("learning", name)

    gradient = get_value("gradient")
    assert abs(gradient) > 0.01 and get_value("numericalGradient") == pytest.approx(
        gradient, abs=2e-4
    )
    assert (get_value("lossPlus") - get_value("lossMinus")) / (
        2 * get_value("delta")
    ) == approx_printed(get_value("numericalGradient"))
    mean = 0.85 * parse_numbers(driver.get_text("learning", "meanSum"))[1] + 0.15 * gradient
    variance = (
        0.99 * parse_numbers(driver.get_text("learning", "varianceSum"))[1] + 0.01 * gradient**2
    )
    step = 0.005 * (mean / (1 - 0.85**501)) / math.sqrt(variance / (1 - 0.99**501))
    assert [get_value("mean"), get_value("variance")] == pytest.approx([mean, variance], rel=2e-3)
    assert get_value("updatedWeight") == pytest.approx(get_value("weight") - step, abs=1.1e-4)
    assert abs(step) > 1e-3


def test_the_random_number_selects_the_token_whose_interval_contains_it(driver):
    ends = np.cumsum(driver.get_column("candidates", 3))
    labels = driver.get_texts("#candidates samp")
    for uniform in 0, 0.25, 0.5, 0.999:
        driver.set_slider("uniform", uniform)
        assert (
            driver.get_text("sampling", "sampledToken")
            == labels[np.searchsorted(ends, uniform, "right")]
        )
    driver.tab.evaluate("Math.random = () => 0.123")
    driver.tab.click("#resample")
    assert driver.get_number("sampling", "start") <= 0.123 < driver.get_number("sampling", "end")
    assert driver.tab.input_value("#uniform") == "0.123"


def test_the_compared_character_changes_both_lists_of_neighbors(driver):
    before = driver.get_column("neighbors-before", 2), driver.get_column("neighbors-after", 2)
    driver.tab.select_option("#comparedToken", label="e")
    assert driver.get_text("embeddings", "comparedToken") == "e"
    assert before[0] != driver.get_column("neighbors-before", 2)
    assert before[1] != driver.get_column("neighbors-after", 2)
    cosine = driver.get_number("embeddings", "dotProduct") / math.prod(
        parse_numbers(driver.get_text("embeddings", "norms"))
    )
    assert driver.get_column("neighbors-after", 2)[0] == pytest.approx(cosine, abs=1e-3)


@pytest.mark.parametrize(
    ("temperature", "expected"),
    [(1, [0.665, 0.245, 0.090]), (0.5, [0.867, 0.117, 0.016]), (2, [0.506, 0.307, 0.186])],
)
def test_the_kernel_and_the_slider_agree_on_the_softmax_of_2_1_0(open_page, temperature, expected):
    model = make_model_with_logits([2, 1, 0])
    from_kernel = model.language_model.trace_word("a", temperature)["probabilities"][-1]
    assert from_kernel == pytest.approx(expected, abs=5e-4)
    driver = open_page(model.explain("a"))
    driver.set_slider("temperature", temperature)
    assert driver.get_column("candidates", 2) == [2, 1, 0]
    assert driver.get_column("candidates", 3) == approx_printed(from_kernel)


def test_word_layer_head_and_position_index_the_trace(open_page):
    model = make_untrained_model("abc", layers=2, width=24, heads=3, precision="float64")
    driver, trace = open_page(model.explain("ab", "cabca")), model.trace("cabca")
    driver.tab.select_option("#word", label="cabca")
    driver.tab.select_option("#layer", "1")
    driver.check_radio("head", 2)
    driver.tab.locator("#attention-matrix .clickable").nth(4).click()
    assert driver.tab.is_checked('input[name="position"][value="4"]')

    assert driver.get_vector("wpe") == approx_printed(model.weights["wpe"][4])
    for name in "query", "attended":
        assert driver.get_vector(name) == approx_printed(trace[f"layers.1.{name}"][4, 16:])
    assert driver.get_column("attention-rows", 3) == approx_printed(
        trace["layers.1.scores"][2, 4, :5]
    )
    assert driver.get_column("attention-rows", 4) == approx_printed(
        trace["layers.1.attention"][2, 4, :5]
    )
    for name in "input", "attention_output", "middle", "hidden", "active", "mlp_output", "output":
        assert driver.get_vector(name) == approx_printed(trace[f"layers.1.{name}"][4])
    assert driver.get_column("candidates", 3) == approx_printed(trace["probabilities"][4])
    assert driver.get_column("loss-rows", 3) == approx_printed(trace["surprise"])
    assert driver.get_column("loss-rows", 4) == approx_printed(trace["surprise"] / math.log(2))
    assert driver.get_number("loss", "nats") == approx_printed(trace["surprise"][4])
    assert driver.get_number("loss", "loss") == approx_printed(model.loss(["cabca"]))
    perplexity = math.exp(model.loss(["cabca"]))
    assert driver.get_number("loss", "perplexity") == pytest.approx(perplexity, abs=0.006)


def test_the_displayed_terms_sum_to_the_displayed_results(open_page):
    driver = open_page(make_untrained_model("abc", width=2, heads=1).explain("cab"))
    sums = [
        ("attention", "products", "score", math.sqrt(2)),
        ("attention", "weightedValues", "attended", 1),
        ("mlp", "products", "maxHidden", 1),
        ("sampling", "products", "logit", 1),
    ]
    for stage, terms, result, divisor in sums:
        factors = parse_numbers(driver.get_text(stage, terms))
        value = np.dot(factors[::2], factors[1::2]) / divisor
        assert driver.get_number(stage, result) == pytest.approx(value, abs=1e-3)


def test_a_saved_model_shows_its_stored_curve_and_no_snapshots(
    open_page, names_model, names_model_file
):
    driver, history = open_page(numbagpt.load(names_model_file).explain()), names_model.history
    driver.set_slider("curveIndex", 7)
    displayed = [
        driver.get_number("learning", name) for name in ("step", "loss", "bigram", "bestLoss")
    ]
    expected = [*history.training_curve[7], history.bigram_loss, history.validation_loss]
    assert displayed == approx_printed(expected)
    assert driver.get_texts("#samples li") == names_model.generate(seed=1)
    assert driver.get_texts('#replay, #projection-before, [data-value="updatedWeight"]') == []


def test_german_has_decimal_commas(open_page, bundled_words, report):
    driver = open_page(explain_reference(bundled_words, [], "de", 1))
    (loss,) = parse_report_line(report, "Schritt  999  Verlust")
    assert driver.get_text("learning", "loss") == f"{loss:.4f}".replace(".", ",")
    assert driver.get_texts('header [data-value="parameterCount"]') == ["4.192"]


def test_the_keyboard_focuses_and_operates_every_control(open_page, bundled_words):
    tab = open_page(explain_reference(bundled_words, ["ana", "emma"], "en", 1)).tab
    keys = {"word": "ArrowDown", "comparedToken": "ArrowDown", "resample": "Enter", "play": "Space"}
    visited = []
    while "play" not in visited:
        tab.keyboard.press("Tab")
        name = tab.evaluate("document.activeElement.name || document.activeElement.id")
        assert name not in visited
        if name:
            before = tab.inner_text("main")
            tab.keyboard.press(keys.get(name, "ArrowLeft"))
            assert tab.inner_text("main") != before, name
            visited.append(name)
    sliders = ["temperature", "uniform", "resample", "curveIndex", "snapshot", "play"]
    assert visited == ["word", "position", "comparedToken", "head", *sliders]
    expect(tab.get_by_role("slider", name="Temperature")).to_have_count(1)


def test_size_and_direction_encode_the_values_without_color(driver, report):
    def get_extents(selector):
        script = "nodes => nodes.map((node) => node.getBBox()).map((b) => [b.y, b.height])"
        return np.array(driver.tab.eval_on_selector_all(selector, script)).T

    logits = np.array(parse_report_line(report, "Logits:"))
    tops, heights = get_extents("#logit-bars :is(.positive, .negative)")
    zero = tops[logits < 0][0]
    signed = np.where(tops < zero - 1e-3, heights, -heights)
    assert signed / heights.max() == pytest.approx(logits / abs(logits).max(), abs=1e-3)

    areas = get_extents("#attention-matrix .probability")[1][-4:] ** 2
    assert areas / areas.sum() == pytest.approx(
        parse_report_line(report, "Attention Kopf 0:"), abs=1e-3
    )

    line_styles = driver.tab.eval_on_selector_all(
        "#loss-curve polyline:not(.grid)",
        "lines => lines.map((line) => getComputedStyle(line))"
        ".map((style) => style.strokeWidth + style.strokeDasharray)",
    )
    assert len(set(line_styles)) == len(line_styles) == 5


def test_markup_in_words_and_vocabulary_is_rendered_as_text(open_page):
    driver = open_page(explain_reference(MARKUP, MARKUP, "en", 1))
    assert driver.get_texts("#word option") == MARKUP
    for index, word in enumerate(MARKUP):
        driver.tab.select_option("#word", index=index)
        assert driver.get_text("tokens", "word") == word
        assert driver.get_texts("#word-tiles b") == ["BOS", *word, "BOS"]
    assert MARKUP[0] in driver.get_texts("#samples li")
    assert driver.get_texts("[data-value] *, .samples li *") == []


def test_two_pages_in_a_notebook_are_isolated(open_page, names_model):
    frames = "".join(names_model.explain(word)._repr_html_() for word in ("emma", "mia"))
    tab = open_page(Page(f"<!DOCTYPE html><p>A notebook</p>{frames}")).tab
    first, second = (tab.locator("iframe").nth(index).content_frame for index in range(2))
    first.locator("#temperature").fill("2")
    first.get_by_role("link", name="Loss").click()
    expect(first.locator("#loss-title")).to_be_in_viewport()
    expect(first.locator('[data-value="temperature"]').first).to_have_text("2.00")
    expect(second.locator('[data-value="temperature"]').first).to_have_text("1.00")
    assert tab.evaluate("getComputedStyle(document.body).margin") == "8px"


def test_a_page_is_rendered_again_after_a_late_layout(open_page, names_model):
    """In Jupyter's iframe, the script runs before the first layout."""
    page = names_model.explain("emma")
    size = open_page(page).tab.locator("#attention-matrix svg").bounding_box()["width"]
    tab = open_page(Page(page.replace("<body", "<body hidden", 1))).tab
    tab.evaluate("document.body.hidden = false")
    expect(tab.locator("#attention-matrix svg")).to_have_css("width", f"{size:g}px")
    tab.get_by_role("link", name="Attention").click()
    toolbar = tab.locator(".toolbar").bounding_box()
    assert tab.locator("#attention-title").bounding_box()["y"] >= toolbar["height"]


def test_a_long_sum_shows_its_largest_terms_and_all_on_request(driver):
    for stage, result in ("mlp", "maxHidden"), ("sampling", "logit"):
        full_sum = driver.tab.locator(f'#{stage} [data-value="productsFull"]')
        expect(full_sum).to_be_hidden()
        driver.tab.click(f'#{stage} [data-condition="productsIsTruncated"] summary')
        terms = np.reshape(parse_numbers(full_sum.inner_text()), (16, 2)).prod(axis=1)
        displayed = np.reshape(parse_numbers(driver.get_text(stage, "products")), (3, 2)).prod(
            axis=1
        )
        assert displayed.tolist() == sorted(terms, key=abs, reverse=True)[:3]
        assert terms.sum() == pytest.approx(driver.get_number(stage, result), abs=2e-3)


def test_rmsnorm_keys_and_values_match_the_trace(open_page):
    model = make_untrained_model("abc", width=8, heads=2, precision="float64")
    driver, trace = open_page(model.explain("cab")), model.trace("cab")
    driver.check_radio("position", 2)
    driver.check_radio("head", 1)
    norms = {
        "embeddings": ("embedded", "layers.0.input"),
        "attention": ("layers.0.input", "layers.0.attention_input"),
        "mlp": ("layers.0.middle", "layers.0.mlp_input"),
    }
    for stage, (before, after) in norms.items():
        vector = trace[before][2]
        assert parse_numbers(driver.get_text(stage, "squaresFull")) == approx_printed(vector)
        displayed = [driver.get_number(stage, name) for name in ("squareSum", "rms", "normOutput")]
        rms = math.sqrt(vector @ vector / 8 + 1e-5)
        assert displayed == approx_printed([vector @ vector, rms, trace[after][2, 0]])

    driver.tab.press("#keys-and-values summary", "Enter")
    expect(driver.tab.locator("#attention-numbers")).to_be_visible()
    assert driver.get_column("attention-rows", 1) == [0, 1, 2]
    for column, name in (2, "key"), (3, "value"):
        expected = trace[f"layers.0.{name}"][:3, 4:].ravel()
        assert driver.get_column("attention-numbers", column) == approx_printed(expected)


def test_the_text_states_whether_the_adam_step_decreases_the_loss(open_page, bundled_words):
    words, directions = ["ashley", "emma", "mary", "madison"], set()
    driver = open_page(explain_reference(bundled_words, words, "en", 1))
    for word in words:
        driver.tab.select_option("#word", label=word)
        gradient, mean = (driver.get_number("learning", name) for name in ("gradient", "mean"))
        (direction,) = re.findall(r"step (increases|decreases)", driver.tab.inner_text("#learning"))
        assert direction == ("decreases" if gradient * mean > 0 else "increases")
        directions.add(direction)
        for name in "loss", "perplexity":
            assert driver.get_text("replay", name) == driver.get_text("loss", name)
    assert directions == {"increases", "decreases"}


def test_a_small_probability_is_not_printed_as_zero(open_page):
    driver = open_page(make_model_with_logits([12, 0, 0]).explain("b", language="de"))
    assert driver.get_texts("#loss-rows td:nth-child(2)")[0] == "6,14414·10⁻⁶"


@pytest.mark.parametrize("logit", [2.2, 6.7, 40])
def test_the_displayed_probability_has_enough_digits_to_check_its_logarithm(open_page, logit):
    driver = open_page(make_model_with_logits([logit, 0, 0]).explain("b"))
    text = unicodedata.normalize("NFKC", driver.get_text("loss", "probability"))
    probability = float(text.replace("·10", "e").replace("−", "-"))
    assert driver.get_number("loss", "nats") == approx_printed(-math.log(probability))


def test_ln_v_is_that_of_the_displayed_vocabulary_size(open_page):
    """An older file of a fine-tuned model stores ln V of its list's smaller vocabulary."""
    model = make_untrained_model(ascii_lowercase)
    model.history = model.history._replace(uniform_loss=math.log(22))
    driver = open_page(model.explain("ab"))
    assert driver.get_text("tokens", "vocabSize") == "27"
    assert re.findall(r"ln V = (\S+)", driver.tab.inner_text("main")) == ["3.2958"] * 2


def test_a_redacted_sample_has_an_explanation(open_page):
    driver = open_page(explain_reference(["anna", "otto"], ["tan"], "en", 1))
    for stage in "sampling", "replay":
        assert "a word of the list" in driver.get_texts(f"#{stage} .placeholder")
        assert "memorized the list" in driver.tab.inner_text(f"#{stage}")
    driver.set_slider("snapshot", 0)
    assert "memorized the list" not in driver.tab.inner_text("#replay")


@pytest.mark.parametrize(
    ("tensor", "stage", "notice"),
    [
        ("wpe", "embeddings", "has no position embeddings"),
        ("layers.1.out", "attention", "has no attention"),
        ("layers.1.query", "attention", "attention weights are uniform"),
        ("layers.1.down", "mlp", "has no MLP"),
    ],
)
def test_a_zero_tensor_is_reported_as_ablated(open_page, tensor, stage, notice):
    model = make_untrained_model("abc", layers=2)
    assert open_page(model.explain("cab")).tab.locator(".notice:visible").count() == 0
    model.language_model.network.get_state_dict()[tensor][:] = 0
    tab = open_page(model.explain("cab")).tab
    assert (notice in tab.inner_text("main")) == (tensor == "wpe")
    tab.select_option("#layer", "1")
    assert notice in tab.inner_text(f"#{stage}")
    assert ("That distinguishes a character" in tab.inner_text("main")) == (tensor != "wpe")


def test_a_trained_models_replay_ends_with_its_selected_weights(open_page):
    model = numbagpt.train(NAMES[:60], **SMALL | OVERFITTING | {"layers": 2})
    assert model.history.best_step < model.settings.steps
    driver = open_page(model.explain("emma"))
    driver.tab.select_option("#layer", "1")
    assert driver.get_text("replay", "bestStep") == str(model.history.best_step)
    assert driver.tab.get_attribute("#snapshot", "aria-valuetext") == "The final model"
    assert driver.get_number("replay", "loss") == approx_printed(model.loss(["emma"]))
    assert driver.get_numbers("#replay-attention .small") == driver.get_numbers(
        "#attention-matrix .small"
    )
    driver.tab.press("#snapshot", "ArrowLeft")
    assert driver.tab.get_attribute("#snapshot", "aria-valuetext") == "After step 600 of 600"
    assert "a word of the list" in driver.get_texts("#replay-samples .placeholder")


def test_a_fine_tuned_model_shows_pretrained_weights_and_a_cross_validated_loss(open_page):
    model = numbagpt.train(NAMES[:30], start="base", threads=1)
    driver, history = open_page(model.explain()), model.history
    text = driver.tab.inner_text("main")
    assert "weights are not random" in text and "initialized randomly" not in text
    assert "by cross-validation" in text
    displayed = [driver.get_number("learning", name) for name in ("bestLoss", "fourgram")]
    assert displayed == approx_printed([history.validation_loss, history.fourgram_loss])


def test_only_a_model_from_scratch_is_labeled_untrained_at_step_0(open_page):
    untrained = numbagpt.train(NAMES, **SMALL | {"steps": 0})
    assert "no training step" in open_page(untrained.explain()).tab.inner_text("header")
    blend = numbagpt.blend([untrained, numbagpt.train(NAMES, start=untrained, steps=5)])
    text = open_page(blend.explain()).tab.inner_text("body")
    assert "is a blend" in text and "initialized randomly" not in text

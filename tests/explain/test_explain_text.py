"""A text model's page: its command, its data, what it discloses, and its controls in Chromium."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import numbagpt
from explain_support import (
    MARKUP,
    PHONE_WIDTH,
    approx_printed,
    make_untrained_text_model,
    parse_numbers,
    parse_page_data,
)
from numbagpt.explain.serialization import format_bpe_label
from numbagpt.plain import softmax
from numbagpt.tokenizers.bpe import BpeTokenizer
from support import SMALL_TEXT_OPTIONS, TEXT

PROMPT = "Björn repairs.\nThe 猫"


def test_the_command_writes_the_page_that_python_returns(cli, text_model_file):
    result = cli("explain", PROMPT, "--model", text_model_file, "--language", "de", "--seed", 3)
    model = numbagpt.load(text_model_file)
    page = model.explain(PROMPT, language="de", seed=3)
    assert result.exit_code == 0 and Path("explain.html").read_bytes() == page.encode()
    data = parse_page_data(page)
    assert data["words"][0]["tokens"] == [model.vocab_size - 1, *model.encode(PROMPT)]
    assert PROMPT + data["samples"][0] == model.generate(PROMPT, max_length=240, seed=3)
    assert "Schritt für Schritt" in page and "Trainingswörter" not in page


@pytest.mark.parametrize(
    ("prompts", "exit_code", "message"),
    [
        ([""], 1, "Cannot explain an empty prompt"),
        (["\x01" * 513], 1, "513 tokens, and the limit for a page is 512"),
        (list("abcdefghi"), 2, "9 prompts, and the limit is 8 per page. Give fewer, or put a"),
        (["a\udcff"], 1, "lone surrogate"),
    ],
)
def test_an_invalid_prompt_reports_the_cause(cli, text_model_file, prompts, exit_code, message):
    result = cli("explain", *prompts, "--model", text_model_file)
    assert result.exit_code == exit_code and message in result.stderr
    assert not Path("explain.html").exists()


def test_the_default_prompt_is_the_start_of_a_sample(text_model):
    [word] = parse_page_data(text_model.explain(seed=2))["words"]
    assert len(word["text"]) > 10 and text_model.generate(seed=2).strip().startswith(word["text"])


@pytest.mark.parametrize("prompt", [PROMPT, "x"])
def test_backpropagation_and_finite_differences_agree(text_model, prompt):
    check = parse_page_data(text_model.explain(prompt))["words"][0]["gradient_check"]
    assert check["gradient"] != 0
    assert check["numerical_gradient"] == pytest.approx(check["gradient"], abs=1e-4)
    assert check["loss"] == pytest.approx(text_model.loss(prompt), rel=1e-4)


def test_the_page_omits_tokens_that_it_does_not_display():
    secrets = ["".join(letters) for letters in np.random.default_rng(0).choice([*"qxzjv"], (60, 9))]
    text = " ".join(secrets * 2) + "\n" + TEXT * 5
    options = SMALL_TEXT_OPTIONS | {"vocab_size": 700, "steps": 200, "validation": 0}
    trained = numbagpt.train_text(text, **options)
    page = trained.with_weights({}).explain("The miller paints")
    assert all(len(trained.encode(f" {secret}")) == 1 for secret in secrets[1:])
    data = parse_page_data(page)
    neighbors = {token for entry in data["neighbors"].values() for token in entry["tokens"]}
    disclosed = [secret for secret in secrets if secret in page]
    assert len(disclosed) < len(secrets) / 2 and neighbors <= set(map(int, data["labels"]))


def test_the_page_quotes_no_passage_of_the_training_text():
    page = numbagpt.train_text(TEXT, **SMALL_TEXT_OPTIONS | {"steps": 0}).explain("x")
    passages = {" ".join(words) for words in re.findall(r"(\w+) (\w+) (\w+)", TEXT)}
    assert [passage for passage in passages if passage in page] == []
    assert page.count("a sample can repeat a memorized passage") == 2


def test_invisible_characters_and_incomplete_ones_get_a_label():
    tokenizer = BpeTokenizer.train([" नी\n" * 9], 300)
    tokens = [*tokenizer.encode(" नी\n\t\x1bä").tolist(), tokenizer.bos_token_id]
    labels = [format_bpe_label(tokenizer, token) for token in tokens]
    assert labels == ["␣नी", "↵", "⇥", "U+001B", r"\xc3", r"\xa4", "BOS"]


def test_long_prompts_of_a_large_model_stay_under_five_megabytes():
    model = make_untrained_text_model(width=64, layers=3, heads=8, context=64)
    page = model.explain("a" * 70, "b" * 70)
    assert len(page.encode()) < 5_000_000
    assert parse_page_data(page)["words"][0]["position_count"] > 32


def test_the_notebook_card_has_the_dimensions_and_the_loss(text_model):
    card = text_model._repr_html_()
    assert f"text model</b>: {text_model.parameters:,} parameters" in card
    assert "300 tokens" in card and "nats per character" in card
    assert f"training {text_model.history.training_curve[-1][1]:.3f}" in card


def test_a_merge_step_equals_a_tokenizer_with_only_the_earlier_merges(open_page, text_model):
    driver = open_page(text_model.explain(PROMPT))
    merges = text_model.language_model.tokenizer.merges
    expected = [BpeTokenizer(merges[:count]).encode(PROMPT) for count in range(len(merges) + 1)]
    expected = list(dict.fromkeys(tuple(tokens.tolist()) for tokens in expected))
    assert driver.get_number("tokens", "totalMergeCount") == len(expected) - 1 > 2
    for count in 1, len(expected) // 2, 0, len(expected) - 1:
        driver.set_slider("mergeCount", count)
        assert tuple(driver.get_numbers("#merge-tiles small")) == expected[count]
    assert driver.get_numbers("#word-tiles small")[1:] == text_model.encode(PROMPT)


def test_content_bias_and_token_shift_match_the_trace_within_the_window(open_page):
    model = make_untrained_text_model(width=8, heads=2, layers=2, context=4)
    driver, trace = open_page(model.explain("a long text")), model.trace("a long text")
    driver.tab.select_option("#layer", "1")
    driver.check_radio("head", 1)
    driver.check_radio("position", 9)
    positions, slope = [9, 8, 7, 6], 1 / 64
    content = trace["layers.1.key"][positions, 4:] @ trace["layers.1.query"][9, 4:] / 2
    assert driver.get_column("attention-rows", 1) == positions[::-1]
    assert driver.get_column("bias-rows", 2) == pytest.approx(content, abs=1.1e-4)
    assert driver.get_column("bias-rows", 3) == approx_printed(-slope * np.arange(4))
    assert driver.get_column("bias-rows", 5) == pytest.approx(softmax(content), abs=1.1e-4)
    weights = trace["layers.1.attention"][1, 9, positions]
    assert driver.get_column("bias-rows", 6) == approx_printed(weights)

    factors = parse_numbers(driver.get_text("attention", "products"))
    bias = driver.get_number("attention", "slope") * driver.get_number("attention", "distance")
    score = np.dot(factors[::2], factors[1::2]) / 2 - bias
    assert driver.get_number("attention", "score") == pytest.approx(score, abs=1e-3)
    for stage in "attention", "mlp":
        current, weight, previous = parse_numbers(driver.get_text(stage, "shiftSum"))
        expected = trace[f"layers.1.{stage}_input"][9, 0]
        assert driver.get_number(stage, "shiftOutput") == approx_printed(expected)
        assert current + weight * previous == pytest.approx(expected, abs=1e-3)


def test_the_paragraph_shows_each_tokens_loss_and_predictions(open_page, text_model):
    driver, trace = open_page(text_model.explain(PROMPT)), text_model.trace(PROMPT)
    assert driver.get_texts("#paragraph-0") == [PROMPT.replace("\n", "↵\n")]
    colors = driver.tab.eval_on_selector_all(
        "#paragraph-0 label", "nodes => nodes.map((node) => +node.style.getPropertyValue('--loss'))"
    )
    assert colors == approx_printed(np.minimum(trace["surprise"] / math.log(300), 1))
    driver.tab.locator("#paragraph-0 span").first.click()
    for position in range(3):
        expected = np.sort(trace["probabilities"][position])[::-1][:5]
        assert driver.get_column("predictions", 2) == approx_printed(expected)
        assert driver.get_number("loss", "selectedLoss") == approx_printed(
            trace["surprise"][position]
        )
        driver.tab.keyboard.press("ArrowRight")
    assert driver.get_number("loss", "characterLoss") == approx_printed(text_model.loss(PROMPT))
    log_vocab_size, ratio, uniform_loss = driver.get_numbers("#learning .legend .uniform")
    assert log_vocab_size == approx_printed(math.log(300))
    assert uniform_loss == pytest.approx(log_vocab_size * ratio, abs=2e-4)


def test_markup_in_prompts_tokens_and_samples_is_rendered_as_text(open_page):
    options = SMALL_TEXT_OPTIONS | {"steps": 150, "validation": 0}
    model = numbagpt.train_text(" ".join(MARKUP * 300), **options)
    prompt = " ".join(MARKUP)
    driver = open_page(model.explain("x", prompt), PHONE_WIDTH)
    driver.tab.select_option("#word", index=1)
    sample = model.generate(prompt, max_length=240, seed=1)
    assert driver.get_texts("#paragraph-0") == [prompt] and "</script>" in sample[len(prompt) :]
    assert driver.get_texts("#samples li") == [sample]
    assert driver.get_texts("[data-value] *, .samples li > :not(b), .paragraph span *") == []
    driver.set_slider("snapshot", 0)
    assert driver.get_texts("#replay-samples li") != [sample]


def test_no_chart_clips_a_long_token(open_page):
    options = SMALL_TEXT_OPTIONS | {"vocab_size": 400, "steps": 5}
    model = numbagpt.train_text(TEXT + " incomprehensibilities" * 50, **options)
    driver = open_page(model.explain("The 猫 remembers incomprehensibilities."), PHONE_WIDTH)
    for chart in "attention-matrix", "probability-bars", "loss-bars", "projection-after":
        [svg_box], texts = driver.get_boxes(f"#{chart} svg"), driver.get_boxes(f"#{chart} text")
        assert np.all(svg_box[:2] - 1 <= texts[:, :2]) and np.all(texts[:, 2:] <= svg_box[2:] + 1)

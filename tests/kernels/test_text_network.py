"""ALiBi, token shift, the sliding window and Muon, against `numbagpt.plain`."""

import numpy as np
import pytest

from numbagpt import plain
from numbagpt.engine.gradients import compute_gradients
from numbagpt.engine.rng import Generator
from numbagpt.engine.scoring import compute_loss, score_spans
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.streaming import stream_tokens
from numbagpt.engine.tracing import trace_forward
from numbagpt.language_model import ADAM_RATE_FACTORS
from support import get_float64_weights, make_random_text_model

BOS = 256
SHAPES = {
    "banded": {"width": 16, "heads": 4, "layers": 2, "context": 8},
    "unaligned": {"width": 21, "heads": 3, "layers": 2, "context": 11},
    "blocked": {"width": 12, "heads": 1, "layers": 1, "context": 50},
    "several panels": {"width": 70, "heads": 5, "layers": 1, "context": 70},
    "no shift": {"width": 8, "heads": 2, "layers": 2, "context": 6, "token_shift": False},
}


@pytest.fixture(params=SHAPES)
def model(request):
    return make_random_text_model(precision="float64", **SHAPES[request.param])


def make_spans(*lengths):
    lengths = np.array(lengths)
    tokens = np.random.default_rng(1).integers(0, BOS, lengths.sum(), np.int32)
    return TokenSpans(tokens, lengths.cumsum() - lengths, lengths)


def get_sequences(spans):
    return [
        [BOS, *spans.tokens[start:][:length]]
        for start, length in zip(spans.starts, spans.lengths, strict=True)
    ]


def run_plain_forward(model, inputs):
    return plain.forward(
        get_float64_weights(model), model.settings.heads, inputs, model.settings.context
    )


def compute_plain_gradients(model, spans):
    w, settings = get_float64_weights(model), model.settings
    gradients = [
        plain.compute_loss_and_gradient(w, settings.heads, sequence, settings.context)[1]
        for sequence in get_sequences(spans)
    ]
    return {name: np.average([dw[name] for dw in gradients], 0, spans.lengths) for name in w}


def test_scores_equal_one_pass_over_the_whole_sequence(model):
    spans = make_spans(1, model.settings.context, 700, 3)
    expected = [
        -plain.cross_entropy(run_plain_forward(model, sequence[:-1])["logits"], sequence[1:]).sum()
        for sequence in get_sequences(spans)
    ]
    np.testing.assert_allclose(score_spans(model.network, spans, 2), expected, rtol=1e-11)


def test_trace_matches_the_plain_model(model):
    [sequence] = get_sequences(make_spans(model.settings.context + 5))
    trace = trace_forward(model.network, sequence[1:])
    expected = run_plain_forward(model, sequence[:-1])
    for index, layer in enumerate(expected["layers"]):
        for name, value in layer.items():
            np.testing.assert_allclose(trace[f"layers.{index}.{name}"], value, atol=1e-11)
    assert ("layers.0.mlp_normed" in trace) == model.settings.token_shift


@pytest.mark.parametrize("excess", [0, 20], ids=["within the context", "sliding"])
def test_gradients_match_the_plain_model(model, excess):
    spans = make_spans(*[model.settings.context + excess, 1, 5] * 14)
    expected = compute_plain_gradients(model, spans)
    for name, gradient in compute_gradients(model.network, spans).items():
        np.testing.assert_allclose(gradient, expected[name], atol=1e-12, err_msg=name)


def test_gradients_match_finite_differences(model):
    spans = make_spans(model.settings.context, 4)
    gradients = compute_gradients(model.network, spans)
    for name, matrix in model.network.get_state_dict().items():
        index = np.unravel_index(np.abs(gradients[name]).argmax(), matrix.shape)
        weight, losses = matrix[index], []
        for value in (weight + 1e-6, weight - 1e-6, weight):
            matrix[index] = value
            losses.append(compute_loss(model.network, spans))
        assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(gradients[name][index], rel=1e-4)


def test_muon_matches_the_plain_model(model):
    model = model.copy(
        optimizer="muon", batch=4, shards=2, steps=3, learning_rate=0.05, weight_decay=0.3
    )
    spans = make_spans(*[model.settings.context] * 4)
    trainer = model.create_trainer(spans)
    moments = {name: np.zeros((2, *w.shape)) for name, w in get_float64_weights(model).items()}
    for step in range(3):
        expected, gradients = get_float64_weights(model), compute_plain_gradients(model, spans)
        for name, weight in expected.items():
            is_matrix = name.startswith("layers") and not name.endswith("shift")
            rate = 0.05 * (1 - step / 3) * (1 if is_matrix else ADAM_RATE_FACTORS["alibi"])
            weight *= 1 - rate * 0.3
            if is_matrix:
                plain.muon_step(weight, gradients[name], moments[name][0], rate)
            else:
                plain.adam_step(weight, gradients[name], *moments[name], step, rate)
        trainer.run_steps(1)
        for name, weight in get_float64_weights(model).items():
            np.testing.assert_allclose(weight, expected[name], atol=1e-7, err_msg=name)


@pytest.mark.parametrize("prompt_length", [0, 3, 120])
def test_streaming_samples_from_the_plain_distribution(model, prompt_length):
    prompt, tokens = make_spans(max(prompt_length, 1)).tokens[:prompt_length], []
    chunks = stream_tokens(model.network, prompt, np.ones(BOS + 1, bool), Generator(5), 0.7)
    while len(tokens) < 100:
        tokens += next(chunks).tolist()
    logits = run_plain_forward(model, [BOS, *prompt, *tokens[:-1]])["logits"][prompt_length:]
    generator = Generator(5)
    cdfs = plain.softmax(logits / 0.7).cumsum(axis=1)
    assert tokens == [np.searchsorted(cdf, generator.sample_uniform(), "right") for cdf in cdfs]


@pytest.mark.parametrize(("top_k", "top_p"), [(5, None), (None, 0.6), (40, 0.5)])
def test_streaming_filters_the_plain_distribution(top_k, top_p):
    model = make_random_text_model(precision="float64", **SHAPES["unaligned"])
    arguments = np.empty(0, np.int32), np.ones(BOS + 1, bool), Generator(5), 1.0, top_k, top_p
    tokens, generator = next(stream_tokens(model.network, *arguments)).tolist(), Generator(5)
    logits = run_plain_forward(model, [BOS, *tokens[:-1]])["logits"]
    for token, probabilities in zip(tokens, plain.softmax(logits), strict=True):
        kept = np.argsort(-probabilities)[:top_k]
        masses = probabilities[kept].cumsum() / probabilities[kept].sum()
        kept = np.sort(kept[: np.searchsorted(masses, top_p or 1) + 1])
        cdf = probabilities[kept].cumsum() / probabilities[kept].sum()
        assert token == kept[np.searchsorted(cdf, generator.sample_uniform(), "right")]


def test_muon_is_stable_in_float32_for_a_gradient_of_low_rank():
    model = make_random_text_model(precision="float32", **SHAPES["several panels"])
    model = model.copy(optimizer="muon", batch=1, steps=1, learning_rate=1.0, weight_decay=0.0)
    expected, gradients = get_float64_weights(model), compute_plain_gradients(model, make_spans(2))
    model.create_trainer(make_spans(2)).run_steps(1)
    for name in ("layers.0.value", "layers.0.up", "layers.0.down"):
        plain.muon_step(expected[name], gradients[name], np.zeros_like(expected[name]), 1.0)
        np.testing.assert_allclose(get_float64_weights(model)[name], expected[name], atol=5e-3)

"""The entry points against the NumPy reference and finite differences, on random shapes."""

import dataclasses
import random
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numpy_reference as reference
from numbagpt.engine import parameters, scoring, workspace
from numbagpt.engine.config import TrainingConfig
from numbagpt.engine.memory import BufferLayout
from numbagpt.engine.optimizers import Optimizer
from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import Sampler
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace
from numbagpt.kernels.structs.args import TASK_COUNTER_SIZE, TrainArgs
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel
from support import get_float64_weights, make_random_model

TOLERANCES = {"float32": 3e-5, "float64": 1e-12}
parametrize_precision = pytest.mark.parametrize("precision", ["float32", "float64"])


class Case(NamedTuple):
    model: WordLanguageModel
    words: list[str]  # one batch; some may exceed the context length
    shard_count: int

    @property
    def sequences(self):
        return [reference.encode(self.model.tokenizer.characters, word) for word in self.words]

    @property
    def truncated_words(self):
        return [word[: self.model.max_word_length] for word in self.words]


def make_random_case(seed, precision, **changes):
    rng = random.Random(seed)
    characters = "".join(chr(0x4E00 + i) for i in range(rng.choice((1, 2, 7, 15, 16, 26, 70))))
    head_count = rng.choice((1, 2, 3, 4, 5, 8))
    dimensions = {
        "heads": head_count,
        "width": head_count * rng.choice((1, 2, 3, 4, 5, 7, 9)),
        "layers": rng.randint(1, 3),
        "context": rng.choice((2, 3, 8, 16, 17, 35)),
    }
    model = make_random_model(characters, seed, precision=precision, **dimensions | changes)
    max_length = model.config.context_length + 2
    lengths = [rng.randint(1, max_length) for _ in range(rng.choice((1, 3, 12)))]
    words = ["".join(rng.choices(characters, k=length)) for length in lengths]
    return Case(model, words, shard_count=rng.choice((1, 2, 5)))


def make_long_case(seed, precision, layer_count=1):
    """Return a case whose first word is long enough for blocked attention."""
    context_length = (48, 49, 70, 131)[seed % 4]
    case = make_random_case(seed, precision, layers=layer_count, context=context_length)
    long_word = (case.model.tokenizer.characters * 131)[: case.model.max_word_length]
    return case._replace(words=[long_word, *case.words[:5]])


class StepRunner:
    """Calls the training kernel on one batch. At learning rate 0, no weight changes."""

    def __init__(
        self,
        case,
        micro_batch_size=None,
        learning_rate=0.0,
        weight_decay=0.0,
        warmup_steps=0,
        step_count=1,
    ):
        self.case, network, batch_size = case, case.model.network, len(case.words)
        self.config = TrainingConfig(
            batch_size, step_count, learning_rate, warmup_steps, weight_decay=weight_decay
        )
        self.optimizer = Optimizer(
            network.parameters, self.config._replace(shard_count=case.shard_count)
        )
        self.gradients = list(map(self.optimizer.gradients.to_struct, range(case.shard_count)))
        for shard in self.gradients:
            shard.wte[:] = shard.head[:] = shard.layers[0].up[:] = 7  # a step must overwrite it
        sequence_count = micro_batch_size or batch_size
        self.workspace = allocate_workspace(network.config, ExecutionMode.TRAIN, sequence_count)

    def run_step(self, step=0, dropout=0.0, dropout_seed=5):
        """Return the batch's mean cross-entropy before the update."""
        model, words, shard_count = self.case
        args = TrainArgs(
            model.network.weights,
            self.gradients,
            self.optimizer.struct,
            model.encode_words(words).to_struct(model.config.context_length),
            len(words),
            step,
            self.config.get_learning_rate(np.array([step])),
            dropout,
            dropout_seed,
            losses=np.zeros((1, shard_count)),
            task_counters=np.zeros(TASK_COUNTER_SIZE, np.int64),
        )
        assert model.network.call_kernel("train", args, self.workspace) == 0
        return args.losses.sum()

    def sum_gradients(self):
        """Return the last step's gradient of each tensor, summed over the shards."""
        shards = list(map(self.optimizer.gradients.get_state_dict, range(self.case.shard_count)))
        return {name: sum(shard[name] for shard in shards).astype(float) for name in shards[0]}


def assert_step_matches_reference(case, micro_batch_size=None):
    config, runner = case.model.config, StepRunner(case, micro_batch_size)
    w, tolerance = get_float64_weights(case.model), TOLERANCES[config.dtype]
    expected_loss = reference.compute_loss(w, config.head_count, case.sequences)
    assert runner.run_step() == pytest.approx(expected_loss, rel=tolerance)
    expected = reference.compute_gradients(w, config.head_count, case.sequences)
    for name, gradient in runner.sum_gradients().items():
        assert_allclose(gradient, expected[name], rtol=tolerance, atol=tolerance, err_msg=name)


# Training


@parametrize_precision
@pytest.mark.parametrize("seed", range(20))
def test_loss_and_gradients_match_the_reference(seed, precision):
    assert_step_matches_reference(make_random_case(seed, precision))


@parametrize_precision
@pytest.mark.parametrize("seed", range(12))
def test_blocked_attention_matches_the_reference(seed, precision):
    assert_step_matches_reference(make_long_case(seed, precision), micro_batch_size=3)


@parametrize_precision
@pytest.mark.parametrize("seed", range(12))
def test_blocked_and_banded_attention_are_bit_identical_in_one_workspace(seed, precision):
    case, rng = make_long_case(seed, precision, layer_count=2), random.Random(seed)
    mixed, banded = StepRunner(case, micro_batch_size=3), StepRunner(case, micro_batch_size=3)
    banded.workspace = dataclasses.replace(banded.workspace, block_row_count=0)
    for max_length in (47, 3, 131, 20, 131, 131, 9):
        lengths = [max_length, *(rng.randint(1, max_length) for _ in range(rng.randrange(5)))]
        words = ["".join(rng.choices(case.model.tokenizer.characters, k=k)) for k in lengths]
        mixed.case = banded.case = case._replace(words=words)
        assert mixed.run_step(dropout=0.1) == banded.run_step(dropout=0.1)
        expected = banded.sum_gradients()
        for name, gradient in mixed.sum_gradients().items():
            assert np.isfinite(gradient).all()
            assert_array_equal(gradient, expected[name], err_msg=name)


@parametrize_precision
def test_empty_shards_contribute_zero(precision):
    model = make_random_model("abc", precision=precision)
    assert_step_matches_reference(Case(model, ["abc", "b"], shard_count=7))


@parametrize_precision
@pytest.mark.parametrize("shard_count", [1, 3])
def test_batch_may_exceed_the_workspace_capacity(shard_count, precision):
    model = make_random_model("abc", precision=precision, width=6, layers=2)
    words = ["abcabca", "b", "ca", "bbb", "cccccccccc", "a", "ab"] * 2
    capacity = allocate_workspace(model.config, ExecutionMode.TRAIN, 1).capacity
    assert sum(map(len, words)) > 2 * shard_count * capacity
    assert_step_matches_reference(Case(model, words, shard_count), micro_batch_size=1)


@parametrize_precision
def test_batch_may_fill_the_largest_workspace(precision):
    model = make_random_model("abc", precision=precision, width=4)
    words = ["abcabca"] * 63 + ["cbacbac", "b"]
    capacity = allocate_workspace(model.config, ExecutionMode.TRAIN, len(words)).capacity
    assert capacity == 64 * (len("abcabca") + 1)
    assert_step_matches_reference(Case(model, words, shard_count=1))


@pytest.mark.parametrize("dropout", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(20, 30))
def test_gradients_match_finite_differences(seed, dropout):
    """A fixed dropout seed and step give a fixed mask, so the loss is differentiable."""
    case, step_size = make_random_case(seed, "float64"), 1e-6
    runner = StepRunner(case, micro_batch_size=2, step_count=9)
    runner.run_step(3, dropout)
    rng = np.random.default_rng(seed)
    for name, gradient in runner.sum_gradients().items():
        matrix = case.model.network.get_state_dict()[name]
        original, direction = matrix.copy(), rng.normal(size=matrix.shape) / matrix.size**0.5
        losses = []
        for sign in (1, -1):
            matrix[:] = original + sign * step_size * direction
            losses.append(runner.run_step(3, dropout))
        matrix[:] = original
        expected = (losses[0] - losses[1]) / (2 * step_size)
        assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-5, abs=1e-8), name


def test_dropout_mask_depends_on_the_seed_and_the_step():
    runner = StepRunner(Case(make_random_model("abc"), ["abc", "cab"], shard_count=1), step_count=9)
    losses = [
        runner.run_step(0),
        runner.run_step(0, dropout=0.3),
        runner.run_step(1, dropout=0.3),
        runner.run_step(0, dropout=0.3, dropout_seed=6),
    ]
    assert len(set(losses)) == 4
    assert runner.run_step(0, dropout=0.3) == losses[1]


@parametrize_precision
@pytest.mark.parametrize(
    ("seed", "weight_decay", "warmup_steps"), [(1, 0.0, 0), (2, 0.5, 0), (3, 0.0, 4), (4, 0.1, 7)]
)
def test_adamw_matches_the_reference(seed, weight_decay, warmup_steps, precision):
    case, learning_rate, step_count = make_random_case(seed, precision), 0.02, 12
    hyperparameters = learning_rate, weight_decay, warmup_steps, step_count
    initial_weights, step_gradients = get_float64_weights(case.model), []
    runner = StepRunner(case, None, *hyperparameters)
    for step in range(step_count):
        runner.run_step(step)
        step_gradients.append(runner.sum_gradients())
    for name, weight in get_float64_weights(case.model).items():
        gradients = [dw[name] for dw in step_gradients]
        expected = reference.apply_adamw(initial_weights[name], gradients, *hyperparameters)
        assert_allclose(weight, expected, rtol=0, atol=TOLERANCES[precision] / 5, err_msg=name)


@parametrize_precision
def test_moments_of_unused_weights_never_become_subnormal(precision):
    model = make_random_model("abc", precision=precision, width=2)
    runner = StepRunner(Case(model, ["a"], shard_count=1), step_count=9)
    (exp_avg, exp_avg_sq), min_normal = runner.optimizer.moments.flat, np.finfo(precision).tiny
    exp_avg[:] = exp_avg_sq[:] = min_normal
    runner.run_step()
    assert np.abs(exp_avg).min() >= min_normal
    assert exp_avg_sq.min() >= min_normal


# Scoring and tracing


@parametrize_precision
@pytest.mark.parametrize("seed", range(30, 49))
def test_trace_and_scores_match_the_reference(seed, precision):
    case = (make_random_case if seed < 45 else make_long_case)(seed, precision)
    model, words, tolerance = case.model, case.truncated_words, TOLERANCES[precision]
    w, head_count = get_float64_weights(model), model.config.head_count
    sequences = case._replace(words=words).sequences
    token_losses = [reference.compute_token_losses(w, head_count, each) for each in sequences]
    expected_scores = [-losses.sum() for losses in token_losses]
    assert_allclose(model.score_words(words), expected_scores, rtol=tolerance)

    tokens, targets = sequences[0][:-1], sequences[0][1:]
    expected = reference.trace_forward(w, head_count, tokens)
    expected |= {"tokens": tokens, "targets": targets, "surprise": token_losses[0]}
    trace = model.trace_word(words[0])
    assert trace.keys() == expected.keys()
    for name, value in trace.items():
        assert value.shape == np.shape(expected[name]), name
        assert_allclose(value, expected[name], rtol=tolerance, atol=tolerance, err_msg=name)


@parametrize_precision
@pytest.mark.parametrize("context_length", [17, 90])
def test_scores_are_independent_of_batching(context_length, precision):
    case = make_random_case(7, precision, context=context_length)
    words = case.truncated_words * 9
    expected = [case.model.score_words([word])[0] for word in words]
    assert_array_equal(case.model.score_words(words), expected)


@parametrize_precision
@pytest.mark.parametrize("seed", range(90, 102))
def test_prefix_sharing_does_not_change_scores(seed, precision, monkeypatch):
    case, rng = make_random_case(seed, precision), random.Random(seed)
    words = [*case.words, ""]
    for _ in range(rng.choice((3, 300))):
        suffix = rng.choices(case.model.tokenizer.characters, k=rng.randrange(3))
        words.append(rng.choice(words)[: rng.randrange(40)] + "".join(suffix))
    words.append("?")  # out of vocabulary
    expected = case.model.score_words(words, truncate=True)
    monkeypatch.setattr(scoring, "_MIN_SEQUENCES_TO_SORT", 1)
    monkeypatch.setattr(scoring, "_MIN_SHARED_FRACTION", 0)
    guards = GuardBands(monkeypatch)
    model = make_random_case(seed, precision).model
    assert_array_equal(model.score_words(words, thread_count=2, truncate=True), expected)
    assert not guards.find_overrun_buffers(model)


@parametrize_precision
def test_score_is_finite_when_a_probability_underflows(precision):
    model = make_random_model("abc", precision=precision)
    model.network.get_state_dict()["head"] *= 3000
    w, sequence = get_float64_weights(model), reference.encode("abc", "abcabc")
    expected = -reference.compute_token_losses(w, model.config.head_count, sequence).sum()
    assert expected < -1000
    assert model.score_words(["abcabc"])[0] == pytest.approx(expected, rel=TOLERANCES[precision])


def test_out_of_vocabulary_characters_never_reach_a_kernel():
    tokens = CharTokenizer("bd").encode("abcde\0\ud800\U0010ffff")
    assert tokens.tolist() == [-1, 0, -1, 1, -1, -1, -1, -1]
    scores = make_random_model("bd").score_words(["b", "b\nd", "", "\n", "x", "d" * 8, "d" * 7])
    assert np.isfinite(scores).tolist() == [True, False, True, False, False, False, True]


# Sampling


def sample_with_kernel(model, prefix, generator_states, temperature, **truncation):
    sampler = Sampler(model.network, temperature, model.tokenizer.encode(prefix), **truncation)
    return model.tokenizer.decode_rows(sampler.sample(generator_states).tokens).tolist()


def sample_with_reference(model, prefix, generator_state, temperature, **truncation):
    w, characters = get_float64_weights(model), model.tokenizer.characters
    generator, word = Generator(0), prefix
    generator.state[:] = generator_state
    for bits in generator.sample_bits(model.config.context_length - len(prefix)).tolist():
        tokens = reference.encode(characters, word)[:-1]
        logits = reference.trace_forward(w, model.config.head_count, tokens)["logits"][-1]
        cdf = reference.compute_sampling_probabilities(logits, temperature, **truncation).cumsum()
        token = np.searchsorted(cdf, bits % 2**53 / 2**53, "right")
        if token == model.config.bos_token_id:
            break
        word += characters[token]
    return word


@pytest.mark.parametrize("seed", range(45, 57))
def test_samples_match_the_reference(seed):
    """There are more samples than lanes, so that lanes and their KV cache entries are reused."""
    case, rng = make_random_case(seed, "float64", layers=1 + seed % 2), random.Random(seed)
    model, prefix = case.model, case.truncated_words[0][: rng.choice((0, 1, 4, 99))]
    truncation = rng.choice(({}, {"top_k": 3}, {"top_p": 0.8}, {"top_k": 5, "top_p": 0.7}))
    states = Generator(seed).spawn_states(40).reshape(-1, 2)
    expected = [sample_with_reference(model, prefix, state, 0.7, **truncation) for state in states]
    assert sample_with_kernel(model, prefix, states.ravel(), 0.7, **truncation) == expected


# Memory safety


class GuardBands:
    """Surrounds each padded matrix with rows of NaN, which an out-of-bounds read would propagate.

    Each band has its own NaN payload, so that a copy from one band to another is detected too.
    """

    ROW_COUNT = 16

    def __init__(self, monkeypatch):
        self.bands = []
        monkeypatch.setattr(workspace, "_plan_workspace", workspace._plan_workspace.__wrapped__)
        for owner, name, wrap in (
            (parameters, "pad_parameter_shape", self._wrap_pad_shape),
            (workspace, "pad_activation_shape", self._wrap_pad_shape),
            (BufferLayout, "create_views", self._wrap_create_views),
        ):
            monkeypatch.setattr(owner, name, wrap(getattr(owner, name)))

    def _wrap_pad_shape(self, pad_shape):
        def pad_shape_with_guards(shape, dtype):
            row_count, stride = pad_shape(shape, dtype)
            return row_count + 2 * self.ROW_COUNT, stride

        return pad_shape_with_guards

    def _wrap_create_views(self, create_views):
        def create_guarded_views(layout, flat):
            views, offset = create_views(layout, flat), 0
            for name, (padded_row_count, stride) in layout._padded_shapes.items():
                padded = flat[offset : offset + padded_row_count * stride].reshape(-1, stride)
                row_count, column_count = views[name].shape
                views[name] = padded[self.ROW_COUNT :][:row_count, :column_count]
                for band in (padded[: self.ROW_COUNT], padded[-self.ROW_COUNT :]):
                    band[:] = np.nan
                    band.view(f"u{band.itemsize}")[:] += len(self.bands)
                    self.bands.append((name, band, band.tobytes()))
                offset += padded.size
            return views

        return create_guarded_views

    def find_overrun_buffers(self, model):
        """Return the names of the buffers whose bands were written.

        The optimizer writes the whole flat array of weights, so their bands only detect reads.
        """
        weights = model.network.parameters.flat
        return {
            name
            for name, band, initial_bytes in self.bands
            if band.tobytes() != initial_bytes and not np.may_share_memory(band, weights)
        }


def run_all_entry_points(case):
    model, words = case.model, case.truncated_words
    runner = StepRunner(case, micro_batch_size=2, learning_rate=0.01, step_count=9)
    results = [runner.run_step(0, dropout=0.1), runner.run_step(1)]
    results.append(model.score_words(words * 20).tolist())
    results.append(model.trace_word(words[0])["surprise"].tolist())
    for prefix in ("", words[0]):
        states = Generator(1).spawn_states(100)
        results.append(sample_with_kernel(model, prefix, states, 1.0, top_k=5, top_p=0.9))
    return results


@parametrize_precision
@pytest.mark.parametrize("seed", range(60, 97))
def test_kernels_do_not_overrun_their_buffers(seed, precision, monkeypatch):
    make_case = make_random_case if seed < 85 else make_long_case
    expected = run_all_entry_points(make_case(seed, precision))
    guards = GuardBands(monkeypatch)
    case = make_case(seed, precision)
    assert run_all_entry_points(case) == expected
    assert guards.bands and not guards.find_overrun_buffers(case.model)


def test_guard_bands_detect_insufficient_padding(monkeypatch):
    def pad_columns_only(shape, _):
        return shape[0], shape[1] + 16

    monkeypatch.setattr(workspace, "pad_activation_shape", pad_columns_only)
    guards = GuardBands(monkeypatch)
    model = make_random_model("abc", width=6)
    model.score_words(["abc"])
    assert {"logits", "normed"} <= guards.find_overrun_buffers(model)

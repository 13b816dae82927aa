"""Generated names, compared with the exact probabilities of a model small enough to enumerate."""

import math
import re
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest

import numbagpt
import numpy_reference
from numbagpt.generation.names import budget, guidance, rejection_sampling
from support import get_float64_weights, make_random_model

CHARACTERS, HEAD_COUNT, SAMPLE_COUNT = "abcd", 2, 40_000


@pytest.fixture(scope="module", params=["float32", "float64"])
def model(request):
    language_model = make_random_model(
        CHARACTERS, seed=3, context=5, heads=HEAD_COUNT, precision=request.param
    )
    return numbagpt.Model(language_model, history=None, known_words=None)


def compute_probabilities(model, prefix="", **sampling):
    weights = get_float64_weights(model.language_model)
    return numpy_reference.enumerate_names(weights, HEAD_COUNT, CHARACTERS, prefix, **sampling)


def compute_z_score(names, probabilities):
    """Return Pearson's χ², in standard deviations above its mean. Rare names are pooled."""
    counts, total = Counter(names), sum(probabilities.values())
    assert all(probabilities.get(name) for name in counts)
    expected = np.array(
        [len(names) * probability / total for probability in probabilities.values()]
    )
    observed, is_rare = np.array([counts[name] for name in probabilities]), expected < 10
    expected, observed = (np.append(x[~is_rare], x[is_rare].sum()) for x in (expected, observed))
    degrees_of_freedom = np.count_nonzero(expected) - 1
    assert degrees_of_freedom > 1
    chi_squared = np.sum((observed - expected) ** 2 / expected.clip(1))
    return (chi_squared - degrees_of_freedom) / (2 * degrees_of_freedom) ** 0.5


def sample_names(model, **options):
    return model.generate(SAMPLE_COUNT, seed=1, allow_known=True, allow_repeats=True, **options)


@pytest.mark.parametrize(
    "sampling",
    [
        {"temperature": 1},
        {"temperature": 0.5},
        {"temperature": 3},
        {"temperature": 1, "top_k": 3},
        {"temperature": 1, "top_p": 0.8},
        {"temperature": 1, "prefix": "b"},
        {"temperature": 1.5, "top_k": 4, "top_p": 0.9, "prefix": "ca"},
    ],
    ids=str,
)
def test_frequencies_match_the_probabilities(model, sampling):
    probabilities = compute_probabilities(model, **sampling)
    assert compute_z_score(sample_names(model, **sampling), probabilities) < 4


def test_default_temperature_is_0_8_and_distinguishable_from_0_9(model):
    names = sample_names(model)
    assert compute_z_score(names, compute_probabilities(model, temperature=0.8)) < 4
    assert compute_z_score(names, compute_probabilities(model, temperature=0.9)) > 4


CONSTRAINTS = [
    ({"suffix": "a"}, ".*a"),
    ({"contains": ["b", "c"]}, "(?=.*b).*c.*"),
    ({"exclude": ["d", "aa"]}, "(?!.*aa)[abc]*"),
    ({"min_length": 2, "max_length": 3}, ".{2,3}"),
    ({"pattern": "a.|b.."}, "a.|b.."),
    ({"prefix": "c", "suffix": "B", "min_length": 3}, "c.+b"),
]


def select_matching(expression, probabilities):
    return {
        name: probability
        for name, probability in probabilities.items()
        if re.fullmatch(expression, name)
    }


@pytest.mark.parametrize(("options", "expression"), CONSTRAINTS, ids=str)
def test_constraints_preserve_the_conditional_distribution(model, options, expression):
    probabilities = select_matching(expression, compute_probabilities(model))
    assert compute_z_score(sample_names(model, temperature=1, **options), probabilities) < 4


@pytest.mark.parametrize(("options", "expression"), CONSTRAINTS, ids=str)
@pytest.mark.parametrize("sampling", [{"temperature": 1}, {"temperature": 2, "top_k": 4}], ids=str)
def test_guidance_preserves_the_conditional_distribution(
    model, monkeypatch, options, expression, sampling
):
    monkeypatch.setattr(rejection_sampling, "_MIN_PILOT_ACCEPTED_COUNT", np.inf)
    probabilities = select_matching(expression, compute_probabilities(model, **sampling))
    assert compute_z_score(sample_names(model, **sampling, **options), probabilities) < 4


@pytest.mark.parametrize(("options", "expression"), CONSTRAINTS, ids=str)
def test_refined_lookahead_preserves_the_conditional_distribution(
    model, monkeypatch, options, expression
):
    refine_lookahead = Mock(wraps=guidance.refine_lookahead)
    monkeypatch.setattr(guidance, "refine_lookahead", refine_lookahead)
    monkeypatch.setattr(rejection_sampling, "_MIN_PILOT_ACCEPTED_COUNT", math.inf)
    monkeypatch.setattr(rejection_sampling, "_MIN_SAMPLES_TO_REFINE", 0)
    monkeypatch.setattr(rejection_sampling, "_REFINEMENT_BATCH_INDICES", (0,))
    probabilities = compute_probabilities(model, options.get("prefix", ""), temperature=1)
    names = sample_names(model, temperature=1, **options)
    assert abs(compute_z_score(names, select_matching(expression, probabilities))) < 4
    refine_lookahead.assert_called_once()


def test_guidance_is_biased_without_importance_weights(model, monkeypatch):
    monkeypatch.setattr(rejection_sampling, "_MIN_PILOT_ACCEPTED_COUNT", np.inf)
    monkeypatch.setattr(rejection_sampling, "_compute_rejection_bound", lambda *_: 0)
    probabilities = select_matching(".*a", compute_probabilities(model))
    assert compute_z_score(sample_names(model, temperature=1, suffix="a"), probabilities) > 4


@pytest.mark.parametrize(("options", "expression"), [({}, ".*"), *CONSTRAINTS], ids=str)
def test_likeliest_enumerates_in_descending_probability(model, options, expression):
    probabilities = select_matching(expression, compute_probabilities(model))
    ranked = sorted(probabilities, key=probabilities.get, reverse=True)
    assert model.generate(5, likeliest=True, allow_known=True, **options) == ranked[:5]
    with pytest.raises(numbagpt.TooFewNamesError) as raised:
        model.generate(len(ranked) + 1, likeliest=True, allow_known=True, **options)
    assert raised.value.names == ranked


def test_likeliest_respects_the_node_budget_when_many_names_tie(monkeypatch, caplog):
    language_model = make_random_model("".join(map(chr, range(0x4E00, 0x4E00 + 1000))))
    language_model.network.get_state_dict()["head"][:] = 0
    monkeypatch.setattr(budget, "_MAX_ATTEMPTS", 10_000)
    names = numbagpt.Model(language_model, None, None).generate(likeliest=True, allow_known=True)
    assert list(map(len, names)) == [1] * 20 and "reached its limit" in caplog.text


def test_scores_and_next_probabilities_use_temperature_1(model):
    probabilities = compute_probabilities(model)
    np.testing.assert_allclose(
        model.score(list(probabilities)), np.log(list(probabilities.values())), rtol=1e-5
    )
    tokens = numpy_reference.encode(CHARACTERS, "ab")[:-1]
    weights = get_float64_weights(model.language_model)
    trace = numpy_reference.trace_forward(weights, HEAD_COUNT, tokens)
    expected = dict(zip([*CHARACTERS, ""], trace["probabilities"][-1], strict=True))
    assert model.next_probabilities("ab") == pytest.approx(expected, rel=1e-4)

"""The vectorized n-gram model against a naive implementation of interpolated Kneser-Ney."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numbagpt import InputError, NGram, SettingsError
from support import NAMES

BOUNDARY, DISCOUNT = "|", 0.9
WORD_LISTS = st.lists(st.text("abé", min_size=1, max_size=6), min_size=1, max_size=12)


def extract_ngrams(words, order):
    padded_words = [BOUNDARY * (order - 1) + word + BOUNDARY for word in words]
    return [text[i : i + order] for text in padded_words for i in range(len(text) - order + 1)]


def compute_probability(ngram, counts, vocab_size):
    """Return the probability of the last character of `ngram`, given the preceding ones."""
    if not ngram:
        return 1 / vocab_size
    continuation_counts = Counter(key[1:] for key in counts)
    lower_order = compute_probability(ngram[1:], continuation_counts, vocab_size)
    context_counts = [count for key, count in counts.items() if key[:-1] == ngram[:-1]]
    if not context_counts:
        return lower_order
    discounted_count = max(counts[ngram] - DISCOUNT, 0)
    return (discounted_count + DISCOUNT * len(context_counts) * lower_order) / sum(context_counts)


@given(training_words=WORD_LISTS, test_words=WORD_LISTS, order=st.integers(1, 4))
def test_loss_matches_kneser_ney(training_words, test_words, order):
    counts = Counter(extract_ngrams(training_words, order))
    token_losses = [
        -math.log(compute_probability(ngram, counts, 5))
        for ngram in extract_ngrams(test_words, order)
    ]
    loss = NGram(training_words, order, alphabet="abéz").loss(test_words)
    assert loss == pytest.approx(sum(token_losses) / len(token_losses))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_sample_frequencies_match_probabilities(order):
    words, sample_count = ["ab", "ab", "ba", "b", "abba"], 2000
    counts = Counter(extract_ngrams(words, order))
    frequencies = Counter(NGram(words, order).generate(sample_count, seed=1))
    nonempty_probability = 1 - compute_probability(BOUNDARY * order, counts, 3)
    for word in ("a", "b", "ab", "ba", "abb"):
        ngrams = extract_ngrams([word], order)
        probability = math.prod(compute_probability(ngram, counts, 3) for ngram in ngrams)
        expected = sample_count * probability / nonempty_probability
        assert frequencies[word] == pytest.approx(expected, abs=4 * math.sqrt(expected))
    assert {len(word) for word in frequencies} == {1, 2, 3, 4}


def test_seed_determines_samples():
    model = NGram(iter(NAMES))
    assert model.generate(5, seed=3) == model.generate(9, seed=3)[:5] != model.generate(5, seed=4)
    assert model.generate() != model.generate()


def test_profane_samples_are_filtered_unless_in_training_words():
    words = ["sea", "hex", "sen", "rex"] * 5
    model = NGram(words, 2)
    unfiltered = model.generate(300, seed=1, allow_rude=True)
    assert "sex" in unfiltered
    assert model.generate(200, seed=1) == [name for name in unfiltered if name != "sex"][:200]
    assert "sex" in NGram([*words, "sex"], 2).generate(200, seed=1)


def test_invalid_input_raises_descriptive_error():
    with pytest.raises(InputError, match="'e' is not in the n-gram's alphabet"):
        NGram(["anna"]).loss(["zoe"])
    with pytest.raises(InputError, match="no words"):
        NGram([])
    with pytest.raises(SettingsError, match="order must be an integer from 1 to 4"):
        NGram(["anna"], 5)


def test_unsmoothed_bigram_equals_a_calculation_by_hand():
    model = NGram(["ab", "ac"], 2, smoothing=None)
    assert model.counts == {"": {"a": 2}, "a": {"b": 1, "c": 1}, "b": {"": 1}, "c": {"": 1}}
    assert model.next_probabilities("a") == {"a": 0, "b": 0.5, "c": 0.5, "": 0}
    assert model.loss(["ab"]) == pytest.approx(math.log(2) / 3)
    assert model.loss(["ba"]) == math.inf
    assert set(model.generate(50, seed=1)) == {"ab", "ac"}
    with pytest.raises(InputError, match="has no counts"):
        NGram(["ab", "ac"], 3, smoothing=None).next_probabilities("bb")


@given(words=WORD_LISTS, prefix=st.text("abé", max_size=4), order=st.integers(1, 4))
def test_next_probabilities_follow_from_the_counts(words, prefix, order):
    additive = NGram(words, order, alphabet="abé", smoothing=1)
    counts = Counter(additive.counts.get(prefix[max(len(prefix) - order + 1, 0) :], {}))
    expected = {c: (counts[c] + 1) / (counts.total() + 4) for c in ("a", "b", "é", "")}
    assert additive.next_probabilities(prefix) == pytest.approx(expected)
    ngram_counts, padded = Counter(extract_ngrams(words, order)), BOUNDARY * order + prefix
    expected = {
        c: compute_probability((padded + (c or BOUNDARY))[-order:], ngram_counts, 4)
        for c in expected
    }
    assert NGram(words, order, alphabet="abé").next_probabilities(prefix) == pytest.approx(expected)


@pytest.mark.parametrize("smoothing", ["laplace", -1, math.nan, [1]])
def test_invalid_smoothing_is_rejected(smoothing):
    with pytest.raises(SettingsError, match="smoothing must be"):
        NGram(["anna"], smoothing=smoothing)

"""The optimizer that a long word list gets by default."""

import itertools

import pytest

import numbagpt
from numbagpt.recipes.word_presets import DatasetStatistics, derive_scratch_settings

SYLLABLES = [consonant + vowel for consonant in "bdklmnrst" for vowel in "aio"]
LONG_LIST = list(map("".join, itertools.product(SYLLABLES, repeat=3)))
OPTIONS = {"preset": "quick", "start": "scratch", "width": 8, "layers": 1}


def derive_settings(word_count, vocab_size=27, **overrides):
    statistics = DatasetStatistics(word_count, word_count, 15, 7.0)
    return derive_scratch_settings(
        statistics, vocab_size, {"preset": "quick", "seed": 1} | overrides
    )


def test_a_long_list_uses_muon_with_shards_by_tokens():
    settings = derive_settings(30_000)
    assert (settings.optimizer, settings.batch, settings.shards) == ("muon", 128, 8)


def test_a_short_list_or_a_budget_of_few_steps_keeps_adam():
    assert derive_settings(5000).optimizer == "adam"
    assert derive_settings(170_000, vocab_size=3000).optimizer == "adam"


@pytest.mark.parametrize(
    "option", [{"batch": 8}, {"steps": 99}, {"learning_rate": 0.001}, {"weight_decay": 1.0}]
)
def test_an_option_chosen_for_adam_keeps_adam(option):
    assert derive_settings(30_000, **option) == derive_settings(30_000, optimizer="adam", **option)


def test_a_run_that_started_with_adam_resumes_with_adam():
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        numbagpt.train(LONG_LIST, optimizer="adam", output="model", progress=interrupt, **OPTIONS)
    resumed = numbagpt.train(LONG_LIST, output="model", resume=True, **OPTIONS)
    expected = numbagpt.train(LONG_LIST, optimizer="adam", **OPTIONS)
    assert resumed.settings == expected.settings
    assert (resumed.weights["head"] == expected.weights["head"]).all()
    assert numbagpt.train(LONG_LIST, **OPTIONS).settings.optimizer == "muon"

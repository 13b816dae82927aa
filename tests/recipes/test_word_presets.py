"""The presets' hyperparameters, against values computed by hand from the rules in the manual."""

import pytest

from numbagpt.recipes.word_presets import DatasetStatistics, derive_scratch_settings


def get_settings(word_count, preset="standard", **overrides):
    """Return the settings for `word_count` distinct words of six letters each."""
    statistics = DatasetStatistics(word_count, word_count, 6, 7.0)
    return derive_scratch_settings(statistics, 27, {"preset": preset, "seed": 1} | overrides)


@pytest.mark.parametrize(
    ("word_count", "preset", "width", "layers", "heads", "batch", "steps", "rate", "decay"),
    [
        (20, "standard", 16, 1, 4, 20, 50, 0.01581, 3.0),  # the minimum step count
        (400, "standard", 32, 2, 4, 32, 312, 0.02, 2.5),  # 25 epochs
        (10_000, "standard", 48, 3, 8, 64, 2188, 0.00667, 0.22),  # 14 epochs
        (40_000, "standard", 64, 3, 8, 256, 1250, 0.04, 0.05),  # 8 epochs, with Muon
        (40_000, "quick", 32, 2, 4, 128, 715, 0.04, 0.02),  # 1.7e10 / (26,528 · 7) words
        (10_000, "best", 64, 5, 8, 64, 14_844, 0.005, 0.22),  # 95 epochs
    ],
)
def test_hyperparameters(word_count, preset, width, layers, heads, batch, steps, rate, decay):
    settings = get_settings(word_count, preset)
    assert settings[1:8] == (width, layers, heads, 7, batch, steps, steps // 20)
    assert (settings.learning_rate, settings.weight_decay) == (rate, decay)


def test_dropout_grows_with_overfitting_ratio():
    # 0.13 · ln(26,528 / (400 · 7) · 24.96 / 6), clamped to 0 where it is negative.
    assert (get_settings(400).dropout, get_settings(40_000, "quick").dropout) == (0.48, 0.0)


def test_derived_settings_follow_overrides():
    assert (get_settings(400, heads=5).width, get_settings(400, width=6).heads) == (35, 2)
    assert get_settings(400, steps=1000).warmup_steps == 50


def test_overriding_model_size_keeps_epoch_count():
    size_overrides = [{}, {"width": 16}, {"width": 128}, {"layers": 8}]
    results = [get_settings(40_000, "quick", **overrides) for overrides in size_overrides]
    assert {(settings.steps, settings.batch) for settings in results} == {(715, 128)}

"""The settings for fine-tuning."""

import pytest

from numbagpt.pretrained.model import load_pretrained
from numbagpt.recipes.finetuning import derive_finetuning_settings
from numbagpt.recipes.word_presets import DatasetStatistics


def derive_settings(word_count, excess_loss, **overrides):
    statistics = DatasetStatistics(word_count, word_count, 12, 8.0)
    overrides |= {"preset": "standard", "seed": 1}
    source = load_pretrained().language_model
    return derive_finetuning_settings(source, statistics, overrides, excess_loss)


def test_a_longer_list_gets_more_steps_but_fewer_epochs():
    short, long = derive_settings(30, 0.0), derive_settings(3000, 0.0)
    assert long.steps > short.steps
    assert long.steps * long.batch / 3000 < short.steps * short.batch / 30 / 2


@pytest.mark.parametrize("overrides", [{}, {"learning_rate": 0.05}, {"steps": 5000}])
def test_weight_decay_shrinks_the_pretrained_weights_only_slightly(overrides):
    settings = derive_settings(30, 0.0, **overrides)
    mean_learning_rate = settings.learning_rate / 2
    assert 0.03 < mean_learning_rate * settings.weight_decay * settings.steps < 0.07


def test_a_users_model_gets_no_weight_decay():
    assert derive_settings(30, None).weight_decay == 0

"""The range and the style of the names from a few examples."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import numbagpt
from numbagpt.training.initializers import LegacyPretrainedInitializer, PretrainedInitializer
from support import NAMES

TOWNS = ["Harvik", "Skogdal", "Lindnes", "Tornvik", "Elvedal"]


def train_quick(words, **options):
    return numbagpt.train(words, **{"preset": "quick", "validation": 0} | options)


def read_version(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["numbagpt"])["version"]


@pytest.fixture(scope="module")
def towns_model():
    return train_quick(TOWNS)


def test_five_examples_give_other_initials_and_letters(towns_model):
    names = towns_model.generate(200, seed=1)
    assert sum(name[0] not in "HSLTE" for name in names) > 50
    assert set() < set("".join(names).lower()) - set("".join(TOWNS).lower()) <= set("bcfjmpquwxyz")
    assert all(name.istitle() and name.isalpha() for name in names)


def test_names_may_be_longer_than_the_examples(towns_model):
    names = towns_model.generate(5, min_length=12, suffix="sundholmen", seed=1)
    assert all(len(name) >= 12 and name.endswith("sundholmen") for name in names)
    assert np.isfinite(towns_model.loss(["Bjørnsundholmen", "Ny-Alesund"]))


@pytest.mark.parametrize(
    "words",
    [
        ["GATTACA", "TTGCCAGT", "CCGTAGGA", "ACGTTGCA", "TAGCATC"],
        ["kalama", "makani", "nalani", "kaimana", "malia", "lanikai"],
        [name for name in NAMES if "e" not in name][:120],
    ],
    ids=["DNA", "six letters", "no e"],
)
def test_a_letter_stays_out_if_the_list_shows_that_it_does_not_belong(words):
    characters = set("".join(train_quick(words, start="base").generate(300, seed=1)))
    assert "e" not in characters
    assert len(words) > 100 or characters <= set("".join(words))


def test_one_example_does_not_close_the_alphabet():
    names = train_quick(["Anna"]).generate(30, seed=1)
    assert len(set("".join(names).lower())) > 10 and len({name[0] for name in names}) > 3


def test_a_common_initial_is_kept():
    names = train_quick(["Zarvik", "Zogdal", "Zindnes", "Zornby", "Zelvedal"]).generate(50, seed=1)
    assert {name[0] for name in names} == {"Z"}


def test_guidance_brings_samples_closer_to_the_style(towns_model):
    letters = set("".join(TOWNS).lower())
    unguided, guided = (
        np.mean(
            [
                c not in letters
                for c in "".join(towns_model.generate(300, seed=1, guidance=scale)).lower()
            ]
        )
        for scale in (0, 1)
    )
    assert guided < 0.8 * unguided


def test_without_guidance_samples_follow_the_models_distribution(towns_model):
    options = {"allow_known": True, "allow_repeats": True, "allow_rude": True, "min_length": 1}
    names = towns_model.generate(3000, prefix="Har", seed=1, temperature=1, guidance=0, **options)
    frequency = np.mean([name.startswith("Harv") for name in names])
    assert frequency == pytest.approx(towns_model.next_probabilities("Har")["v"], abs=0.04)


def test_only_a_model_with_guidance_needs_format_version_3(towns_model, names_model):
    towns_model.save("guided")
    names_model.save("unguided")
    assert (read_version("guided"), read_version("unguided")) == (3, 2)
    assert numbagpt.load("guided").generate(seed=1) == towns_model.generate(seed=1)


def test_a_finetuning_of_version_2_resumes_with_its_vocabulary_and_settings(monkeypatch):
    derive_settings = PretrainedInitializer.derive_settings

    def derive_legacy_settings(*arguments):
        return derive_settings(*arguments)._replace(start_digest="", context=8)

    with monkeypatch.context() as patch:
        patch.setattr(PretrainedInitializer, "derive_settings", derive_legacy_settings)
        for name in ("build_tokenizer", "build_word_format", "build_guidance", "FOLD_COUNT"):
            patch.setattr(PretrainedInitializer, name, getattr(LegacyPretrainedInitializer, name))
        numbagpt.train(TOWNS, output="expected")
        with pytest.raises(KeyboardInterrupt):
            numbagpt.train(
                TOWNS, output="model", progress=lambda _: signal.raise_signal(signal.SIGINT)
            )
    numbagpt.train(TOWNS, output="model", resume=True)
    assert Path("model").read_bytes() == Path("expected").read_bytes()

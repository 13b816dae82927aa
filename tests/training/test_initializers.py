"""Initial weights, fine-tuning, cross-validation and blends."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import numbagpt
from numbagpt.data.splits import split_folds
from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.pretrained.model import PRETRAINED_FILE
from support import NAMES, SMALL, write_list


def make_words(word_count, syllables):
    generator, syllables = random.Random(0), syllables.split()
    words = ("".join(generator.choices(syllables, k=generator.randint(2, 3))) for _ in range(999))
    return [word.title() for word in dict.fromkeys(words)][:word_count]


ALL_ELVES = make_words(90, "tha el dor mir ion gal ith ran wen las ond il")
ELVES, UNSEEN_ELVES = ALL_ELVES[:30], ALL_ELVES[30:]
ORCS = make_words(60, "gruk zog uzk brak mok gash nurg dub")
KANJI = ["山田", "田中", "中山", "山本", "本田", "中田"]


def train_quick(*word_lists, **options):
    return numbagpt.train(*word_lists, **{"preset": "quick", "validation": 0} | options)


def filter_encodable(words, training_words):
    characters, max_length = set("".join(training_words)), max(map(len, training_words))
    return [word for word in words if set(word) <= characters and len(word) <= max_length]


@pytest.fixture(scope="module")
def elves_model():
    return numbagpt.train(ELVES)


def test_the_pretrained_file_is_below_the_size_limit():
    assert PRETRAINED_FILE.stat().st_size < 4_000_000


def test_finetuning_on_thirty_words_outperforms_an_ngram_and_training_from_scratch():
    words = numbagpt.read_words(BUNDLED_LIST)[-9000::70]
    training_words = words[::4]
    test_words = filter_encodable(words[1::4] + words[2::4], training_words)
    baselines = numbagpt.NGram(training_words), train_quick(training_words, start="scratch")
    baseline_loss = min(baseline.loss(test_words) for baseline in baselines)
    assert train_quick(training_words).loss(test_words) < baseline_loss - 0.2


@pytest.mark.parametrize(
    ("words", "options", "expected_start"),
    [
        (ELVES, {}, "base"),
        (["Олег", "Ольга", "Игорь"], {}, "base"),
        (["Νίκος", "Ελένη", "Łódź"], {}, "base"),
        (KANJI, {}, "scratch"),
        (["12+3=15", "4+4=8"], {}, "scratch"),
        (["ab" * 40, "ba" * 40], {}, "scratch"),
        (["GATTACA", "TTGCCAGT", "CCGTAGGA", "ACGTTGCA"], {}, "scratch"),
        (ELVES, {"preset": "reference"}, "scratch"),
        (ELVES, {"width": 8}, "scratch"),
        (ELVES, {"layers": 1}, "scratch"),
        (ELVES, {"heads": 2}, "scratch"),
        (ELVES, {"without": "mlp"}, "scratch"),
        (ELVES, {"start": "scratch"}, "scratch"),
        (KANJI, {"start": "base"}, "base"),
        ([first + second for first in NAMES[:80] for second in NAMES[:80]], {}, "scratch"),
    ],
)
def test_the_list_and_options_select_the_initial_weights(words, options, expected_start):
    assert train_quick(words, steps=1, **options).settings.start == expected_start


@pytest.mark.parametrize(
    "options",
    [{"start": "base", "width": 8}, {"start": "base", "preset": "reference"}, {"start": 5}],
)
def test_an_invalid_or_incompatible_start_is_rejected(options):
    with pytest.raises(numbagpt.SettingsError, match="start"):
        train_quick(ELVES, **options)


@pytest.mark.parametrize(
    "apply_case", [str.lower, str.upper, str.title, lambda word: f"van der {word}"]
)
def test_letter_case_is_fitted_before_the_first_step(apply_case):
    words = [apply_case(word) for word in ELVES]
    model = train_quick(words, start="base", steps=0)
    for word in filter_encodable(map(apply_case, UNSEEN_ELVES), words)[:10]:
        for character, probabilities in zip(word, model.trace(word)["probabilities"], strict=False):
            if character.isalpha() and character.swapcase() in model.alphabet:
                token_id, swapped_id = map(model.alphabet.index, (character, character.swapcase()))
                assert probabilities[token_id] > 20 * probabilities[swapped_id], word


def test_finetuning_extends_the_vocabulary_and_the_context_length(names_model):
    words = [*ELVES, "Ǯ花-7", "Tha" * 15]
    for start in ("base", names_model):
        initial, finetuned = (train_quick(words, start=start, steps=steps) for steps in (0, 20))
        assert np.all(finetuned.score(words[-2:]) > initial.score(words[-2:]))


def test_finetuning_a_model_keeps_its_weights_and_known_words(names_model, names_model_file):
    unchanged = train_quick(NAMES[:50], start=names_model, steps=0)
    assert np.array_equal(unchanged.score(NAMES), names_model.score(NAMES))
    initial = train_quick(ELVES, start=names_model, steps=0)
    finetuned = numbagpt.train(ELVES, start=names_model_file)
    test_words = filter_encodable(UNSEEN_ELVES, ELVES)
    assert finetuned.loss(test_words) < initial.loss(test_words) - 0.3
    assert NAMES[0] in finetuned.known_words and ELVES[0] in finetuned.known_words
    assert finetuned.settings.start == "model" and finetuned.settings.width == SMALL["width"]


def test_validation_excludes_the_training_words_of_the_initial_model(names_model):
    history = numbagpt.train([*NAMES[:40], *ELVES[:7]], start=names_model, steps=3).history
    assert (history.training_words, history.validation_words) == (47, 7)


def test_a_short_list_is_fully_trained_on_and_cross_validated(elves_model):
    history, fold_count = elves_model.history, elves_model.settings.folds
    assert (history.training_words, history.validation_words, fold_count) == (30, 30, 3)
    assert elves_model.loss(ELVES) < history.validation_loss < history.uniform_loss
    assert history.fourgram_loss


def test_the_cross_validation_loss_matches_separately_trained_folds():
    words, options = ["ab", "ba", "aab", "bba", "abb", "bab", "aba"], SMALL | {"batch": 4}
    model = numbagpt.train(words, **options)
    log_likelihood = sum(
        numbagpt.train(training_words, **options, validation=validation_words, keep="last")
        .score(validation_words)
        .sum()
        for training_words, validation_words in split_folds(numbagpt.WordList(words), words, 5, 1)
    )
    token_count = sum(len(word) + 1 for word in words)
    assert model.history.validation_loss == pytest.approx(-log_likelihood / token_count)
    assert np.array_equal(
        model.weights["head"], numbagpt.train(words, **options, validation=0).weights["head"]
    )


def test_a_finetuned_model_does_not_depend_on_the_pretrained_file(elves_model, monkeypatch):
    elves_model.save("model")
    monkeypatch.setattr("numbagpt.pretrained.model.deserialize_tensors", None)
    loaded = numbagpt.load("model")
    assert loaded.generate(20, seed=1) == elves_model.generate(20, seed=1)
    assert "</html>" in loaded.explain("Thael")


def test_resumed_finetuning_is_byte_identical_for_any_thread_count(elves_model):
    def raise_interrupt(progress):
        if progress.step >= 5:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("numbagpt.training.output.CHECKPOINT_INTERVAL_SECONDS", 0)
        numbagpt.train(ELVES, output="model", progress=raise_interrupt, threads=1)
    with pytest.raises(numbagpt.ModelFileError, match="start"):
        numbagpt.train(ELVES, output="model", resume=True, start=elves_model)
    events = []
    numbagpt.train(ELVES, output="model", resume=True, progress=events.append)
    elves_model.save("expected")
    assert events[0].step > 1 and Path("model").read_bytes() == Path("expected").read_bytes()


def test_the_commands_report_the_initial_weights(cli, names_model_file):
    path = write_list("elves.txt", ELVES)
    result = cli("train", path, "--preset", "quick")
    assert "Starting from the pretrained model." in result.stderr
    assert "started from the pretrained model" in result.stdout
    assert "cross-validation" in result.stdout and "4-gram" in result.stdout
    result = cli("generate", "--input", path, "--seed", 1)
    assert result.stdout == cli("generate", "--seed", 1).stdout
    assert "better" not in result.stderr
    result = cli("score", "Thael", "--input", path, "--start", names_model_file)
    assert f"Starting from {names_model_file}." in result.stderr
    summary = json.loads(cli("train", path, "--start", "scratch", "--force", "--json").stdout)
    assert summary["start"] == "scratch"
    assert cli("generate", "--model", names_model_file, "--start", "base").exit_code == 2


def test_the_distinct_count_includes_words_after_leading_duplicates():
    words = numbagpt.WordList(["anna"] * 100_000 + NAMES[:9])
    assert words.has_fewer_distinct_than(11) and not words.has_fewer_distinct_than(9)


def test_generate_recommends_train_if_the_quick_preset_reaches_its_compute_budget(cli):
    assert "makes a better model" in cli("generate", "-n", 1).stderr


def test_a_blend_interpolates_between_its_models_by_mix_weight():
    models = train_quick(ELVES), train_quick(ORCS, start="base")
    shared_characters = set(models[0].alphabet) & set(models[1].alphabet)
    elf_words, orc_words = (
        [word for word in words if set(word) <= shared_characters and len(word) < 10][:9]
        for words in (ALL_ELVES, ORCS)
    )
    blends = [numbagpt.blend(models, mix) for mix in ([1, 0], [2, 1], None, [1, 2], [0, 1])]
    loss_differences = [blend.loss(elf_words) - blend.loss(orc_words) for blend in blends]
    assert loss_differences == sorted(loss_differences)
    assert np.array_equal(blends[0].weights["head"], models[0].weights["head"])
    assert all(word in blends[2].known_words for word in ELVES + ORCS)
    assert blends[2].generate(30, seed=1) == train_quick(ELVES, ORCS).generate(30, seed=1)


def test_the_commands_blend_several_lists(cli):
    paths = write_list("elves.txt", ELVES), write_list("orcs.txt", ORCS)
    assert "Blending 90 words" in cli("train", *paths, "--preset", "quick", "--mix", "2,1").stdout
    expected = cli("generate", "--seed", 1).stdout
    command = "generate", "--input", paths[0], "--input", paths[1], "--seed", 1
    assert expected == cli(*command, "--mix", "2,1").stdout != cli(*command).stdout
    for invalid_mix in ("1", "1,x", "0,0", "-1,2", "nan,1"):
        assert cli(*command, "--mix", invalid_mix).exit_code == 2


def test_a_blend_encodes_a_zero_weight_list_and_the_validation_words():
    train_quick(ELVES, ORCS, mix=[1, 0], validation=["Éowyn of Rohan"]).save("model")
    assert np.isfinite(numbagpt.load("model").score([*ORCS, "Éowyn of Rohan"])).all()


def test_training_from_scratch_weights_lists_equally_regardless_of_size():
    model = numbagpt.train(["xo", "xox"], NAMES, **SMALL | {"steps": 400}, validation=0)
    assert model.next_probabilities()["x"] == pytest.approx(0.5, abs=0.1)


def test_blend_rejects_unrelated_models_and_invalid_arguments(elves_model, names_model):
    reseeded_model = numbagpt.train(NAMES, **SMALL, seed=2)
    for models in ([elves_model, names_model], [names_model, reseeded_model], [], elves_model):
        with pytest.raises(numbagpt.SettingsError):
            numbagpt.blend(models)


def test_common_english_words_are_filtered_unless_the_list_contains_several():
    def generate_names(words, **options):
        return train_quick(words).generate(3, prefix="fee", likeliest=True, **options)

    words = ["keel", "deef", "leef", "feek", "neel", "meel", "heef", "teel", "zeel", "geel"]
    assert "feel" not in generate_names(words)
    assert "feel" in generate_names(words, allow_known=True)
    assert "feel" in generate_names([*words, "heel", "peel", "reel"])


def test_a_blend_reports_the_loss_on_the_words_that_were_held_out():
    model = numbagpt.train(ELVES, ORCS, preset="quick", validation=0.5)
    history = model.history
    assert (history.training_words, history.validation_words) == (45, 45)
    assert model.loss(ELVES + ORCS) < history.validation_loss < history.uniform_loss
    assert all(word in model.known_words for word in ELVES + ORCS)


def test_the_uniform_loss_uses_the_models_vocabulary(elves_model):
    for model in (elves_model, numbagpt.blend([elves_model, train_quick(ORCS, start="base")])):
        assert model.history.uniform_loss == round(np.log(model.vocab_size), 4)


def test_zero_steps_give_an_untrained_model():
    model = numbagpt.train(NAMES[:200], steps=0)
    assert model.settings.start == "scratch"
    assert model.loss(NAMES[:200]) > model.history.uniform_loss - 0.1


def test_context_allows_longer_words_and_must_fit_the_list():
    model = numbagpt.train(["abba", "baab"], **SMALL, context=12)
    assert np.isfinite(model.loss(["ab" * 5 + "a"]))
    with pytest.raises(numbagpt.SettingsError, match="context"):
        numbagpt.train(["abba", "baab"], **SMALL, context=4)

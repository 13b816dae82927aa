"""Which words a trained model knows: missing words files, and truncated words."""

import json

import pytest

import numbagpt
from support import NAMES, write_list

LONG_NAMES = ["Bartholomew Quillfeather", "Philippa Underwood-Stone", "Xavier Montgomery Hale"]


@pytest.mark.parametrize("operation", ["start", "blend", "start with two lists"])
def test_a_missing_words_file_is_reported_for_derived_models(cli, names_model, operation):
    shared = numbagpt.Model(names_model.language_model, names_model.history, None)
    if operation == "blend":
        derived = numbagpt.blend([shared, numbagpt.train(["zora"], start=names_model, steps=1)])
    else:
        word_lists = [["zora"]] if operation == "start" else [["zora"], ["yuna"]]
        derived = numbagpt.train(*word_lists, start=shared, steps=1)
    derived.save("derived")
    numbagpt.train(["zora"], start="derived", steps=1).save("second")
    for path in ("derived", "second"):
        result = cli("generate", "--model", path, "--json", "-n", 1)
        assert "no words file" in result.stderr and json.loads(result.stdout)["known"] is None
        lines = cli("score", "--model", path, "--json", "zora", "qqq").stdout.splitlines()
        assert [json.loads(line)["known"] for line in lines] == [True, None]


def test_truncated_words_of_the_reference_preset_are_known(cli):
    path = write_list("long.txt", LONG_NAMES)
    assert (
        json.loads(cli("train", path, "--preset", "reference", "--json").stdout)["known_share"]
        > 0.9
    )
    model = numbagpt.load("model.safetensors")
    derived = numbagpt.train(NAMES[:5], start=model, steps=1)
    for name in LONG_NAMES:
        assert name[:15].rstrip() in model.known_words and name[:15].rstrip() in derived.known_words

"""Combining marks in generated names, and in model files of each version."""

import json
import unicodedata
from itertools import pairwise
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import numbagpt
from support import SMALL

HINDI_TEXT = "राम सीता अंजलि मोहन प्रिया कांता अर्जुन नेहा विकास सुनील पूजा इंदु ओम."
HINDI_NAMES = HINDI_TEXT.split()


def get_mark_pairs(words):
    pairs = (pair for word in words for pair in pairwise(f"^{word}"))
    return {pair for pair in pairs if unicodedata.category(pair[1]).startswith("M")}


def read_metadata(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["numbagpt"])


def test_marks_follow_the_characters_that_they_follow_in_the_list():
    numbagpt.train(HINDI_NAMES, **SMALL).save("model")
    model = numbagpt.load("model")
    names = model.generate(200, seed=1) + model.generate(20, prefix="का", seed=1)
    assert set() < get_mark_pairs(names) <= get_mark_pairs(HINDI_NAMES)
    assert all(name.endswith("मी") for name in model.generate(3, suffix="मी", seed=1))
    assert read_metadata("model")["version"] == 3


def test_a_version_2_file_with_marks_generates():
    numbagpt.train(HINDI_NAMES, **SMALL).save("model")
    metadata = read_metadata("model") | {"version": 2}
    del metadata["form"]["mark_pairs"]
    metadata["form"]["runs"] = [run.replace("m", ".") for run in metadata["form"]["runs"]]
    save_file(load_file("model"), Path("old"), {"numbagpt": json.dumps(metadata)})
    assert get_mark_pairs(numbagpt.load("old").generate(20, seed=1, allow_known=True))

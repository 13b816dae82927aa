"""Fuzzing of model files and words files."""

import json
import math
import random
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

import numbagpt
from tools.faults.mutations import mutate_bytes, mutate_json
from tools.faults.runner import TINY_OPTIONS, WORDS, Trial, read_directory


def _mutate_model(generator: random.Random, content: bytes) -> bytes:
    """Return a mutated file. Most mutations preserve its structure, to pass the JSON parser."""
    header_end = 8 + int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8:header_end]), content[header_end:]
    target = generator.choice(("bytes", "bytes", "header", "metadata", "metadata", "weights"))
    if target == "bytes":
        return mutate_bytes(generator, content)
    if target == "header":
        header = mutate_json(generator, header)
    elif target == "metadata":
        metadata = json.loads(header["__metadata__"]["numbagpt"])
        header["__metadata__"]["numbagpt"] = json.dumps(mutate_json(generator, metadata))
    else:
        weights, start = np.frombuffer(data, "<f4").copy(), generator.randrange(len(data) // 4)
        extreme_values = 0, 1e-42, 9999, -9999, 1e38, math.nan
        weights[start : start + generator.choice((1, 40, 1000))] = generator.choice(extreme_values)
        data = weights.tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@cache
def _build_valid_files() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as name:
        numbagpt.train(WORDS, **TINY_OPTIONS, validation=0.25).save(Path(name, "model"))
        return read_directory(Path(name))


def _check_invariants(model: numbagpt.Model) -> None:
    """Raise `AssertionError` if a model that loaded returns invalid results."""
    word = model.alphabet[0][: model.settings.context - 1]
    assert not np.isnan(model.score([word, model.alphabet, *WORDS])).any()
    assert math.isclose(sum(model.next_probabilities().values()), 1, abs_tol=1e-3)
    assert np.isfinite(model.trace(word)["logits"]).all()
    assert not word.strip() or "</html>" in model.explain(word)
    for likeliest in (False, True):
        with suppress(numbagpt.TooFewNamesError):
            [name] = model.generate(1, seed=1, allow_known=True, likeliest=likeliest)
            assert set(name) <= set(model.alphabet)


def fuzz_model_file(generator: random.Random, directory: Path) -> str:
    """Return the outcome of loading a mutated model: a working model, or an error with its path."""
    files = _build_valid_files()
    if generator.random() < 0.1:
        files = files | {"model.words": mutate_bytes(generator, files["model.words"])}
    else:
        files = files | {"model": _mutate_model(generator, files["model"])}
    for name, content in files.items():
        (directory / name).write_bytes(content)
    try:
        model = numbagpt.load(directory / "model")
    except numbagpt.ModelFileError as error:
        assert str(directory) in str(error), error
        return "rejected"
    assert isinstance(model, numbagpt.Model)
    _check_invariants(model)
    return "loaded and used"


MODEL_TRIAL = Trial("Mutated model files", "damaged_model", fuzz_model_file)

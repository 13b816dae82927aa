"""Fuzzing of word lists: each must be trainable, or be rejected with its path in the error."""

import io
import json
import random
import re
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl  # type: ignore[import-untyped]

import numbagpt
from tools.faults.mutations import mutate_bytes, mutate_json
from tools.faults.runner import TINY_OPTIONS, WORDS, Trial

_ROW_TEMPLATES = (
    *("{word}", "{word}", "{word},F,{count}", '{count};"{word}"', "{word}\t{count}"),
    *("{word} {count}", "{word:12}{count:>5}", "{word}, {word},", "{count}. {word}", "- {word}"),
    *("{word}/MS", '{{"name": "{word}", "n": "{count}"}}'),
)
_READ_OPTIONS: list[dict[str, Any]] = [
    *({}, {}, {}, {"header": True}, {"header": False}, {"column": "name"}, {"column": "name"}),
    *({"lines": True}, {"cells": True}, {"column": 1}, {"column": [1, 2]}, {"sheet": 1}),
    *({"encoding": "cp1252"}, {"weight": "n"}, {"weight": 2}, {"where": {1: "anna"}}),
]
_OPEN_DOCUMENT_ROW = (
    '<table:table-row table:number-rows-repeated="1">'
    '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    '<table:table-cell office:value-type="float" office:value="{}"/></table:table-row>'
)


def fuzz_text_list(generator: random.Random, directory: Path) -> str:
    row_template = generator.choice(_ROW_TEMPLATES)
    lines = [row_template.format(word="name", count="n")] * generator.randrange(2)
    lines += [row_template.format(word=word, count=count) for count, word in enumerate(WORDS)]
    lines = generator.choice(
        (lines, lines, ["8", *lines], ["# a, b", *lines], ["```", *lines, "```"])
    )
    text = generator.choice(("\n", "\r\n")).join(lines)
    path = directory / generator.choice(
        ("list.txt", "list.txt", "list.txt", "list.csv", "list.dic")
    )
    encoding = generator.choice(("utf-8", "utf-8", "utf-8-sig", "utf-16"))
    path.write_bytes(mutate_bytes(generator, text.encode(encoding)))
    return _read_and_train(generator, path)


def fuzz_json_list(generator: random.Random, directory: Path) -> str:
    records = [{"name": word, "n": count} for count, word in enumerate(WORDS)]
    rows = [["name", "n"], *(list(record.values()) for record in records)]
    documents = WORDS, records, rows, {"a": "b", "c": records}, {"name": WORDS, "n": [*range(8)]}
    document = generator.choice((*documents, dict.fromkeys(WORDS, 3), [{"name": WORDS, "n": 2}]))
    path = directory / generator.choice(("list.json", "list.txt"))
    if generator.random() < 0.3:
        path.write_bytes(mutate_bytes(generator, json.dumps(document).encode()))
    else:
        path.write_text(json.dumps(mutate_json(generator, document)))
    return _read_and_train(generator, path)


@cache
def _build_workbook_members(suffix: str) -> dict[str, bytes]:
    """Return the members of a valid `ods` or `xlsx` archive, by name."""
    if suffix == "ods":
        rows = "".join(_OPEN_DOCUMENT_ROW.format(word, n) for n, word in enumerate(WORDS))
        return {
            "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": b"<manifest/>",
            "content.xml": f'<table:table table:name="a">{rows}</table:table>'.encode(),
        }
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("name", "n"), *((word, count) for count, word in enumerate(WORDS))]:
        workbook.worksheets[0].append(row)
    workbook.save(content)
    with zipfile.ZipFile(content) as file:
        return {name: file.read(name) for name in file.namelist() if "docProps" not in name}


def fuzz_workbook(generator: random.Random, directory: Path) -> str:
    """Mutate mostly the archive's members, since the ZIP checksums reject other mutations."""
    suffix = generator.choice(("xlsx", "xlsx", "ods"))
    members, path = _build_workbook_members(suffix), directory / f"list.{suffix}"
    target_name = generator.choice(
        [None, *(name for name in members if re.search("sheet|book|content", name))]
    )
    with zipfile.ZipFile(path, "w") as file:
        for name, member in members.items():
            file.writestr(
                zipfile.ZipInfo(name),
                mutate_bytes(generator, member) if name == target_name else member,
            )
    if target_name is None:
        path.write_bytes(mutate_bytes(generator, path.read_bytes()))
    return _read_and_train(generator, path)


def _read_and_train(generator: random.Random, path: Path) -> str:
    """Return the outcome of reading `path` with random options, and of training on its words."""
    options = generator.choice(_READ_OPTIONS)
    try:
        if generator.random() < 0.05:
            assert numbagpt.report(input=path).count("\n") == 1039
            return "read and reported"
        words = numbagpt.read_words(path, **options)
    except numbagpt.InputError as error:
        assert str(path) in str(error), error
        return "rejected"
    numbagpt.train(words, **TINY_OPTIONS).save(path.with_name("model"))
    model = numbagpt.load(path.with_name("model"))
    assert isinstance(model, numbagpt.Model) and model.known_words
    assert model.known_words.folded == {word.casefold() for word in words}
    assert np.isfinite(model.score(words)).all()
    return "read and trained on"


TEXT_TRIAL = Trial("Mutated text lists", "damaged_list", fuzz_text_list)
JSON_TRIAL = Trial("Mutated JSON lists", "damaged_json", fuzz_json_list)
WORKBOOK_TRIAL = Trial("Mutated workbooks", "damaged_workbook", fuzz_workbook)

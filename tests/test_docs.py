"""The manual's examples work as they are written, each page in its own directory."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from support import TEXT
from tools.golden import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def find_examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(find_examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page):
    names = BUNDLED_LIST.read_text().split()[:400]
    Path("book.txt").write_bytes(TEXT.encode())
    Path("my-names.txt").write_text("\n".join(names))
    rows = (f"{rank},{name}" for rank, name in enumerate(names, 1))
    Path("names.csv").write_text("\n".join(["rank,name", *rows]))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in find_examples(page):
        if "import onnxruntime" in code and not find_spec("onnxruntime"):
            continue  # it has no build for Python 3.15
        result = subprocess.run(
            [*RUNNERS[language], code], env=os.environ | {"PATH": path}, capture_output=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                heading.lower().replace(",", "").replace(" ", "-") for heading in headings
            ]


def test_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []

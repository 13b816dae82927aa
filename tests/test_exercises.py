"""Each exercise fails as it is handed out, and passes its checks with its solution."""

import inspect
import re
import runpy

import pytest

from tools.golden import ROOT

STARTERS = sorted((ROOT / "exercises").glob("*.py"))


@pytest.mark.filterwarnings("ignore::numbagpt.NumbaGPTWarning")
@pytest.mark.parametrize("path", STARTERS, ids=lambda path: path.stem)
def test_the_starter_code_passes_only_with_the_solution(path):
    starter = {"__name__": path.stem}
    exec(compile(path.read_text("utf-8"), path, "exec"), starter)
    with pytest.raises(NotImplementedError):
        starter["main"]()

    solution = runpy.run_path(path.parent / "solutions" / path.name)
    for name in filter(lambda name: inspect.isfunction(starter.get(name)), solution):
        assert inspect.signature(solution[name]) == inspect.signature(starter[name])
        starter[name] = solution[name]
    starter["main"]()


def test_the_manual_links_every_exercise_and_solution():
    manual = (ROOT / "docs" / "exercises.md").read_text("utf-8")
    links = {ROOT / link for link in re.findall(r"\]\(\.\./(exercises/.*?\.py)\)", manual)}
    assert STARTERS and links == set((ROOT / "exercises").rglob("*.py"))

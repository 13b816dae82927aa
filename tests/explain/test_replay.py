"""The snapshots of a replay, and the values in each."""

import pytest

import numbagpt
from explain_support import parse_page_data
from numbagpt.explain import explain_model, explain_reference
from support import NAMES, SMALL


def get_snapshot_steps(page):
    return [snapshot["step"] for snapshot in parse_page_data(page)["snapshots"]]


def test_the_reference_preset_has_the_snapshots_of_the_reference_run():
    trained = parse_page_data(numbagpt.train(NAMES, preset="reference").explain("emma"))
    run = parse_page_data(explain_reference(NAMES, ["emma"], "en", 1))
    assert len(run["snapshots"]) == 24
    assert trained["words"][0]["replay"] == run["words"][0]["replay"]
    assert trained["initial_neighbors"] == run["initial_neighbors"]


@pytest.mark.parametrize("steps", [1, 2, 7, 40])
def test_a_replay_runs_from_step_0_to_the_final_weights(steps):
    model = numbagpt.train(NAMES, **SMALL | {"steps": steps})
    page = model.explain("emma")
    step_numbers = [step for step in get_snapshot_steps(page) if step is not None]
    assert step_numbers == sorted(set(step_numbers)) and (step_numbers[0], step_numbers[-1]) == (
        0,
        steps,
    )
    last = parse_page_data(page)["words"][0]["replay"]["traces"][-1]
    assert last["loss"] == pytest.approx(model.loss(["emma"]), rel=1e-5)


def test_without_a_snapshot_of_step_0_no_initial_state_is_shown(names_model):
    final, earlier = names_model.language_model, numbagpt.train(NAMES, **SMALL).language_model
    arguments = final, names_model.history, names_model.known_words
    page = explain_model(*arguments, {40: earlier, 300: final}, ["emma"], "en", 1)
    assert get_snapshot_steps(page) == [40, 300]
    assert "Before training" not in page and "At step 0" not in page
    assert get_snapshot_steps(explain_model(*arguments, {300: final}, ["emma"], "en", 1)) == []

"""A small subset of `make faults`."""

import os
import signal

import pytest

from tools.faults import crash_recovery, model_files, word_lists
from tools.faults.runner import FAILED, MAX_MEMORY_BYTES, Trial, run_trials


@pytest.mark.parametrize(
    ("trial", "trial_count", "expected"),
    [
        (crash_recovery.KILL_TRIAL, 3, {crash_recovery.RESUMED}),
        (model_files.MODEL_TRIAL, 200, {"rejected", "loaded and used"}),
        (word_lists.TEXT_TRIAL, 300, {"rejected", "read and trained on", "read and reported"}),
        (word_lists.JSON_TRIAL, 200, {"rejected", "read and trained on"}),
        (word_lists.WORKBOOK_TRIAL, 30, {"rejected", "read and trained on"}),
    ],
    ids=["kills", "models", "lists", "JSON", "workbooks"],
)
def test_no_trial_fails(trial, trial_count, expected):
    outcomes = list(run_trials(trial, trial_count, seed=0))
    assert [outcome for outcome in outcomes if outcome.startswith(FAILED)] == []
    assert len(outcomes) == trial_count and expected <= set(outcomes)


def kill_worker(generator, directory):
    os.kill(os.getpid(), signal.SIGKILL)


def exceed_memory_limit(generator, directory):
    return str(len(bytes(2 * MAX_MEMORY_BYTES)))


@pytest.mark.parametrize(
    ("function", "reason"), [(kill_worker, "crashed"), (exceed_memory_limit, "Memory")]
)
def test_failure_is_reported_and_next_trial_runs(function, reason, tmp_path):
    trial = Trial("Failing trial", "failing", function)
    outcomes = list(run_trials(trial, 2, seed=0, failure_directory=tmp_path))
    assert [reason in outcome for outcome in outcomes] == [True, True]
    assert len(list(tmp_path.iterdir())) == 2

"""The lab's settings, and a session's jobs."""

import pytest

from numbagpt.lab import session as session_module
from numbagpt.lab.hyperparameters import SWEEP_WIDTHS, Hyperparameters, get_text_defaults
from numbagpt.lab.page_settings import get_control_values, parse_query
from numbagpt.lab.renderer import get_renderer
from numbagpt.lab.session import Session
from numbagpt.lab.sources import InputFile
from support import NAMES

LONG_RUN = {"steps": "100000", "width": "128", "batch": "64"}


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(session_module, "_IDLE_TIMEOUT_SECONDS", 1000)
    session = Session()
    session.files["paste"] = InputFile("", "\n".join(NAMES[:50]).encode())
    yield session
    for job in filter(None, (session.latest, session.pinned, session.sweep)):
        job.cancel()
        job.join()


def apply_query(session, *actions, **query):
    session.apply_settings(parse_query({"source": "paste", "steps": "10"} | query), actions)


def wait_for_results(job):
    job.join()
    return [(result.status, result.step) for result in job.results]


def test_invalid_or_inapplicable_settings_are_replaced_by_defaults():
    query = {"language": "../de", "source": "x", "width": "17", "steps": "1e9", "context": "8"}
    assert parse_query(query) == ("en", "default", {}, Hyperparameters(), "", "")
    settings = parse_query({"source": "shakespeare", "positions": "0", "optimizer": "adam"})
    assert settings.hyperparameters == get_text_defaults("adam")


@pytest.mark.parametrize("source", ["default", "addition", "paste_text"])
def test_control_values_round_trip_through_the_query(source):
    settings = parse_query({"source": source, "learning_rate": "0.003", "mlp": "0", "width": "8"})
    assert settings.hyperparameters.without == ("mlp",) and settings.hyperparameters.width == 8
    query = {name: str(value) for name, value in get_control_values(settings).items()}
    assert parse_query(query) == settings


def test_a_change_cancels_the_running_job_and_equal_settings_do_not(session):
    apply_query(session, **LONG_RUN)
    first = session.latest
    apply_query(session, **LONG_RUN)
    assert session.latest is first
    apply_query(session)
    assert wait_for_results(session.latest) == [("done", 10)] and not first.is_running


def test_a_pinned_run_completes_and_survives_another_source(session):
    apply_query(session, "pin", steps="3000")
    apply_query(session, source="upload")
    assert wait_for_results(session.pinned) == [("done", 3000)]
    apply_query(session, source="reversal")
    assert "another dataset" in get_renderer("en").render_fragments(session, "")["summary"]
    apply_query(session)
    assert 'data-run="pinned"' in get_renderer("en").render_fragments(session, "")["results"]


def test_a_stopped_run_stays_stopped_until_a_restart(session):
    apply_query(session, "stop", steps="100000")
    [(status, step)] = wait_for_results(stopped := session.latest)
    apply_query(session, steps="100000")
    assert status == "stopped" and 0 < step < 100_000 and session.latest is stopped
    apply_query(session, "restart", steps="100000")
    assert session.latest is not stopped and session.is_training


def test_training_stops_when_the_page_no_longer_polls(session, monkeypatch):
    monkeypatch.setattr(session_module, "_IDLE_TIMEOUT_SECONDS", 0)
    apply_query(session, **LONG_RUN)
    assert wait_for_results(session.latest)[0][0] == "stopped"


def test_a_sweep_trains_each_width_with_the_other_settings(session):
    apply_query(session, "sweep", layers="2")
    assert wait_for_results(session.sweep) == [("done", 10)] * len(SWEEP_WIDTHS)
    shapes = [(r.model.settings.width, r.model.settings.layers) for r in session.sweep.results]
    assert shapes == [(width, 2) for width in SWEEP_WIDTHS]
    assert 'id="exponent"' in get_renderer("de").render_fragments(session, "")["sweep"]

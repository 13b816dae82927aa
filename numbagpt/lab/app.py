"""The lab's HTTP routes. A GET returns no user data; every POST needs the token."""

import secrets
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from numbagpt.data.text_io import MAX_FILE_BYTES
from numbagpt.lab.access import AccessMiddleware
from numbagpt.lab.page_settings import PageSettings, get_control_values, parse_query
from numbagpt.lab.renderer import get_renderer
from numbagpt.lab.session import Session
from numbagpt.lab.sources import InputFile

_MAX_SESSION_COUNT = 32  # the least recently used one is dropped
_POLL_TIMEOUT_SECONDS = 0.3  # also the longest delay of a change during training


def create_app(token: str) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", _get_page),
            Route("/open", _open_session, methods=["POST"]),
            Route("/input", _store_input, methods=["POST"]),
            Route("/update", _update_session, methods=["POST"]),
            Route("/explain", _explain_input, methods=["POST"]),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        ],
        middleware=[Middleware(AccessMiddleware, token)],
        exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
    )
    app.state.sessions = {}
    return app


def _get_page(request: Request) -> Response:
    return HTMLResponse(get_renderer(parse_query(request.query_params).language).render_page())


async def _open_session(request: Request) -> Response:
    """Return the id and the inputs of the requested session, or of a new one."""
    sessions: dict[str, Session] = request.app.state.sessions
    if (session_id := request.headers.get("session", "")) not in sessions:
        sessions[session_id := secrets.token_hex()] = Session()
        if len(sessions) > _MAX_SESSION_COUNT:
            del sessions[next(iter(sessions))]
    files = sessions[session_id].files
    pasted_text = files["paste"].content.decode(errors="replace")
    return JSONResponse({"id": session_id, "paste": pasted_text, "upload": files["upload"].name})


async def _store_input(request: Request) -> Response:
    """Store the body as the uploaded file `name`, or without a name as the pasted text."""
    session, content = _get_session(request), bytearray()
    async for chunk in request.stream():
        if len(content) <= MAX_FILE_BYTES:  # `load_dataset` rejects a larger one
            content += chunk
    name = request.query_params.get("name", "")
    session.files["upload" if name else "paste"] = InputFile(name, bytes(content))
    return JSONResponse({})


async def _update_session(request: Request) -> Response:
    session, (settings, actions) = _get_session(request), await _parse_body(request)
    return JSONResponse(await run_in_threadpool(_build_page_state, session, settings, actions))


async def _explain_input(request: Request) -> Response:
    job, (settings, _) = _get_session(request).latest, await _parse_body(request)
    if not job or job.is_running:
        return JSONResponse("")
    render_page = get_renderer(settings.language).render_explain_page
    return JSONResponse(await run_in_threadpool(render_page, job.results[0], settings.trace))


def _build_page_state(
    session: Session, settings: PageSettings, actions: list[str]
) -> dict[str, Any]:
    """Apply the settings, wait briefly for a result, and return what the page displays."""
    with session.lock:
        session.apply_settings(settings, actions)
        session.wait_for_result(_POLL_TIMEOUT_SECONDS)
        # These are read first, so that the page polls again if a job ends during the rendering.
        is_training, job = session.is_training, session.latest
        return {
            "is_training": is_training,
            "finished_job_id": job.id if job and not job.is_running else None,
            "has_dataset": session.dataset is not None,
            "has_pin": session.pinned is not None,
            "values": get_control_values(settings),
            "fragments": get_renderer(settings.language).render_fragments(session, settings.prompt),
        }


def _get_session(request: Request) -> Session:
    sessions: dict[str, Session] = request.app.state.sessions
    if (session_id := request.headers.get("session", "")) not in sessions:
        raise HTTPException(404, "Unknown session.")
    sessions[session_id] = sessions.pop(session_id)  # most recently used last
    return sessions[session_id]


async def _parse_body(request: Request) -> tuple[PageSettings, list[str]]:
    try:
        body = await request.json()
        query = {name: str(value) for name, value in body["query"].items()}
        return parse_query(query), list(body["actions"])
    except AttributeError, KeyError, TypeError, ValueError:
        raise HTTPException(400, "Expected a JSON object with query and actions.") from None

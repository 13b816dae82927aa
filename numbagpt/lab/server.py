"""The lab's HTTP server, which listens on the loopback interface only."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvicorn

from numbagpt import NumbaGPTError
from numbagpt.lab.access import create_redirect_file
from numbagpt.lab.app import create_app

# With the same port on every computer, a link to settings works in a student's own lab.
_DEFAULT_PORT = 8642
_LOOPBACK_ADDRESS = "127.0.0.1"
_HEADERS = [
    # The explain page in the iframe inherits this policy, and has inline scripts.
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"),
    ("Cache-Control", "no-cache"),
]


def serve(
    port: int | None, language: str, opens_browser: bool, on_listening: Callable[[str], None]
) -> None:
    """Serve the lab until a signal. `on_listening` receives its URL, which contains the token."""
    token = secrets.token_urlsafe(16)
    config = uvicorn.Config(
        create_app(token), log_level="error", headers=_HEADERS, lifespan="off", ws="none"
    )
    with ExitStack() as stack:
        listener = stack.enter_context(_create_listener(port))
        origin = f"http://{_LOOPBACK_ADDRESS}:{listener.getsockname()[1]}"
        on_listening(url := f"{origin}/?language={language}#token={token}")
        if opens_browser:
            with suppress(OSError):  # without a temporary file, the user opens the printed URL
                file_url = stack.enter_context(create_redirect_file(url))
                # Opening some browsers blocks until they are closed.
                threading.Thread(target=webbrowser.open, args=[file_url], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _create_listener(port: int | None) -> socket.socket:
    """Return a listening socket. Port 0 is a free one, and None prefers `_DEFAULT_PORT`."""
    try:
        return socket.create_server((_LOOPBACK_ADDRESS, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _create_listener(0)
        reason = os.strerror(error.errno or 0)
        raise NumbaGPTError(
            f"Cannot listen on port {port}: {reason}. Omit --port to use a free one."
        ) from None

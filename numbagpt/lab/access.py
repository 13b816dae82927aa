"""Access control: other local users and other sites' pages can connect to a loopback port too."""

import html
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Any port, since an SSH tunnel may change it.
_LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


class AccessMiddleware:
    """It rejects a foreign Host or Origin, and any request but GET without `token`.

    The token is a header and no cookie, because a browser sends a cookie to all ports of a host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._authorization = app, f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        header_name = self._find_invalid_header(scope)
        app = PlainTextResponse(f"Invalid {header_name} header.", 403) if header_name else self._app
        await app(scope, receive, send)

    def _find_invalid_header(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        if not _LOOPBACK_HOST_PATTERN.fullmatch(host := headers.get("host", "")):
            return "Host"  # as after DNS rebinding
        if headers.get("origin") not in (None, f"http://{host}"):
            return "Origin"
        authorization = headers.get("authorization", "").encode()
        is_authorized = secrets.compare_digest(authorization, self._authorization)
        return None if is_authorized or scope.get("method") == "GET" else "Authorization"


@contextmanager
def create_redirect_file(url: str) -> Iterator[str]:
    """Yield the URL of a file that redirects to `url`, and that only this user can read.

    A browser is started with that URL, because all users can read its command line.
    """
    # A browser that is installed as a snap has its own /tmp, but can read the home directory.
    parent = Path.home() if (Path.home() / "snap").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="numbagpt-lab-", dir=parent) as directory:
        path = Path(directory, "lab.html")
        path.touch(0o600)
        path.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">', "utf-8")
        yield path.as_uri()

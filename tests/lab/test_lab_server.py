"""`numbagpt lab` as a process, and its access control."""

import os
import signal
import socket
import stat
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from lab_support import lab_url, run_lab  # noqa: F401
from numbagpt.lab import server
from systems import on_posix

pytestmark = on_posix  # the tests stop the server with a signal


def send_request(url, method, path, body=None, **headers):
    """Return the response of the lab at `url`. A header's value may contain {port} and {token}."""
    parts = urlsplit(url)
    fields = {"port": parts.port, "token": parts.fragment.removeprefix("token=")}
    with closing(HTTPConnection(parts.hostname, parts.port)) as connection:
        headers = {name: value.format(**fields) for name, value in headers.items()}
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            response.text = response.read().decode()
    return response


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "lab.invalid:{port}"}, 403),
        ({"Host": "lab.invalid:{port}", "Origin": "http://lab.invalid:{port}"}, 403),
        ({"Host": "127.0.0.1.lab.invalid"}, 403),
        ({"Origin": "http://lab.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_host_or_origin_is_refused(lab_url, headers, expected_status):  # noqa: F811
    for method, path in [("GET", "/"), ("GET", "/static/lab.js"), ("POST", "/open")]:
        response = send_request(lab_url, method, path, Authorization="Bearer {token}", **headers)
        assert response.status == expected_status


def test_only_the_empty_page_is_served_without_the_token(lab_url):  # noqa: F811
    assert urlsplit(lab_url).hostname == "127.0.0.1"
    page = send_request(lab_url, "GET", "/")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert lab_url.rpartition("=")[2] not in page.text
    for path in ("/open", "/input", "/update", "/explain"):
        assert send_request(lab_url, "GET", path).status == 405
        assert send_request(lab_url, "POST", path).status == 403
        assert send_request(lab_url, "POST", path, Authorization="Bearer é").status == 403


def test_browser_command_line_has_only_a_private_file(tmp_path):
    browser, pipe, directory = tmp_path / "browser", tmp_path / "arguments", tmp_path / "lab"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{pipe}"\n')
    browser.chmod(0o700)
    os.mkfifo(pipe)
    directory.mkdir()
    with run_lab(directory, signal.SIGTERM, options=(), env={"BROWSER": browser}) as url:
        argument = pipe.read_text().strip()
        path = Path.from_uri(argument)
        assert url.rpartition("=")[2] not in argument and url in path.read_text()
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
        assert send_request(url, "GET", "/").status == 200
    assert not path.parent.exists()


def test_port_in_use_is_an_error_only_if_it_was_requested(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = cli("lab", "--no-open", "--port", port)
        monkeypatch.setattr(server, "_DEFAULT_PORT", port)
        with server._create_listener(None) as fallback:
            assert fallback.getsockname()[1] != port
    assert result.exit_code == 1 and f"Cannot listen on port {port}: " in result.stderr


@pytest.mark.parametrize("package", ["starlette", "uvicorn"])
def test_missing_extra_prints_the_install_command(cli, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    result = cli("lab")
    assert result.exit_code == 1 and result.stderr.endswith(f" -m pip install {package}\n")

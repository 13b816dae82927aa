"""`input.txt`: its download from a loopback server, and the fallback to the bundled list."""

import hashlib
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from numbagpt import NumbaGPTWarning
from numbagpt.data.wordlists import default_list
from numbagpt.data.wordlists.default_list import (
    BUNDLED_LIST,
    DEFAULT_LIST,
    MIRROR_VARIABLE,
    is_reference_list,
    locate_list,
)
from support import get_small_flags, read_directory, run_command
from tools.golden import EXAMPLE_CASE, GOLDEN_DIRECTORY

MOCK_LIST = b"ada\nbob\ncarla\n" * 100


@pytest.fixture
def tls_credentials(request, tmp_path_factory):
    """Return the server's SSL context and certificate path, or None unless parametrized."""
    if not getattr(request, "param", False):
        return None
    certificate_path = tmp_path_factory.mktemp("tls") / "server.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout - -out -"
    extension_arguments = "-addext", "subjectAltName=IP:127.0.0.1"
    certificate_path.write_bytes(subprocess.check_output([*command.split(), *extension_arguments]))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path)
    return context, certificate_path


@pytest.fixture
def set_mirror_handler(monkeypatch, tls_credentials):
    """Start a mirror, with `MOCK_LIST` as the reference list. Yield a function to set its handler.

    The handler receives the request, and an event that is set at teardown.
    """
    monkeypatch.setattr(default_list, "REFERENCE_SHA256", hashlib.sha256(MOCK_LIST).hexdigest())
    monkeypatch.setattr(default_list, "REFERENCE_BYTES", len(MOCK_LIST))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    stop_event, handlers = threading.Event(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                handlers[0](self, stop_event)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        scheme = "https" if tls_credentials else "http"
        if tls_credentials:
            server.socket = tls_credentials[0].wrap_socket(server.socket, server_side=True)
        monkeypatch.setenv(MIRROR_VARIABLE, f"{scheme}://127.0.0.1:{server.server_port}/names.txt")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield handlers.append
        stop_event.set()
        server.shutdown()


def send_content(request, content, length=None):
    request.send_response(200)
    request.send_header("Content-Length", str(length or len(content)))
    request.end_headers()
    request.wfile.write(content)


def send_slowly(request, stop_event):
    send_content(request, b"", len(MOCK_LIST))
    for byte in MOCK_LIST:
        if not stop_event.wait(0.05):
            request.wfile.write(bytes([byte]))


def test_missing_default_list_is_downloaded(set_mirror_handler):
    set_mirror_handler(lambda request, _: send_content(request, MOCK_LIST))
    assert locate_list() == DEFAULT_LIST
    assert read_directory() == {"input.txt": MOCK_LIST}


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL")
@pytest.mark.parametrize("tls_credentials", [True], indirect=True)
def test_download_uses_the_system_trust_store(set_mirror_handler, tls_credentials, monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: None)
    set_mirror_handler(lambda request, _: send_content(request, MOCK_LIST))
    with pytest.warns(NumbaGPTWarning, match="CERTIFICATE_VERIFY_FAILED"):
        assert locate_list() == BUNDLED_LIST
    monkeypatch.setenv("SSL_CERT_FILE", str(tls_credentials[1]))
    assert locate_list() == DEFAULT_LIST


FAULTS = {
    "no response": (lambda _, stop_event: stop_event.wait(), "took more than|timed out"),
    "slow response": (send_slowly, "took more than"),
    "truncated": (
        lambda request, _: send_content(request, MOCK_LIST[:99], len(MOCK_LIST)),
        "checksum",
    ),
    "wrong content": (lambda request, _: send_content(request, MOCK_LIST.upper()), "checksum"),
    "too long": (lambda request, _: send_content(request, MOCK_LIST * 1000), "checksum"),
    "not found": (lambda request, _: request.send_error(404), "Not Found"),
    "connection closed": (lambda *_: None, "download failed"),
    "not HTTP": (lambda request, _: request.wfile.write(b"hello\r\n"), "download failed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_download_falls_back_to_the_bundled_list(set_mirror_handler, monkeypatch, fault):
    handler, expected_reason = FAULTS[fault]
    if "took" in expected_reason:
        monkeypatch.setattr(default_list, "DOWNLOAD_TIMEOUT_SECONDS", 0.3)
    set_mirror_handler(handler)
    with pytest.warns(NumbaGPTWarning, match=expected_reason):
        assert locate_list() == BUNDLED_LIST
    assert not read_directory()


def test_invalid_mirror_url_falls_back_to_the_bundled_list(monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, "names.txt")
    with pytest.warns(NumbaGPTWarning, match="unknown url type"):
        assert locate_list() == BUNDLED_LIST


def test_download_does_not_overwrite_a_concurrently_created_file(set_mirror_handler):
    def handle_request(request, _):
        DEFAULT_LIST.write_bytes(b"user content")
        send_content(request, MOCK_LIST)

    set_mirror_handler(handle_request)
    assert locate_list() == DEFAULT_LIST
    assert read_directory() == {"input.txt": b"user content"}


def test_only_a_missing_input_txt_is_downloaded(set_mirror_handler, cli):
    set_mirror_handler(lambda request, _: send_content(request, MOCK_LIST))
    assert cli("run", "-input", "imput.txt").exit_code == 1
    assert not read_directory()
    DEFAULT_LIST.touch()
    assert "is empty" in cli("run").stderr
    assert read_directory() == {"input.txt": b""}


def test_run_fallback_warning_has_the_cause_and_the_remedy(cli):
    result = cli("run")
    assert result.stdout_bytes == (GOLDEN_DIRECTORY / "bundled.txt").read_bytes()
    for expected_text in (
        "No such file",
        "example-output.md",
        default_list.REFERENCE_URL,
        MIRROR_VARIABLE,
    ):
        assert expected_text in result.stderr
    assert not read_directory()


def test_run_loads_the_reference_list_from_a_file_mirror(reference_list):
    result = run_command("run", env={MIRROR_VARIABLE: reference_list.as_uri()})
    assert result.stdout == EXAMPLE_CASE.golden.read_bytes()
    assert is_reference_list(DEFAULT_LIST)


def test_train_without_a_file_uses_the_default_list(set_mirror_handler, cli):
    set_mirror_handler(lambda request, _: send_content(request, MOCK_LIST))
    assert "on 300 words" in cli("train", *get_small_flags()).stdout


def test_bundled_list_is_not_the_reference_list():
    digest = hashlib.sha256(BUNDLED_LIST.read_bytes()).hexdigest()
    assert digest == "f191a858cf9d9648580add53378305088700306419f7e4308e384156b393dc85"
    assert not is_reference_list(BUNDLED_LIST) and not is_reference_list(Path("missing.txt"))

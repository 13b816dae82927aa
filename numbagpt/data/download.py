"""Downloading a file of known content."""

import hashlib
import threading


def download_file(url: str, sha256: str, byte_count: int, timeout_seconds: float) -> bytes:
    """Return the content. Raise `OSError` on a failure, a timeout or a checksum mismatch."""
    import ssl
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    import truststore

    results: list[bytes | Exception] = []

    def fetch_content() -> None:
        try:
            # Use the system's trust store: python.org's macOS build ships no CA certificates.
            ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            with urlopen(url, timeout=timeout_seconds, context=ssl_context) as response:
                results.append(response.read(byte_count + 1))
        except (OSError, ValueError, HTTPException) as error:
            if isinstance(error, HTTPError):
                error.close()  # it owns the connection
            results.append(error)

    # A socket timeout bounds neither the DNS lookup nor the total time of a slow response.
    thread = threading.Thread(target=fetch_content, daemon=True)
    thread.start()
    thread.join(timeout_seconds)
    if not results:
        raise OSError(f"the download took more than {timeout_seconds} seconds")
    [result] = results
    if isinstance(result, Exception):
        raise OSError(f"the download failed ({getattr(result, 'reason', result)})")
    if hashlib.sha256(result).hexdigest() != sha256:
        raise OSError("the download has the wrong checksum")
    return result

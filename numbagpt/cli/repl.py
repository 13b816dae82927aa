"""The read-eval-print loop of `numbagpt generate --interactive`."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from numbagpt.errors import NumbaGPTError


def run_repl(description: str, first_lines: Iterable[str], respond: Callable[[str], None]) -> None:
    """Call `respond` with each of `first_lines`, and then with each typed line."""
    with suppress(ImportError):  # Windows has no such module, and edits lines without it
        import readline  # noqa: F401  (importing it gives `input` line editing and a history)
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    exit_hint = "Ctrl-Z and Enter exit." if sys.platform == "win32" else "Ctrl-D exits."
    print(f"Type {description}, or nothing, and press Enter. {exit_hint}")
    pending = list(first_lines)
    while True:
        try:
            respond(pending.pop(0) if pending else input("> "))
        except NumbaGPTError as error:
            print(error.for_command)
        except KeyboardInterrupt:  # as in a shell, it cancels the line or the generation
            print()
        except EOFError:
            print()
            return

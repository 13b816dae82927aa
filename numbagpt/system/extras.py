"""Checking for optional dependencies."""

import sys
from importlib.util import find_spec

from numbagpt.errors import NumbaGPTError


def require_extra(package: str) -> None:
    if find_spec(package) is None:
        from subprocess import list2cmdline

        # Not `numbagpt[…]`, which is not on PyPI, nor a bare `pip`, which may be another Python's.
        command = list2cmdline([sys.executable, "-m", "pip", "install", package])
        raise NumbaGPTError(
            f"This requires the optional package {package}. To install it:\n  {command}"
        )

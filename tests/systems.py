"""Marks for tests that depend on the operating system."""

import os

import pytest

on_posix = pytest.mark.skipif(
    os.name != "posix", reason="requires POSIX signals, symlinks or file modes"
)

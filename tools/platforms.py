"""Compare the output on emulated Windows and ARM with the host's, bytewise: `make platforms`.

It requires Debian on x86-64 and micromamba, and caches its environments in `build/platforms/`.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from tools.golden import BUILD_DIRECTORY, ROOT

PLATFORM_DIRECTORY = BUILD_DIRECTORY / "platforms"
PYTHON_VERSION = "3.14"
SCRATCH_OPTIONS = "--width 24 --layers 2 --heads 3 --batch 40 --steps 60 --dropout 0.1"
# Each command, and the output file to compare. None selects its standard output.
CHECKS = {
    "the report": ("run -input long.txt", None),
    "a model trained from scratch": (f"train long.txt -o scratch {SCRATCH_OPTIONS}", "scratch"),
    "a fine-tuned model": ("train short.txt -o finetuned", "finetuned"),
    "names": ("generate --model scratch --seed 1 -n 200", None),
    "names with a suffix": ("generate --model finetuned --seed 1 --suffix wyn", None),
    # Files in the working directory match this pattern, which exposes any glob expansion.
    "names with a pattern": ("generate --model finetuned --seed 1 --pattern [a-m]*", None),
}


class Platform(NamedTuple):
    python_command: list[str | Path]
    environment: dict[str, str]


def get_host_platform() -> Platform:
    return Platform([sys.executable], {"PYTHONPATH": str(ROOT)})


def set_up_windows() -> Platform:
    _install_debian_packages("wine", "wine64", "lld")
    # Click requires colorama on Windows, but pip evaluates environment markers for the host.
    prefix, site_packages = _install_python("win-64", ["win_amd64"], "colorama")
    environment = {
        "WINEPREFIX": str(PLATFORM_DIRECTORY / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Microsoft's C library, bundled with Python
        "WINEPATH": f"Z:{prefix};Z:{prefix}/Library/bin",
        "PYTHONPATH": f"Z:{ROOT};Z:{site_packages}",
        "NUMBAGPT_CACHE_DIR": f"Z:{prefix}/kernels",
    }
    (prefix / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # it crashes Wine 8
    # Libraries written in Rust import their random number generator from a DLL that Wine 8 lacks.
    if not (library := prefix / "bcryptprimitives.dll").exists():
        _run_command("wine", "winecfg", "-v", "win10", env=environment)
        object_file = library.with_suffix(".obj")
        object_file.write_bytes(b"\x64\x86".ljust(20, b"\0"))  # only an x86-64 COFF header
        export_option = "/export:ProcessPrng=advapi32.SystemFunction036"
        _run_command("lld-link", "/dll", "/noentry", export_option, f"/out:{library}", object_file)
    return Platform(["wine", prefix / "python.exe"], environment)


def set_up_windows_without_fma() -> Platform:
    python_command, environment = set_up_windows()
    return Platform(python_command, environment | {"NUMBA_CPU_NAME": "goldmont-plus"})


def set_up_arm() -> Platform:
    _install_debian_packages("qemu-user-static", "libc6-arm64-cross", "libstdc++6-arm64-cross")
    tags = [f"manylinux{glibc}_aarch64" for glibc in ("_2_28", "_2_27", "2014")]
    prefix, site_packages = _install_python("linux-aarch64", tags)
    # `-0` makes the script `sys.executable`, so the compiler subprocess is emulated too.
    script = prefix / "bin" / "emulated-python"
    interpreter = shlex.quote(str(prefix / "bin" / f"python{PYTHON_VERSION}"))
    qemu = "qemu-aarch64-static -cpu neoverse-n1 -L /usr/aarch64-linux-gnu"
    script.write_text(f'#!/bin/sh\nexec {qemu} -0 "$0" {interpreter} "$@"\n')
    script.chmod(0o755)
    environment = {
        "PYTHONPATH": f"{ROOT}:{site_packages}",
        "NUMBAGPT_CACHE_DIR": f"{prefix}/kernels",
    }
    return Platform([script], environment)


PLATFORMS: dict[str, Callable[[], Platform]] = {
    "windows": set_up_windows,
    "windows-without-fma": set_up_windows_without_fma,
    "arm": set_up_arm,
}


def _install_debian_packages(*packages: str) -> None:
    if subprocess.run(["dpkg", "--status", *packages], capture_output=True).returncode:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        _run_command(*apt, "update")
        _run_command(*apt, "install", "--yes", "--no-install-recommends", *packages)


def _install_python(system: str, wheel_tags: list[str], *extra_packages: str) -> tuple[Path, Path]:
    """Return the directories of conda-forge's Python for `system`, and of the dependencies."""
    prefix, site_packages = PLATFORM_DIRECTORY / system, PLATFORM_DIRECTORY / f"{system}-packages"
    if not prefix.exists():
        create_command = "micromamba", "create", "--yes", "-c", "conda-forge", "--platform", system
        glibc = {"CONDA_OVERRIDE_GLIBC": "2.36"}
        _run_command(*create_command, "--prefix", prefix, f"python={PYTHON_VERSION}", env=glibc)
    pyproject_path = ROOT / "pyproject.toml"
    if not site_packages.exists() or site_packages.stat().st_mtime < pyproject_path.stat().st_mtime:
        shutil.rmtree(site_packages, ignore_errors=True)
        dependencies = tomllib.loads(pyproject_path.read_text("utf-8"))["project"]["dependencies"]
        options = [f"--platform={tag}" for tag in wheel_tags]
        options += [f"--python-version={PYTHON_VERSION}", "--only-binary=:all:", "--no-compile"]
        pip_command = sys.executable, "-m", "pip", "install", f"--target={site_packages}"
        _run_command(*pip_command, *options, *dependencies, *extra_packages)
    return prefix, site_packages


def _run_command(
    *command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None
) -> bytes:
    """Return the standard output of `command`. `env` extends the environment."""
    # All three streams are pipes, because Python under Wine cannot use files for them.
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | (env or {}), input=b"", capture_output=True
    )
    if result.returncode:
        error_output = result.stderr.decode(errors="replace")[-3000:]
        raise click.ClickException(f"{shlex.join(map(str, command))} failed:\n{error_output}")
    return result.stdout


def run_checks(platform: Platform) -> dict[str, bytes]:
    """Return the output of each of `CHECKS`, and the final directory listing."""
    names, results = BUNDLED_LIST.read_text("utf-8").split(), {}
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "long.txt").write_text("\n".join(names[:2000]))
        (directory / "short.txt").write_text("\n".join(names[::800]))
        for check, (arguments, file_name) in CHECKS.items():
            command = [*platform.python_command, "-m", "numbagpt", *arguments.split()]
            output = _run_command(*command, cwd=directory, env=platform.environment)
            results[check] = (directory / file_name).read_bytes() if file_name else output
        file_names = sorted(path.name for path in directory.iterdir())
        results["the directory listing"] = " ".join(file_names).encode()
    return results


@click.command()
@click.argument("names", metavar="[PLATFORM]...", nargs=-1, type=click.Choice(list(PLATFORMS)))
def main(names: tuple[str, ...]) -> None:
    """Compare each PLATFORM with the host: windows, windows-without-fma, arm. Default: all."""
    expected, mismatch_count = run_checks(get_host_platform()), 0
    for name in names or PLATFORMS:
        for check, result in run_checks(PLATFORMS[name]()).items():
            is_identical = result == expected[check]
            mismatch_count += not is_identical
            click.echo(f"{name}: {check}: {'identical' if is_identical else 'DIFFERENT'}")
    sys.exit(bool(mismatch_count))


if __name__ == "__main__":
    main()

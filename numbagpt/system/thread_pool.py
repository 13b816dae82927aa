"""Python threads. They run in parallel, because a kernel call releases the GIL."""

import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from numbagpt.settings import validate_option

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
# By controller, which is "" in cgroup v2: the CPU quota and its period in microseconds.
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def get_available_cores() -> int:
    quota = _read_cpu_quota(_CGROUP_ROOT, _CGROUP_MEMBERSHIP_FILE)
    return min(filter(None, [os.process_cpu_count(), quota]), default=1)


@cache
def _read_cpu_quota(root: Path, membership_file: Path) -> int | None:
    """Return the lowest quota, in cores, of this process's cgroup and its ancestors.

    A container or a systemd unit sees all cores, but is throttled to its quota.
    """
    cgroups, quotas = dict[str, Path](), []
    with suppress(OSError, ValueError):
        for line in membership_file.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            cgroups |= dict.fromkeys(controllers.split(","), Path(path.lstrip("/")))
    for controller, names in _QUOTA_FILES.items():
        cgroup = cgroups.get(controller, Path())
        for directory in (root / controller / each for each in (cgroup, *cgroup.parents)):
            with suppress(OSError, ValueError):  # without a limit, the quota is "max" or -1
                fields = " ".join((directory / name).read_text() for name in names)
                quota, period = map(int, fields.split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def resolve_thread_count(requested_count: int | None) -> int:
    if requested_count is None:
        return get_available_cores()
    return validate_option("threads", requested_count)


@cache
def _get_executor() -> ThreadPoolExecutor:
    """Return the process's pool. It starts a thread only when none is idle, so calls may nest."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(sys.maxsize, "numbagpt")


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_get_executor.cache_clear)  # a fork copies no threads


def run_parallel(function: Callable[[int], object], thread_count: int) -> None:
    """Call `function` with each thread index, 0 in the calling thread, and wait for all."""
    futures = [_get_executor().submit(function, index) for index in range(1, thread_count)]
    try:
        function(0)
    finally:
        errors = [future.exception() for future in futures]  # which waits for each
    for error in filter(None, errors):
        raise error


def run_interruptible[Result](function: Callable[[], Result]) -> Result:
    """Call `function` in another thread, because Python handles no signal during a kernel call.

    After an interruption it runs to completion, which keeps its buffers allocated.
    """
    from concurrent.futures import wait

    future = _get_executor().submit(function)
    while not future.done():
        wait([future], timeout=0.05)  # on Windows, Ctrl-C does not end a wait
    return future.result()

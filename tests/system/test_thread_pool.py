"""The number of available cores."""

import os
from pathlib import Path

import pytest

from numbagpt.system import thread_pool

CGROUP_V1_PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("cgroup_files", "expected_core_count"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "10000 100000\n"}, 1),
        ({"cpu.max": "6400000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n"} | CGROUP_V1_PERIOD, 8),
        ({"cpu/cpu.cfs_quota_us": "400000\n"} | CGROUP_V1_PERIOD, 4),
        ({"system.slice/job.scope/cpu.max": "300000 100000"}, 3),
        ({"system.slice/cpu.max": "2 1", "system.slice/job.scope/cpu.max": "3 1"}, 2),
        ({"system.slice/other.scope/cpu.max": "100000 100000"}, 8),
        ({"cpu/jobs/cpu.cfs_quota_us": "5", "cpu/jobs/cpu.cfs_period_us": "1"}, 5),
    ],
)
def test_cgroup_quota_limits_core_count(monkeypatch, tmp_path, cgroup_files, expected_core_count):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(thread_pool, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(thread_pool, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "cgroup")
    Path("cgroup").write_text("4:cpu,cpuacct:/jobs/one\n0::/system.slice/job.scope\n")
    for name, content in cgroup_files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    assert thread_pool.get_available_cores() == expected_core_count

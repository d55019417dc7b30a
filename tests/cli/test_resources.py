"""Limits of containers and SLURM jobs, as the kernel and SLURM state them."""

import os
import sys

import pytest

from niidmsl_cli.runtime import resources

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups and SLURM are Linux's")
MEBIBYTE = 2**20


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets up a machine of 64 cores, with these cgroup files and environment variables."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64))
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def machine(facts):
        for name, text in facts.items():
            if name.startswith("SLURM_"):
                monkeypatch.setenv(name, text)
            else:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(f"{text}\n")

    return machine


@pytest.mark.parametrize(
    ("facts", "cores"),
    [
        ({}, 64),
        ({"membership": "0::/", "cpu.max": "max 100000"}, 64),
        ({"membership": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"membership": "0::/", "cpu.max": "10000 100000"}, 1),
        ({"membership": "0::/a/b", "a/cpu.max": "2000 1000", "a/b/cpu.max": "max 1000"}, 2),
        *(
            (
                {
                    "membership": "4:cpuset:/\n3:cpu,cpuacct:/docker/1f",
                    "cpu/cpu.cfs_quota_us": quota,
                    "cpu/cpu.cfs_period_us": "100000",
                },
                cores,
            )
            for quota, cores in (("400000", 4), ("-1", 64))
        ),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 4),
        ({"SLURM_CPUS_ON_NODE": "16"}, 16),
        ({"SLURM_CPUS_PER_TASK": "128"}, 64),
    ],
)
def test_cores(machine, facts, cores):
    machine(facts)
    assert resources.available_cores() == cores


@pytest.mark.parametrize(
    "facts",
    [
        {"membership": "0::/", "memory.max": 200 * MEBIBYTE},
        {"membership": "0::/a/b", "a/memory.max": 200 * MEBIBYTE, "a/b/memory.max": "max"},
        {"membership": "4:memory:/job_7", "memory/job_7/memory.limit_in_bytes": 200 * MEBIBYTE},
        {"SLURM_MEM_PER_NODE": "200"},
        {"SLURM_MEM_PER_NODE": "0", "SLURM_MEM_PER_CPU": "50", "SLURM_CPUS_ON_NODE": "4"},
    ],
)
def test_memory(machine, facts):
    machine(facts)
    assert resources.memory_limit() == 200 * MEBIBYTE

"""The cores, memory and GPU that a container or a cluster job allows."""

import math
import os
import subprocess
import sys

import pytest

import reverie_brian as rb
from reverie_brian.engine.host import machine
from reverie_brian.engine.host.cgroups import core_quota, memory_quota

JOB = "sys/fs/cgroup/slurm/job_7"
SYSTEMS = {
    "a container": (
        {
            "proc/self/cgroup": "0::/",
            "sys/fs/cgroup/cpu.max": "150000 100000",
            "sys/fs/cgroup/memory.max": "4000",
        },
        (1.5, 4000),
    ),
    "a task below a limited job": (
        {
            "proc/self/cgroup": "0::/slurm/job_7/step_0",
            f"{JOB}/cpu.max": "400000 100000",
            f"{JOB}/memory.max": "3000",
            f"{JOB}/step_0/cpu.max": "max 100000",
            f"{JOB}/step_0/memory.max": "max",
            "sys/fs/cgroup/slurm/job_8/memory.max": "1",
        },
        (4, 3000),
    ),
    "version 1": (
        {
            "proc/self/cgroup": "5:memory:/slurm/job_7\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/\n0::/",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712",
            "sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes": "2000",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
        },
        (3, 2000),
    ),
    "version 1 with no quota": (
        {
            "proc/self/cgroup": "4:cpu:/",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
        },
        (math.inf, math.inf),
    ),
    "not Linux": ({}, (math.inf, math.inf)),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_tightest_control_group_counts(system, tmp_path):
    files, expected = SYSTEMS[system]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (core_quota(tmp_path), memory_quota(tmp_path)) == expected


@pytest.fixture
def large_node(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SLURM_", "OMP_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(machine, "_core_quota", lambda: math.inf)
    monkeypatch.setattr(machine, "_system_memory", lambda: 2**40)


@pytest.mark.parametrize(
    ("variables", "cores", "megabytes"),
    [
        ({}, 64, 2**20),
        ({"SLURM_CPUS_PER_TASK": 4, "SLURM_CPUS_ON_NODE": 16, "SLURM_MEM_PER_CPU": 100}, 4, 1600),
        ({"SLURM_CPUS_ON_NODE": 16, "SLURM_MEM_PER_NODE": 500}, 16, 500),
        ({"SLURM_CPUS_ON_NODE": 128, "SLURM_MEM_PER_NODE": 0}, 64, 2**20),  # --mem=0 asks for all of it
        ({"SLURM_CPUS_PER_TASK": 4, "OMP_NUM_THREADS": "3,1"}, 3, 2**20),
    ],
)
def test_a_slurm_jobs_limits(variables, cores, megabytes, large_node, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert (machine.usable_cores(), machine.memory_limit()) == (cores, megabytes * 2**20)


@pytest.mark.parametrize(("quota", "cores"), [(0.5, 1), (2.5, 2), (100, 64)])
def test_a_containers_quota_is_rounded_down(quota, cores, large_node, monkeypatch):
    monkeypatch.setattr(machine, "_core_quota", lambda: quota)
    assert machine.usable_cores() == cores


def test_a_model_that_is_too_large_for_the_job_is_refused(large_node, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(rb.InputError, match="there is 0.1 GB"):
        rb.Reservoir(65_536, connection_probability=0.1)


# A driver for two GPUs, which picks among them as NVIDIA's does.
DRIVER = """
#include <stdio.h>
#include <stdlib.h>
static const char* visible() { return getenv("CUDA_VISIBLE_DEVICES") ? getenv("CUDA_VISIBLE_DEVICES") : "0"; }
extern "C" {
int cuInit(unsigned) { return *visible() ? 0 : 100; }
int cuDeviceGet(int* device, int) { *device = atoi(visible()); return 0; }
int cuDeviceGetName(char* name, int size, int device) { snprintf(name, size, "Card %d", device); return 0; }
static const int capability[2][2] = {{8, 6}, {9, 0}};
int cuDeviceGetAttribute(int* value, int what, int d) { *value = capability[d][what - 75]; return 0; }
}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="replaces a Linux library")
def test_code_is_built_for_the_visible_gpu(write, tmp_path):
    subprocess.run(
        ["c++", "-shared", "-fPIC", write("driver.cpp", DRIVER), "-o", tmp_path / "libcuda.so.1"], check=True
    )
    code = """if True:
        import os
        from reverie_brian.engine.build.compilers import cuda_architecture, visible_gpu
        for visible in ("0", "1,0", ""):
            os.environ["CUDA_VISIBLE_DEVICES"] = visible
            visible_gpu.cache_clear()
            print(visible_gpu() and visible_gpu().name, cuda_architecture())
    """
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "REVERIE_BRIAN_CUDA_ARCH": ""}
    out = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert out.splitlines() == ["Card 0 sm_86", "Card 1 sm_90", "None sm_75"]

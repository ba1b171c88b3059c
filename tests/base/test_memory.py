import os
import subprocess
import sys

import numpy as np
import pytest

from fastlife._base import cgroups, memory
from fastlife._base.errors import LimitError
from fastlife._cells import Box, Soup
from fastlife._jit import thread_count


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Puts this process in a cgroup with these files."""

    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n", encoding="utf-8")
        monkeypatch.setattr(cgroups, "ROOT", tmp_path)
        monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")

    return enter


def test_max_memory_is_inclusive():
    memory.require(2000, "a board", 2000)
    with pytest.raises(LimitError, match=r"a board needs 2\.50kB, but max_memory is 2\.00kB"):
        memory.require(2500, "a board", 2000)


@pytest.mark.parametrize("nbytes", [10**15, 10**400], ids=["large", "beyond floats"])
def test_a_generous_max_memory_does_not_hide_the_real_limit(nbytes):
    with pytest.raises(LimitError, match="of memory is available"):
        memory.require(nbytes, "a board", nbytes)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/step/memory.max": "max",
                "job/memory.max": "5000",
                "job/memory.current": "3000",
                "job/memory.stat": "anon 2500\nactive_file 400\ninactive_file 100",
            },
        ),
        (
            "5:cpu:/\n4:memory:/outside/the/container",
            {
                "memory/memory.limit_in_bytes": "4000",
                "memory/memory.usage_in_bytes": "4000",
                "memory/memory.stat": "active_file 7\ntotal_active_file 2500",
            },
        ),
    ],
)
def test_container_limits_count(container, membership, files):
    container(membership, files)
    assert memory.available() == 2500


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_the_address_space_limit_counts():
    script = (
        "import psutil, resource; from fastlife._base import memory;"
        "limit = psutil.Process().memory_info().vms + 10**8;"
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit)); print(memory.available())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", script])) <= 10**8


@pytest.mark.parametrize("shape", [(3, 5), (2, 1000, 1000)])
def test_zeros_are_aligned_and_writable(shape):
    array = memory.zeros(shape, np.uint64)
    assert (array.shape, array.dtype, array.ctypes.data % 4096) == (shape, np.uint64, 0)
    assert array.flags.writeable
    assert not array.any()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_share_zeros():
    array = memory.zeros(memory.MAP_FROM, np.uint8)
    if (child := os.fork()) == 0:
        array[0] = 1
        os._exit(0)
    os.waitpid(child, 0)
    assert array[0] == 0


def test_a_refused_mapping_is_a_limit_error():
    with pytest.raises(LimitError, match="refused"):
        memory.zeros(1 << 70, np.uint8)


def test_the_scratch_rows_of_a_wide_soup_are_counted(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 200 << 20)
    with pytest.raises(LimitError, match="so wide a soup"):
        Soup((1, 10**9)).read(Box(0, 0, 1, 10**9))


def test_an_array_is_taken_from_the_budget_for_as_long_as_it_lives():
    most = 10**7 + memory.LEEWAY
    with memory.limited(10**7), memory.limited(10**9):
        view = memory.zeros(most // 2, np.uint8)[:1]
        with pytest.raises(LimitError, match=r"beside the 9\.19MB in use, but max_memory is 10\.0MB"):
            memory.require(10**7, "a copy")
        del view
        memory.require(most, "a copy")
    memory.require(2 * most, "a copy")


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, 2),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_the_default_threads_keep_to_the_containers_quota(container, monkeypatch, membership, files, cores):
    container(membership, files)
    monkeypatch.setattr(cgroups, "processor_quota", cgroups.processor_quota.__wrapped__)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 16)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert (thread_count(None), thread_count(5)) == (cores, 5)

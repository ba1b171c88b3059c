import shutil

import numba
import pytest

from fastlife._jit import kernel, store
from tests.processes import ROOT, finish, start

KERNELS = """
from fastlife._jit import kernel, parallel, prange
from fastlife._constant import VALUE

@kernel
def value():
    return VALUE

@parallel
def fill(workers, cells):
    for worker in prange(workers):
        cells[worker] = value()
"""
USE = """
import numpy as np, numba.core.event
from fastlife._trial import fill
cells = np.zeros(2, np.int64)
with numba.core.event.install_recorder("numba:compile") as compiles:
    fill(1, cells)
    assert cells[0] and not cells[1]
    fill(2, cells)
print(*cells, "compiled" if compiles.buffer else "loaded")
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_racing_processes_share_code_until_a_source_that_it_imports_changes(tmp_path, cache):
    package = tmp_path / "fastlife"
    shutil.copytree(ROOT / "fastlife", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").write_text("")
    (package / "_trial.py").write_text(KERNELS)
    (package / "_constant.py").write_text("VALUE = 1")
    for racer in [start(USE, tmp_path) for _ in range(2)]:
        assert finish(racer)[:2] == ["1", "1"]
    assert finish(start(USE, tmp_path)) == ["1", "1", "loaded"]
    entries = set(cache.iterdir())
    (package / "_version.py").write_text("")
    assert finish(start(USE, tmp_path)) == ["1", "1", "loaded"]

    (package / "_constant.py").write_text("VALUE = 22")
    assert finish(start(USE, tmp_path)) == ["22", "22", "compiled"]
    assert set(cache.iterdir()) == entries


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"!"],
    ids=["emptied", "cut", "changed"],
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(damage, cache):
    store.write("module", "key", b"machine code")
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert store.read("module", "key") is None
    store.write("module", "key", b"machine code")
    assert store.read("module", "key") == b"machine code"


def test_a_kernel_runs_where_nothing_can_be_written(cache):
    cache.write_text("a file, so that even root cannot make the folder")
    assert kernel(lambda number: number + 1)(1) == 2
    assert list(cache.parent.iterdir()) == [cache]


def test_a_failed_write_leaves_no_file(cache, monkeypatch):
    def refuse(*_):
        raise OSError("no space left")

    monkeypatch.setattr(store.os, "replace", refuse)
    store.write("module", "key", b"machine code")
    assert not list(cache.iterdir())


def test_the_folder_is_fastlifes_own_then_numbas_then_the_users(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert store.folder() == cache
    monkeypatch.delenv("FASTLIFE_CACHE_DIR")
    assert store.folder() == tmp_path / "fastlife"
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert "fastlife" in store.folder().parts
    assert not store.folder().is_relative_to(tmp_path)

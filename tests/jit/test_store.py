import compileall
import os
import shutil
from types import SimpleNamespace

import numba
import pytest

from fastlife._jit import kernel, store
from fastlife._jit.internals import _FunctionCache
from fastlife._kernels import edges
from tests.processes import ROOT, finish, start
from tests.project.test_layers import ORDER

MODULE = "fastlife._kernels.edges"
KERNELS = """
from fastlife._jit import kernel
from fastlife._kernels.calls import parallel
from fastlife._constant import VALUE

@kernel
def value():
    return VALUE

@parallel
def fill(worker, workers, cells):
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


@pytest.fixture
def package(tmp_path):
    """A copy of the package with a kernel and the constant that it returns."""
    package = tmp_path / "fastlife"
    shutil.copytree(ROOT / "fastlife", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").write_text("", encoding="utf-8")
    (package / "_trial.py").write_text(KERNELS, encoding="utf-8")
    (package / "_constant.py").write_text("VALUE = 1", encoding="utf-8")
    return package


@pytest.mark.slow
def test_a_program_without_source_files_keeps_code_until_it_is_upgraded(tmp_path, package, cache):
    def freeze():
        compileall.compile_dir(package, legacy=True, quiet=1)
        for source in list(package.rglob("*.py")):
            source.unlink()

    freeze()
    assert finish(start(USE, tmp_path)) == ["1", "1", "compiled"]
    assert finish(start(USE, tmp_path)) == ["1", "1", "loaded"]
    (package / "_constant.py").write_text("VALUE = 22", encoding="utf-8")
    freeze()
    assert finish(start(USE, tmp_path)) == ["22", "22", "compiled"]


@pytest.mark.slow
def test_a_zipped_program_keeps_code_until_it_is_upgraded(tmp_path, package, cache):
    def run():
        archive = shutil.make_archive(tmp_path / "program", "zip", tmp_path, "fastlife")
        return finish(start(USE, cache, PYTHONPATH=archive))

    cache.mkdir(0o700)
    assert (run(), run()) == (["1", "1", "compiled"], ["1", "1", "loaded"])
    (package / "_constant.py").write_text("VALUE = 22", encoding="utf-8")
    assert run() == ["22", "22", "compiled"]


@pytest.mark.parametrize("module", ["nowhere", "fastlife._cli.viewer"])
def test_code_that_the_stamp_does_not_cover_is_not_kept(cache, module):
    store.write(module, "key", b"machine code")
    assert store.read(module, "key") is None
    assert not cache.exists()


def test_the_stamp_leaves_out_only_layers_that_compiled_code_cannot_import():
    layers = [layer for layer in ORDER if not layer.startswith("__")]
    assert set(store._UNCOMPILED) == set(layers[: len(store._UNCOMPILED)])


@pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
@pytest.mark.parametrize("mode", [0o777, 0o1777, 0o702, 0o770, None], ids=str)
def test_a_folder_that_another_user_owns_or_can_write_to_is_not_used(cache, monkeypatch, mode):
    store.write(MODULE, "key", b"machine code")
    assert store.read(MODULE, "key") == b"machine code"
    if mode:
        cache.chmod(mode)
        monkeypatch.setattr("grp.getgrgid", lambda _: SimpleNamespace(gr_name="all staff", gr_mem=[]))
    else:
        monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    store.write(MODULE, "other key", b"machine code")
    assert (store.read(MODULE, "key"), store.can_write(), len(os.listdir(cache))) == (None, False, 1)


@pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
@pytest.mark.parametrize(
    ("group", "members", "is_private"), [(1000, [], True), (1000, ["other"], False), (0, [], False)]
)
def test_a_users_own_group_may_write_to_the_folder(monkeypatch, group, members, is_private):
    monkeypatch.setattr("grp.getgrgid", lambda _: SimpleNamespace(gr_name="user", gr_mem=members))
    monkeypatch.setattr("pwd.getpwuid", lambda _: SimpleNamespace(pw_name="user"))
    assert store._is_private(SimpleNamespace(st_uid=os.geteuid(), st_gid=group, st_mode=0o775)) == is_private


@pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
def test_a_new_folder_is_private_whatever_the_umask(cache):
    umask = os.umask(0)
    try:
        assert store.can_write()
    finally:
        os.umask(umask)
    assert cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("setting", "is_in_key"),
    [
        *((name, True) for name in ("DEBUG_JIT", "DEBUG_NRT", "BOUNDSCHECK", "SLP_VECTORIZE", "OPT")),
        *((name, False) for name in ("NUMBA_NUM_THREADS", "NUMBA_DEFAULT_NUM_THREADS", "THREADING_LAYER")),
    ],
)
def test_settings_that_change_the_code_are_in_the_key(monkeypatch, setting, is_in_key):
    entries = _FunctionCache(MODULE, "fold")
    key = entries._key(())
    monkeypatch.setattr(numba.config, setting, 12345)
    assert (entries._key(()) != key) == is_in_key


@pytest.mark.skipif(os.name != "posix", reason="needs a password database")
def test_a_user_with_no_home_folder_compiles_every_time(tmp_path, monkeypatch):
    def unknown(user):
        raise KeyError(user)

    for name in ("FASTLIFE_CACHE_DIR", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("pwd.getpwuid", unknown)
    monkeypatch.chdir(tmp_path)
    assert kernel(edges.fold.py_func)(-1, 5, edges.WRAP) == 4
    assert store.folder() is None
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_racing_processes_share_code_until_a_source_that_it_can_import_changes(tmp_path, package, cache):
    for racer in [start(USE, tmp_path) for _ in range(2)]:
        assert finish(racer)[:2] == ["1", "1"]
    assert finish(start(USE, tmp_path)) == ["1", "1", "loaded"]
    entries = set(cache.iterdir())
    (package / "_cli" / "viewer.py").write_text("", encoding="utf-8")
    assert finish(start(USE, tmp_path)) == ["1", "1", "loaded"]

    (package / "_constant.py").write_text("VALUE = 22", encoding="utf-8")
    assert finish(start(USE, tmp_path)) == ["22", "22", "compiled"]
    assert set(cache.iterdir()) == entries


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:-1] + b"!"],
    ids=["emptied", "cut", "changed"],
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(damage, cache):
    store.write(MODULE, "key", b"machine code")
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert store.read(MODULE, "key") is None
    store.write(MODULE, "key", b"machine code")
    assert store.read(MODULE, "key") == b"machine code"


def test_a_kernel_runs_where_nothing_can_be_written(cache):
    cache.write_text("a file, so that even root cannot make the folder", encoding="utf-8")
    assert kernel(edges.fold.py_func)(-1, 5, edges.WRAP) == 4
    assert list(cache.parent.iterdir()) == [cache]


def test_a_failed_write_leaves_no_file(cache, monkeypatch):
    def refuse(*_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "replace", refuse)
    store.write(MODULE, "key", b"machine code")
    assert not list(cache.iterdir())


def test_the_folder_is_fastlifes_own_then_numbas_then_the_users(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert store.folder() == cache
    monkeypatch.delenv("FASTLIFE_CACHE_DIR")
    assert store.folder() == tmp_path / "fastlife"
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert "fastlife" in store.folder().parts
    assert not store.folder().is_relative_to(tmp_path)

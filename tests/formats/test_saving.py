import contextlib
import errno
import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from fastlife._base.errors import FastlifeError, FastlifeWarning, LimitError, PatternError
from fastlife._formats import EXTENSIONS, atomic_write, check_writable, load, loads, save
from fastlife._rules import Rule
from tests import strategies
from tests.formats.arrays.test_array_formats import SAME_BOARD
from tests.formats.helpers import GLIDER, array, everything, save_quietly, snapshot_of
from tests.formats.test_detect import SAMPLES

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")

metadata = st.fixed_dictionaries(
    {},
    optional={
        "name": st.text(),
        "author": st.text(" a\n"),
        "comments": st.lists(st.text()) | st.text(),
        "seed": st.integers(0, 2**64 - 1),
        "density": st.floats(0, 1),
    },
)


@st.composite
def snapshots(draw, rules=strategies.rules()):  # noqa: B008
    rule = draw(rules)
    board = draw(strategies.boards(rule.states, max_rows=40, max_columns=140))
    boundary = draw(st.just("expand") | strategies.boundaries() | strategies.surfaces(board.shape))
    at = draw(st.tuples(*[st.integers(-99, 99) | st.integers(-(2**61), 2**61)] * 2))
    generation = draw(st.integers(0, 3) | st.sampled_from([2**70, 2**20000]))
    return snapshot_of(board, rule, boundary, generation, draw(metadata), at)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.mark.filterwarnings("ignore:.*(under a B0 rule|Golly)")
@pytest.mark.parametrize("extension", [".rle", ".rle.gz", ".mc", ".mc.gz", ".npz"])
@given(snapshot=snapshots())
def test_full_formats_keep_everything(folder, extension, snapshot):
    save(snapshot, folder / f"a{extension}")
    assert everything(load(folder / f"a{extension}")) == everything(snapshot)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*under a B0 rule")
@pytest.mark.parametrize("extension", [".cells", ".lif", ".npy"])
@given(snapshot=snapshots(strategies.totalistic_rules()))
def test_other_formats_keep_the_cells(folder, extension, snapshot):
    path = save_quietly(snapshot, folder / f"a{extension}")
    shape = getattr(snapshot.cells, "shape", None)
    loaded = load(path, rule=snapshot.rule, boundary=snapshot.boundary.public, shape=shape)
    assert np.array_equal(array(loaded), array(snapshot))


@pytest.mark.slow
@settings(max_examples=400)
@given(st.data())
def test_only_our_errors_come_out_of_a_damaged_file(data):
    sample = data.draw(st.sampled_from([*SAMPLES.values(), *SAME_BOARD.values()]))
    damaged = bytearray(sample if isinstance(sample, bytes) else sample.encode())
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(damaged)))
        patch = data.draw(st.binary(max_size=3) | st.text("019 \n#!$-,[]", max_size=3).map(str.encode))
        damaged[start : start + data.draw(st.integers(0, 3))] = patch
    with contextlib.suppress(FastlifeError), warnings.catch_warnings(action="ignore"):
        snapshot = loads(bytes(damaged))
        assert snapshot.cells.layers == snapshot.rule._transition.layers


@pytest.mark.parametrize(
    ("extension", "dropped"),
    [
        (".cells", "position, seed"),
        (".lif", "name, seed"),
        (".npy", "rule, edges, position, generation, name, seed"),
    ],
)
def test_a_format_says_what_it_drops(tmp_path, extension, dropped):
    snapshot = snapshot_of(GLIDER, "HighLife", "expand", 4, {"name": "G", "seed": 1}, at=(1, 1))
    with pytest.warns(FastlifeWarning, match=f"does not keep the {dropped};"):
        save(snapshot, tmp_path / f"a{extension}")


def test_no_warning_when_nothing_is_dropped(tmp_path):
    save(
        snapshot_of(GLIDER, None, "expand", metadata={"name": "G", "comments": ["Hi"]}), tmp_path / "a.CELLS"
    )
    assert (tmp_path / "a.CELLS").read_text(encoding="utf-8") == "!Name: G\n!Hi\n.O.\n..O\nOOO\n"
    save(snapshot_of([[0, 1]], None, "expand", at=(-2, 5)), tmp_path / "a.lif")
    assert (tmp_path / "a.lif").read_text(encoding="utf-8") == "#Life 1.06\n6 -2\n"
    save(snapshot_of(GLIDER), tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy").tolist() == GLIDER


@pytest.mark.parametrize(
    ("name", "snapshot", "error", "message"),
    [
        ("a.txt", snapshot_of(GLIDER), PatternError, "extension must be one of"),
        ("a.cells", snapshot_of(GLIDER, "/2/3"), PatternError, "holds two states"),
        ("a.npz", snapshot_of(GLIDER, metadata={"key": object()}), PatternError, "JSON"),
        ("a.npy", loads("o9999999$9999999bo!"), LimitError, "too large for a format"),
        ("a.rle", loads("o!", shape=(1, 3 * 10**9)), LimitError, "sides of at most"),
    ],
)
def test_a_refused_save_leaves_the_previous_file(tmp_path, name, snapshot, error, message):
    (tmp_path / name).write_text("previous", encoding="utf-8")
    with pytest.raises(error, match=f"{name}: .*{message}"):
        save_quietly(snapshot, tmp_path / name)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["previous"]


def test_check_writable_finds_faults_and_changes_nothing(tmp_path):
    check_writable(tmp_path / "a.npz")
    assert not os.listdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"a\.npz'"):
        check_writable(tmp_path / "missing" / "a.npz")
    (tmp_path / "folder.rle").mkdir()
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path / "folder.rle")
    with pytest.raises(PatternError, match="extension"):
        check_writable(tmp_path / "a.xyz")
    with pytest.raises(PatternError, match="two states"):
        check_writable(tmp_path / "a.lif", Rule("/2/3"))


@posix_only
def test_links_modes_and_pipes_survive(tmp_path):
    real, link, pipe = tmp_path / ("a" * 250), tmp_path / "link", tmp_path / "pipe"
    real.touch(0o600)
    link.symlink_to(real)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    for path in (link, pipe):
        with atomic_write(path) as file:
            file.write(b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"new", 0o600)
    assert (pipe.is_fifo(), os.read(reader, 9)) == (True, b"new")
    os.close(reader)


@posix_only
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_full_disk_leaves_the_previous_file(tmp_path, extension):
    import resource

    path = save_quietly(snapshot_of(GLIDER), tmp_path / f"a{extension}")
    previous, large = path.read_bytes(), snapshot_of(strategies.random_board((300, 300)))
    save_quietly(large, tmp_path / "warm.rle").unlink()  # Nothing else may be written under the limit.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(OSError, match=path.name) as caught:
            save_quietly(large, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [previous]


KILLED_WHILE_SAVING = """
import os, signal, sys
from fastlife._cells import Cells
from fastlife._rules.model.boundary import DEAD
from fastlife._cells import Bitmap, Snapshot
from fastlife._formats import save
from fastlife._rules import LIFE

class Doomed(Cells):
    shape, layers = (10000, 10000), 1
    def read(self, box):
        if box.top > 5000:
            os.kill(os.getpid(), signal.SIGKILL)
        return Bitmap.empty(box.shape)

save(Snapshot(Doomed(), LIFE, DEAD), sys.argv[1])
"""


@posix_only
def test_a_kill_leaves_the_previous_file(tmp_path):
    path = save_quietly(snapshot_of(GLIDER), tmp_path / "a.npz")
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, path]).returncode == -signal.SIGKILL
    assert array(load(path)).tolist() == GLIDER


@posix_only
def test_a_new_file_has_the_usual_mode_and_a_failed_write_leaves_nothing(tmp_path):
    path = tmp_path / "a"
    path.touch()
    usual = path.stat().st_mode
    path.unlink()
    with atomic_write(path) as file:
        file.write(b"new")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as file:
        file.write(b"half") / 0
    assert [(each.read_bytes(), each.stat().st_mode) for each in tmp_path.iterdir()] == [(b"new", usual)]


@pytest.mark.parametrize("extension", [".rle", ".cells"])
@pytest.mark.parametrize("metadata", [{}, {"author": "O. X."}, {"comments": ["`a` [code]", "..."]}])
def test_notes_that_look_like_cells_or_markup_come_back(tmp_path, extension, metadata):
    snapshot = snapshot_of(GLIDER, boundary="expand", metadata=metadata)
    assert everything(load(save_quietly(snapshot, tmp_path / f"a{extension}"))) == everything(snapshot)


@pytest.mark.parametrize(("name", "advice"), [("a.PNG", "to_image"), ("a.gif", "animate")])
def test_saving_as_a_picture_points_to_the_method_that_draws(tmp_path, name, advice):
    with pytest.raises(PatternError, match=advice):
        save(snapshot_of(GLIDER), tmp_path / name)


def test_a_generation_of_thousands_of_digits_can_be_shown():
    grid = fl.loads(f"#CXRLE Gen={'9' * 5000}\n2o$2o!", backend="reference")
    assert "9" * 5000 in repr(grid)
    assert "9" * 5000 in str(fl.VerificationError(grid.generation, (0, 0)))
    assert "999,999" in grid._repr_html_()
    assert "999,999" in grid.animate(1)._repr_html_()

import gzip
import io
import json
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest

from fastlife._base.errors import FastlifeError, PatternError
from fastlife._cells import Box, Snapshot, Soup
from fastlife._formats import load, loads, save
from fastlife._rules import Rule
from fastlife._rules.model.boundary import DEAD
from fastlife._version import __version__
from tests.formats.helpers import GLIDER, array, corner, everything, save_quietly, snapshot_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
STRIPES = np.arange(5 * 70).reshape(5, 70)
# What the committed files hold. They were written by the first release, and are never written again.
VERSION_1 = {
    "board": snapshot_of(STRIPES % 3 == 0, "HighLife", ("wrap", "reflect"), 12, {"seed": 7, "density": 0.25}),
    "plane": snapshot_of(GLIDER, "Life", "expand", 10**25, {"name": "Glider é"}, at=(-1, 2**40 - 1)),
    "states": snapshot_of(STRIPES % 5, "345/2/5", "K70*,5", 3),
}


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_files_still_load(name):
    assert everything(load(FIXTURES / f"version-1-{name}.npz")) == everything(VERSION_1[name])


def test_numpy_alone_reads_a_checkpoint(tmp_path):
    with np.load(save_quietly(VERSION_1["states"], tmp_path / "a.npz"), allow_pickle=False) as file:
        record, cells, checksums = json.loads(str(file["record"])), file["cells"], file["checksums"]
    assert record.pop("band_rows") >= 5
    assert record == {
        "format": "fastlife",
        "version": 3,
        "fastlife": __version__,
        "rule": "345/2/5",
        "neighborhood": "moore",
        "radius": 1,
        "states": 5,
        "boundary": "K70*,5",
        "shape": [5, 70],
        "generation": "3",
        "metadata": {},
    }
    bits = np.unpackbits(cells, axis=-1, count=70, bitorder="little")
    assert np.array_equal(bits[:, 0] + 2 * bits[:, 1] + 4 * bits[:, 2], STRIPES % 5)
    assert checksums.tolist() == [zlib.crc32(cells)]


def repacked(name, record=(), write=np.savez, **arrays):
    with np.load(FIXTURES / f"version-1-{name}.npz") as file:
        arrays = {**file, **arrays, "record": json.dumps(json.loads(str(file["record"])) | dict(record))}
    result = io.BytesIO()
    write(result, **arrays)
    return result.getvalue()


def test_loading_leaves_the_warning_filters_alone(monkeypatch):
    """They belong to the whole process, so threads that swapped them could leave them wrong."""
    with monkeypatch.context() as patch:
        patch.delattr(warnings, "catch_warnings")
        assert load(FIXTURES / "version-1-board.npz").generation == 12


def test_a_checkpoint_may_be_compressed_afterwards():
    for data in (repacked("board", write=np.savez_compressed), gzip.compress(repacked("board"))):
        assert everything(loads(data)) == everything(VERSION_1["board"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (repacked("board", {"version": 4, "fastlife": "9.0", "rule": 0}), "version 4, from fastlife '9.0'"),
        (repacked("board", {"format": "other"}), "not a fastlife checkpoint"),
        (repacked("board", {"shape": [10**9, 10**9], "band_rows": 10**9}), "contradicts"),
        (repacked("board", {"shape": None}), "damaged"),
        (repacked("states", {"rule": "345/2/5", "boundary": "K70*,6"}), "contradicts"),
        (repacked("plane", {"rule": "/2/3"}), "contradicts"),
        (repacked("plane", tile_keys=np.zeros((3, 2), np.int64)), "out of order"),
        (repacked("plane", tiles=np.array([None])), "pickled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_record_is_refused(data, message):
    with pytest.raises(PatternError, match=message):
        loads(data)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["board", "plane"])
def test_no_damaged_byte_changes_what_is_loaded(name):
    whole = (FIXTURES / f"version-1-{name}.npz").read_bytes()
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << position % 8
        for data in (damaged, whole[:position]) if position % 16 == 0 else (damaged,):
            try:
                found = everything(loads(data))
            except FastlifeError:
                continue
            assert found == everything(VERSION_1[name])


def test_bands_are_read_and_checked_only_when_asked_for(tmp_path):
    soup, path = Soup((3000, 10000), 0.5, 1), tmp_path / "a.npz"
    save(Snapshot(soup, Rule("/2/3"), DEAD), path)
    with open(path, "r+b") as file:
        file.seek(-10000, io.SEEK_END)
        file.write(bytes(8))
    board = load(path).cells
    save(snapshot_of(GLIDER), path)  # The open board does not notice.
    window = Box(400, 33, 1900, 9001)
    assert np.array_equal(board.read(window).to_states(), soup.read(window).to_states())
    with pytest.raises(PatternError, match=r"a\.npz: .* to 2999 fail their checksum"):
        board.read(Box(2999, 0, 3000, 1))


def test_arguments_override_a_checkpoint():
    board, plane = FIXTURES / "version-1-board.npz", FIXTURES / "version-1-plane.npz"
    assert np.array_equal(array(load(board, rule="/2/3", boundary="expand")), STRIPES % 3 == 0)
    assert corner(load(board, shape=(7, 80))) == (1, 5)
    assert array(load(plane, shape=(3, 3))).tolist() == GLIDER
    with pytest.raises(PatternError, match="state 4, but the rule has 3 states"):
        load(FIXTURES / "version-1-states.npz", rule="/2/3")

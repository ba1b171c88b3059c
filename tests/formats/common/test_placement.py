import numpy as np
import pytest

from fastlife._base.errors import BoardError, FastlifeWarning, PatternError
from fastlife._cells import Box
from fastlife._formats import load, loads, pattern, save
from fastlife.reference._arrays import step_board
from tests import golly
from tests.formats.helpers import GLIDER, GLIDER_RLE, array, cells_of, corner, save_quietly, snapshot_of
from tests.strategies import random_board

BODY = "\nbo$2bo$3o!\n"


def in_golly_coordinates(snapshot):
    if snapshot.boundary.unbounded:
        return cells_of(snapshot)
    return golly.cells_of(array(snapshot), *(-(side // 2) for side in snapshot.cells.shape))


@golly.needs_bgolly
@pytest.mark.parametrize(
    "text",
    [
        "x = 3, y = 3, rule = B3/S23:T10,8" + BODY,
        "x = 6, y = 4, rule = B3/S23:P9,7" + BODY,
        "x = 0, y = 3, rule = B3/S23:K10*,8" + BODY,
        "x = 11, y = 3, rule = B3/S23:T10,8" + BODY,
        "#CXRLE Pos=2,-4\nx = 3, y = 3, rule = B3/S23:T10,8" + BODY,
        "#CXRLE Pos=-70,31\nx = 3, y = 3" + BODY,
        "!Name: a gap first\n\n.O\n\n..O\n",
        "! dblife\n2.3O\n1k28h@!\nO10.O\n",
        "#Life 1.05\n#P -40 7\n.*\n\n**\n#P 3 -2\n*.*\n",
        "#Life 1.05\n#R 23/3:T10,8\n#P -1 -2\n.*\n..*\n***\n",
        "#Life 1.06\n-33 2\n5 -64\n5 -64\n",
        "[M2]\n.*$..*$***$\n$$$$$$$.......*$\n4 1 0 2 1\n5 3 0 0 3\n6 0 4 4 0\n7 5 5 0 5\n",
        "#MCell 4.20\n#RULE 23/3\n#L $3.3A$\n#L 2A\n",
        "#MCell 4.20\n#RULE 23/3\n#BOARD 9x10\n#WRAP 1\n#L 4A$4A$3A\n",
        "#MCell 4.20\n#RULE 23/3\n#BOARD 10x9\n#L $.3A$.AB\n",
    ],
)
def test_cells_land_where_golly_puts_them(tmp_path, text):
    path = tmp_path / "pattern"
    path.write_text(text, encoding="utf-8")
    algorithm = "HashLife" if text.startswith("[") else "QuickLife"
    assert in_golly_coordinates(load(path)).keys() == golly.run_file(path, 0, algorithm).keys()


@golly.needs_bgolly
@pytest.mark.parametrize("extension", [".rle", ".rle.gz", ".lif"])
@pytest.mark.parametrize("boundary", ["expand", "wrap", "reflect"])
def test_golly_opens_our_files_in_the_same_place(tmp_path, extension, boundary):
    snapshot = snapshot_of(random_board((7, 100)), None, boundary, 5, {"name": "é", "seed": 1}, at=(-3, 40))
    path = save_quietly(snapshot, tmp_path / f"out{extension}")
    assert golly.run_file(path) == in_golly_coordinates(snapshot)


@golly.needs_bgolly
def test_golly_opens_our_plaintext_and_high_states(tmp_path):
    plain = snapshot_of(GLIDER, None, "expand")
    assert golly.run_file(save_quietly(plain, tmp_path / "a.cells")) == cells_of(plain)
    states = snapshot_of(np.arange(256).reshape(4, 64), "/2/256", "expand")
    assert golly.run_file(save_quietly(states, tmp_path / "a.rle"), 0, "Generations") == cells_of(states)


@golly.needs_bgolly
@pytest.mark.parametrize("generation", [0, 1])
@pytest.mark.parametrize("rule", ["B017/S01", "B0123478/S01234678"])
def test_a_b0_torus_goes_on_in_golly_as_it_does_here(tmp_path, rule, generation):
    board = random_board((8, 10))
    snapshot = snapshot_of(board, rule, "wrap", generation)
    save(snapshot, tmp_path / "before.rle")
    assert np.array_equal(array(load(tmp_path / "before.rle")), board)
    transition = snapshot.rule._transition
    stored = step_board(board, transition, snapshot.boundary) ^ transition.background(generation + 1)
    assert golly.run_file(tmp_path / "before.rle", 1) == golly.cells_of(stored, -4, -5)


def test_b0_with_dead_edges_is_not_gollys_plane(tmp_path):
    with pytest.warns(FastlifeWarning, match="under a B0 rule"):
        save(snapshot_of(GLIDER, "B0/S8"), tmp_path / "a.rle")
    with pytest.warns(FastlifeWarning, match="under a B0 rule"):
        assert array(load(tmp_path / "a.rle")).tolist() == GLIDER


@pytest.mark.parametrize(
    ("text", "arguments", "boundary", "shape", "place"),
    [
        (GLIDER_RLE, {}, "expand", None, (0, 0)),
        (GLIDER_RLE, {"shape": (8, 10)}, "dead", (8, 10), (3, 4)),
        (GLIDER_RLE, {"shape": (3, 3), "boundary": "mirror"}, "mirror", (3, 3), (0, 0)),
        (GLIDER_RLE, {"rule": "B3/S23:T10,8"}, "wrap", (8, 10), (3, 4)),
        (GLIDER_RLE, {"boundary": "K10*,8"}, "K10*,8", (8, 10), (3, 4)),
        (BODY, {"shape": (8, 10)}, "dead", (8, 10), (3, 4)),
        ("x = 1, y = 1" + BODY, {"shape": (3, 3)}, "dead", (3, 3), (0, 0)),
        ("#CXRLE Pos=1,1" + BODY, {"shape": (8, 10)}, "dead", (8, 10), (5, 6)),
        ("#CXRLE Pos=900,900" + BODY, {"shape": (8, 10)}, "dead", (8, 10), (3, 4)),
        ("x = 3, y = 3, rule = Life:T4,4" + BODY, {"shape": (8, 10)}, "wrap", (8, 10), (3, 4)),
        ("x = 3, y = 3, rule = Life:T10,8" + BODY, {"boundary": "reflect"}, "reflect", (8, 10), (3, 4)),
        ("x = 3, y = 3, rule = Life:T10,8" + BODY, {"boundary": "expand"}, "expand", None, (-1, -1)),
        ("x = 3, y = 3, rule = Life:T0,8" + BODY, {"boundary": "expand"}, "expand", None, (0, 0)),
        ("0 0\n0 1", {"boundary": "wrap"}, "wrap", (2, 2), (1, 1)),
        ("0 0\n0 1", {"boundary": "expand"}, "expand", None, (1, 1)),
        ("0 0\n0 1", {"shape": (8, 10)}, "dead", (8, 10), (4, 5)),
    ],
)
def test_arguments_override_the_file(text, arguments, boundary, shape, place):
    snapshot = loads(text, **arguments)
    assert snapshot.boundary.public == boundary
    assert getattr(snapshot.cells, "shape", None) == shape
    assert corner(snapshot) == place


@pytest.mark.parametrize(
    ("text", "arguments", "error", "message"),
    [
        (GLIDER_RLE, {"boundary": "wrap"}, BoardError, "wrap edges need a board size"),
        (GLIDER_RLE, {"boundary": "expand", "shape": (8, 8)}, BoardError, "the plane has no shape"),
        (GLIDER_RLE, {"shape": (8, 2)}, PatternError, "3 wide and 3 high, so it does not fit"),
        ("1 1 1", {"shape": (8, 2)}, PatternError, "does not fit"),
        ("x = 9, y = 1, rule = Life:T4,4\n9o!", {}, PatternError, "line 1: the pattern is 9 wide"),
        ("#CXRLE Pos=2,2\nx = 3, y = 3, rule = Life:P8,8" + BODY, {}, PatternError, "line 2: .* outside"),
    ],
)
def test_nothing_is_clipped_or_guessed(text, arguments, error, message):
    with pytest.raises(error, match=message):
        loads(text, **arguments)


def test_a_small_pattern_on_a_huge_board_takes_no_memory():
    middle = 10**9
    board = pattern("glider", shape=(2 * middle, 2 * middle)).cells
    assert board.read(Box(middle - 1, middle - 1, middle + 2, middle + 2)).to_states().tolist() == GLIDER

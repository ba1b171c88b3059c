"""Boards as course work and puzzles give them, and the option to swap their live and dead cells."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlife as fl
from fastlife._formats.common import run_decoder
from tests import strategies
from tests.formats.arrays.test_array_formats import BOARD, SAME_BOARD, image
from tests.formats.helpers import GLIDER, GLIDER_RLE


@given(
    board=strategies.boards(2, max_rows=6, max_columns=9),
    symbols=st.sampled_from([".#", "-X", "_#", "·*", "░█", "01", ".@"]),
    size=st.sampled_from(["{0} {1}", "{0}\n{1}", "Day 1\n{0}x{1}"]),
)
def test_any_board_in_any_symbols_comes_back(board, symbols, size):
    board = np.pad(board, 1)
    board[0, 0] = 1
    rows = "\n".join("".join(symbols[cell] for cell in row) for row in board)
    assert np.array_equal(fl.loads(size.format(*board.shape) + "\n" + rows).to_numpy(), board)
    assert np.array_equal(fl.loads(rows, boundary="wrap").to_numpy(), board)
    assert np.array_equal(fl.loads(rows, boundary="wrap", invert=True).to_numpy(), 1 - board)


def test_a_picture_with_dead_edges_is_a_board_of_its_own_size():
    grid = fl.loads(".#...#\n..#..#\n###..#\n......\n#...##\n#...##", boundary="dead")
    assert (grid.shape, grid.step(4).population) == ((6, 6), 8)


@pytest.mark.parametrize(
    "text", [",X,\n,,X\nX,X,X", "Hello\n-----\nworld", "It is `here`.\n\nAnd more words"]
)
def test_other_text_in_two_symbols_is_no_picture(text):
    with pytest.raises(fl.PatternError):
        fl.loads(text)


def test_coordinates_are_exact_and_on_the_plane():
    grid = fl.loads(f"X;Y\n{2**60 + 1};-3")
    assert (grid.shape, grid.coordinates().tolist()) == (None, [[-3, 2**60 + 1]])


@pytest.mark.parametrize("kind", ["pandas", "json", "npy", "png L", "size and blanks"])
def test_invert_swaps_live_and_dead(kind):
    assert np.array_equal(fl.loads(SAME_BOARD[kind], invert=True).to_numpy(), 1 - BOARD)


@pytest.mark.parametrize(("text", "rule"), [(GLIDER_RLE, None), ("x,y\n1,2", None), ("0 2\n1 0", "/2/3")])
def test_invert_needs_a_rectangle_of_two_states(text, rule):
    with pytest.raises(fl.PatternError, match="invert"):
        fl.loads(text, rule=rule, invert=True)


def test_a_nearly_black_image_points_to_invert():
    data = image(np.pad(GLIDER, 6).astype(np.uint8) * 255)
    with pytest.raises(fl.PatternError, match=r"most of the image is dark.*invert"):
        fl.loads(data)
    assert fl.loads(data, invert=False).population == 220
    assert fl.loads(data, invert=True).population == 5


@pytest.mark.parametrize("size", [None, 24])
def test_a_magnified_image_is_refused(tmp_path, size):
    fl.pattern("glider").to_image(size=size).convert("1", dither=0).save(tmp_path / "a.png")
    with pytest.raises(fl.PatternError, match="magnified"):
        fl.load(tmp_path / "a.png")


@given(
    gaps=st.lists(st.sampled_from([0, 1, 33, 34, 35, 200]), max_size=4), chunk=st.sampled_from([7, 50, 999])
)
def test_rows_keep_their_places_across_gaps_and_chunks(gaps, chunk):
    picture = "\n\n!\nO\n" + "".join("\n" * gap + "! a remark\n.O\n" for gap in gaps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlife._formats.common.text.CHUNK_LENGTH", chunk)
        rows = fl.loads(picture).coordinates()[:, 0].tolist()
        with pytest.raises(fl.PatternError, match=f"line {len(picture.splitlines()) + 1}: "):
            fl.loads(picture + "?%")
    assert rows == [0, *np.cumsum(np.add(gaps, 1))]


@pytest.mark.parametrize("row", ["\n", "..\n"])
def test_empty_rows_are_not_decoded_one_by_one(monkeypatch, row):
    feed, calls = run_decoder.RunDecoder.feed, []
    monkeypatch.setattr(run_decoder.RunDecoder, "feed", lambda *given: calls.append(feed(*given)))
    assert fl.loads("!\n.O\n" + row * 10_000 + "O").bbox == (0, 0, 10_002, 2)
    assert len(calls) < 5


@pytest.mark.parametrize(
    ("start", "comment"),
    [("!\nO\n", "!ab\n"), ("#Life 1.06\n0 0\n", "#D a\n"), ("", "#C a\n"), ("0,1\n", "# a\n")],
)
def test_the_limit_on_comments_holds_anywhere_in_a_file(start, comment):
    with pytest.raises(fl.LimitError, match="comments may have at most"):
        fl.loads(gzip.compress((start + comment * 2_200_000).encode(), 1))

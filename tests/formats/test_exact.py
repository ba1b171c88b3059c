"""A file with one sensible reading loads exactly, and any other is refused."""

import io
import json
import random
import re
import zipfile

import numpy as np
import pytest
from PIL import ImageFile

import fastlife as fl
from tests.formats.arrays.test_array_formats import BOARD, image
from tests.formats.helpers import GLIDER, GLIDER_RLE

TITLES = ["My board", "Generation 3", "Day 1", "Seed 0 of 1", "Saved 2024-01-05", "Results, first try"]
ROWS = "0,1,0\n0,0,1\n1,1,1\n"


def as_table(board, pick):
    separator = pick.choice([",", ";", "\t", " ", "  ", "|", ", "])
    has_fields = separator.strip(" ") != ""
    symbols = pick.choice(["01", "01", ["0.0", "1.0"], ["FALSE", "TRUE"], ['"0"', '"1"']])
    rows = [[symbols[cell] for cell in row] for row in board]
    names = pick.choice([None, None, "{}", '"V{}"', "column_{}"])
    header = [names.format(index) for index in range(board.shape[1])] if names else []
    if names and (label := pick.choice([None, "{}", '"{}"', "r{}"])):
        first = pick.randrange(2)
        rows = [[label.format(index), *row] for index, row in enumerate(rows, first)]
        header = [""] * has_fields + header
    left, right = ([""] * pick.randrange(3) * has_fields for _ in range(2))
    return [separator.join(left + row + right) for row in [header] * bool(names) + rows]


def as_picture(board, pick):
    symbols, gap = pick.choice([".O", ".*", "-X", "_#", "░█", "01", "AB", "+o"]), pick.choice(["", "", " "])
    return [gap.join(symbols[cell] for cell in row) for row in board]


def as_list(board, pick):
    rows = board.tolist()
    forms = str(board), repr(board), f"board = {rows}", json.dumps({"cells": rows}, indent=1)
    return pick.choice(forms).splitlines()


def as_rle(board, pick):
    body = "$".join("".join("bo"[cell] for cell in row) for row in board)
    return [f"x = {board.shape[1]}, y = {board.shape[0]}", body + "!"]


def as_coordinates(board, pick):
    return ["row,col", *(f"{row},{column}" for row, column in np.argwhere(board))]


@pytest.mark.parametrize("form", [as_table, as_picture, as_list, as_rle, as_coordinates])
def test_a_random_board_loads_as_itself_or_is_refused(form):
    pick, loaded, tries = random.Random(1), 0, 400
    for _ in range(tries):
        height, width, density = pick.randint(2, 6), pick.randint(1, 6), pick.random()
        board = np.array([[pick.random() < density for _ in range(width)] for _ in range(height)], int)
        # Both states appear. In a text with one symbol, blanks and empty cells are dead by definition.
        board.flat[pick.sample(range(board.size), 2)] = 0, 1
        lines = form(board, pick)
        margin = pick.choice(["", "", "  ", "> "])
        above, below = (pick.sample(TITLES, pick.randrange(2)) for _ in range(2))
        gap = [""] * pick.randrange(2)
        text = "\n".join(margin + line for line in above + gap + lines + gap + below)
        try:
            grid = fl.loads(text, backend="reference")
        except fl.PatternError:
            continue
        loaded += 1
        assert grid.coordinates().tolist() == np.argwhere(board).tolist(), text
        assert grid.shape in (None, board.shape), text
    assert loaded > tries // 2


@pytest.mark.parametrize(
    "text",
    [
        "!\n.O\n..O\nOOO\nThe end",
        "My ship\n-X-\n--X\nXXX",
        "# a\n#C\n.#.\n..#\n###\nThe end",
        " 1\n  1\n111",
        "Generation 3\n0 1 0\n0 0 1\n1 1 1\nThat is all",
        ROWS + "Population: 5,,",
        '"V1" "V2" "V3"\n"1" 0 1 0\n"2" 0 0 1\n"3" 1 1 1',
        "   0  1  2\n0  0  1  0\n1  0  0  1\n2  1  1  1\n\n[3 rows x 3 columns]",
        f'{{"name": "glider", "cells": {GLIDER}}}',
        "Here it is:\n\n[M2]\n.*$..*$***$\n4 0 0 0 1\n\nTell me if it opens.",
        "[M2]\n.*$..*$***$\n"
        + "".join(f"{k} {k - 3} 0 0 0\n" for k in range(4, 90))
        + "90 0 0 0 87",  # a root far taller than the plane
        "Exported today,\n,\n,\nx,y\n1,0\n2,1\n0,2\n1,2\n2,2",
        "2024 01 05\nHello\n***\n" + GLIDER_RLE,
        "In my last post, rule = B2/S\nx = 3, y = 3\nbo$2bo$3o!",
    ],
)
def test_the_glider_in_life_among_other_text(text):
    grid = fl.loads(text)
    assert (grid.to_numpy().tolist(), str(grid.rule)) == (GLIDER, "B3/S23")


@pytest.mark.parametrize(
    "text",
    [
        "#C rule: B36/S23\nx = 3, y = 3\nbo$2bo$3o!",
        "!Rule: B36/S23\n.O\n..O\nOOO",
        "Rule: HighLife\n3 3\n-X-\n--X\nXXX",
        "Rule = B36/S23,,\n" + ROWS,
        f'{{"rule": "B36/S23", "cells": {GLIDER}}}',
    ],
)
def test_a_line_of_its_own_gives_the_rule(text):
    grid = fl.loads(text)
    assert (grid.to_numpy().tolist(), str(grid.rule)) == (GLIDER, "B36/S23")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("-X-\n--X\nXXX\n\nGeneration 2:\n---\nX-X", "line "),
        ("-X-\n--X\n\nXXX\n---", "line 2: the gap"),
        ("Glider\n******\n.*.\n..*\n***", "line 2: this could be a row"),
        (".O.\nO O\n.O.", "line 2: unexpected ' '"),
        ("·O·\n··O\nOOO".encode("cp1252"), "not UTF-8"),
        ("0 1 0\n0 0 1\n\n1 1 1", "line 4: a gap"),
        ("0,1,0\n,,\n0,0,1", "line 3: a gap"),
        ("l,O\n0,1\n1,0", "line 1: "),
        ("0,1\n1,1\n1,1", "line 1: this line could be a header"),
        ("a,b,c\n,0,1\n,1,1", "line 1: this is neither a title nor a name for each column"),
        ("My board\n0,0\n1,0", "line 1: this may be a title or a header"),
        ("Results, first try\n0,1,0\n1,0,0", "line 1: this may be a title or a header"),
        (",about 1,\n,,1\n1,1,1", "line 1: this is neither a title"),
        ("id,0,1\nr0,1,1\nr1,0,0", "line 1: a cell is 'id'"),
        ("1,,1\n" * 1000 + "1,,1,1", "line 1001: this row has cells in the margin"),
        ("#..\n##.\nGeneration 2\n.#.\n..#", "line "),
        (".#.\n#?-\n.#.", "line 2: unexpected '?'"),
        (".O.\n#.O\n.O.", "line 2: '#' is used among other marks"),
        ("x100\n0100\n0010", "line 1: "),
        ("x,y\n1200,(3400)", "minus sign"),
        ("Rule = NoSuchRule\n" + ROWS, "NoSuchRule"),
        (f"Input: {GLIDER}\nOutput: [[0]]", "line 2: "),
        (f"```\n{GLIDER_RLE}```\nand\n```\n3o!\n```", "several patterns"),
        (f"Look:\n{GLIDER_RLE}and\n{GLIDER_RLE}", "several patterns"),
        ("bo$2bo$3o", "no closing '!'"),
        ("x = 5, y = 3\nbo$2bo$3o", "no closing '!'"),
        ("x = 3, y = 3\nbo$2bo$3o...!", "may mark a gap"),
        ("x = 3, y = 3\nbo2bo3o!", "declares 3 rows"),
        ("#I :bar 0 0\n#B bar\n#P 0 0\n***\n#E", "#I"),
        ("#C boats\n#I boats 0 0", "#I"),
        ("#MCell 4.20\n#DIV #SYSTEM,act=1\n#L AA", "#DIV"),
        ("[M2]\n.*$..", "cut short"),
        ("B = [0 0; 0 1];", "fl.Grid"),
        ("[M2]\n" + "*$\n" * 70_000, "may repeat at most"),
        ('#C fastlife: {"metadata": {"a": ' + "[" * 600 + "]" * 600 + "}}\no!", "nested at most"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_with_no_one_reading_is_refused(data, cause):
    with pytest.raises(fl.FastlifeError, match=re.escape(cause)):
        fl.loads(data)


@pytest.mark.parametrize("picture", ["ABAA\nAABA\nBBBA", "oXo\nooX\nXXX", "o+o\noo+\n+++"])
def test_an_unclear_pair_of_symbols_needs_invert(picture):
    with pytest.raises(fl.PatternError, match=re.escape(f"--no-invert for '{picture[1]}'")):
        fl.loads(picture)
    assert fl.loads(picture, invert=False).to_numpy().tolist() == GLIDER


def test_lifelibs_states_and_ndcells_offset():
    text = "[M2]\n#CLL state-numbering lifelib\n#R B2/S345/4\n#O 50 -20\n1 1 6 2 0\n2 1 0 0 0"
    grid = fl.loads(text)
    assert (grid.to_numpy().tolist(), "author" in grid.metadata) == ([[1, 2], [3, 0]], False)


def test_every_cut_of_our_macrocell_file_is_refused(tmp_path):
    fl.pattern("gosper-gun").save(tmp_path / "a.mc")
    lines = (tmp_path / "a.mc").read_text(encoding="utf-8").splitlines()
    for count in range(1, len(lines)):
        with pytest.raises(fl.PatternError, match="cut short"):
            fl.loads("\n".join(lines[:count]))


def test_a_cut_image_is_refused_whatever_pillow_allows(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(fl.PatternError, match="too short"):
        fl.loads(image((1 - BOARD) * np.uint8(255), kind="PPM")[:-3])


@pytest.mark.filterwarnings("ignore:.*does not keep the")
@pytest.mark.parametrize("extension", [".cells", ".lif", ".rle", ".mc"])
def test_our_text_files_keep_the_rule_edges_and_noise(tmp_path, extension):
    noise = fl.Noise(update=0.5, seed=1)
    grid = fl.Grid(BOARD, rule="HighLife", boundary="mirror", noise=noise, backend="reference").step(1)
    grid.save(tmp_path / f"a{extension}")
    loaded = fl.load(tmp_path / f"a{extension}", backend="reference")
    assert (loaded.rule, loaded.boundary, loaded.noise, loaded.generation) == (grid.rule, "mirror", noise, 1)
    assert np.array_equal(loaded.to_numpy(), grid.to_numpy())


def test_a_checkpoint_can_be_inverted(tmp_path):
    fl.Grid(BOARD).save(tmp_path / "a.npz")
    assert np.array_equal(fl.load(tmp_path / "a.npz", invert=True).to_numpy(), 1 - BOARD)


def test_comments_keep_their_joiners():
    assert fl.loads("#C a\u200db\no\u200do!").metadata == {"comments": ["a\u200db"]}


def test_a_macrocell_that_golly_cannot_open_gives_a_warning(tmp_path):
    with pytest.warns(fl.FastlifeWarning, match="Golly cannot read"):
        fl.pattern("glider", rule="Bosco").save(tmp_path / "a.mc")


@pytest.mark.parametrize("name", ["a.rle", "record.npy"])
def test_an_archive_of_zeros_is_refused_before_it_is_unpacked(monkeypatch, name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(1 << 20))
    monkeypatch.setattr("fastlife._formats.common.archives.in_memory", None)
    with pytest.raises(fl.PatternError, match=r"binary file|header is damaged"):
        fl.loads(file.getvalue())


@pytest.mark.parametrize("rows", ["\n\n *\n  *\n***\n", " *\n  *\n***\n\n\n"])
def test_empty_rows_do_not_turn_a_stated_size(rows):
    with pytest.raises(fl.PatternError, match="either side may be the height"):
        fl.loads(f"5 3\n{rows}")
    assert fl.loads(f"5 3\n{rows.strip(chr(10))}\n").shape == (3, 5)

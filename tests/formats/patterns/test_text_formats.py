"""Plaintext, Life 1.05 and 1.06, macrocell, MCell and apgcodes."""

import re

import pytest

from fastlife._base.errors import FastlifeError, LimitError
from fastlife._formats import loads
from fastlife._rules import Rule
from tests.formats.helpers import GLIDER, array, cells_of, corner


@pytest.mark.parametrize(
    "text",
    [
        ".O.\n..O\nOOO",
        "!\n.*\n! a remark\n..*\n***",
        ".#.\n..#\n###",
        " X\n  X\nXXX",
        ". O .\n. . O\nO O O",
        "⬜⬛⬜\n⬜⬜⬛\n⬛⬛⬛",
        "-X-\n--X\nXXX",
        " #\n  #\n###",
        "_ # _\n_ _ #\n# # #",
        "░█░\n░░█\n███",
        "⬜\ufe0f🟩⬜\ufe0f\n⬜⬜🟩\n🟩🟩🟩",
        "# A glider\n-@-\n--@\n@@@",
        "x,y\n1,0\n2,1\n0,2\n1,2\n2,2",
        '"Row";"Column"\n-1;1\n0;2\n1;0\n1;1\n1;2',
        "# y x\n0.0e+00 1.0e+00\n1 2\n2 0\n2 1\n2 2",
        ",col,row\n0,1,0\n1,2,1\n2,0,2\n3,1,2\n4,2,2",
        "!\n…O\n….O\n..OOO",
        "!\n.O\n2.O\n3O",
        "#P 0 0\n.*\n..*\n***",
        "#Life 1.06\n +1\t0\n2, 1\n\n0 2\n1 2\n2 2\n2 2",
    ],
)
def test_pictures_of_the_glider(text):
    assert array(loads(text)).tolist() == GLIDER


def test_plaintext_keeps_its_notes_and_its_margins():
    snapshot = loads("!Name: Dot\n!Author: Ann\n!A cell.\n....\nO...\n....\n....\n", shape=(4, 4))
    assert snapshot.metadata == {"name": "Dot", "author": "Ann", "comments": ["A cell."]}
    assert corner(snapshot) == (1, 0)


def test_life_105_has_a_rule_and_a_description():
    snapshot = loads("#Life 1.05\n#D Two cells.\n#R 23/36\n#P 5 -2\n*\n#P -9 0\n.*")
    assert (snapshot.rule, snapshot.metadata) == (Rule("HighLife"), {"comments": ["Two cells."]})
    assert cells_of(snapshot) == {(-2, 5): 1, (0, -8): 1}


def test_a_multi_state_macrocell():
    snapshot = loads("[M2]\n#R /2/200\n#G 12\n1 0 199 1 0\n2 1 0 0 1")
    assert cells_of(snapshot) == {(-1, -1): 199, (0, -2): 1, (1, 1): 199, (2, 0): 1}
    assert snapshot.generation == 12


def quadtree(level, children):
    nodes = (children.replace("n", str(k - 3)) for k in range(4, level + 1))
    return "[M2]\n*$\n" + "".join(f"{k} {node}\n" for k, node in enumerate(nodes, start=4))


def test_a_macrocell_may_be_as_wide_as_the_plane_and_full():
    assert cells_of(loads(quadtree(62, "n 0 0 0"))) == {(1 - 2**61, -(2**61)): 1}
    assert loads(quadtree(40, "n n n n")).cells.population() == 4**37
    with pytest.raises(LimitError, match="coordinates on the plane"):
        loads(quadtree(64, "n 0 0 0"))
    with pytest.raises(LimitError, match="the limit is 1024"):
        loads("[M2]\n999999999999 0 0 0 0\n1000000000000 1 0 0 0\n")
    with pytest.raises(LimitError, match="coordinates on the plane"):
        loads(quadtree(65, "n 0 0 0"))


def test_mcell_has_its_own_prefixes_and_board():
    snapshot = loads("#MCell 2.0\n#GAME Generations\n#RULE /2/99\n#BOARD 3x1\n#WRAP 1\n#D Hi\n#L B2a\n#L A")
    assert array(snapshot).tolist() == [[2, 25, 25]]
    assert (snapshot.boundary.public, snapshot.metadata) == ("wrap", {"comments": ["Hi"]})


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        ("xs4_33", [(0, 0), (0, 1), (1, 0), (1, 1)]),
        ("xp2_1w1x1y11zg", [(0, 0), (0, 3), (0, 7), (0, 13), (9, 0)]),
        ("xs0_0", []),
    ],
)
def test_apgcodes(code, cells):
    assert list(cells_of(loads(code))) == cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("!\n.O\n..0", "line 3: unexpected '0' among the cells; a live cell is the letter O"),
        ("!\n.O\n.. O", "line 3: unexpected ' '"),
        ("!\nThe start\n.O", "line 2: unexpected 'T'"),
        ("4 6\n.....\n..*..", "line 1: this seems to be the size, 4 by 6, but 2 rows of 5 cells follow"),
        ("x,y\n1,2\n1.5,2", "line 3: '1.5,2' is not a pair of whole numbers"),
        ("x,y,alive\n0,1,0", "line 1: these seem to be coordinates, with a column 'alive'"),
        ("row col\n1 2 3", "line 2: '1 2 3' is not a pair"),
        ("!\n.O\n####", "line 3: '#' is used among other marks"),
        ("#Life 1.06\n1 2\n3", "line 3: '3' is neither a pair"),
        ("#Life 1.06\n1 2\n1.5 2", "line 3: '1.5 2' is neither a pair"),
        (f"#Life 1.06\n1 {10**30}", "coordinates on the plane"),
        ("#Life 1.05\n#P 1\n*", "line 2: '#P 1' is not of the form"),
        ("[M2]\n*$\n4 1 2 0 0", "line 3: a node refers to one that is not defined"),
        ("[M2]\n*$\n5 1 0 0 0", "line 3: a node of level 5 has a child"),
        ("[M2]\n*$\n.*$", "line 3: the file was cut short"),
        ("[M2]\n*********$", "line 2: '*********$' is neither"),
        ("[M2]\n1 2 0 0 0", "line 2: a cell is in state 2"),
        ("[M2]\n#FRAMES 2 0 2^0", "line 2: timelines"),
        ("#MCell\n#GAME Cyclic CA\n#RULE R1/T3/C3/NM\n#L A", "line 2: the rules of MCell's game 'Cyclic CA'"),
        ("#MCell\n#BOARD big\n#L A", "line 2: the board size"),
        ("#MCell\n#L A$3", "line 2: the file was cut short"),
        ("#MCell\n#L A$\n3A", "line 3: '3A' does not start with '#'"),
        ("xs4_31", "line 1: the apgcode names a still life of 4 cells, but spells 3"),
        ("xp2_7y", "line 1: the apgcode was cut short"),
        ("xp2_7_7", "line 1: apgcodes with several layers"),
        ("xp2_7\nxs4_33", "line 2: a file holds one apgcode"),
    ],
)
def test_faults_are_named_with_their_line(text, message):
    with pytest.raises(FastlifeError, match="^the text: " + re.escape(message)):
        loads(text)

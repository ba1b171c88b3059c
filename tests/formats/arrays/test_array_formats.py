"""Tables, images and .npy files, which load as boards of their own shape."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from fastlife._base.errors import PatternError
from fastlife._formats import loads
from fastlife._formats.arrays import npy
from tests.formats.helpers import array
from tests.strategies import random_board

BOARD = np.array([[0, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 0]], np.uint8)


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def image(pixels, mode=None, kind="PNG"):
    picture = Image.fromarray(pixels)
    return written((picture.convert(mode) if mode else picture).save, kind)


BLACK_ON_WHITE = (1 - BOARD) * np.uint8(255)
SAME_BOARD = {
    "savetxt": written(np.savetxt, BOARD, header="generation 0"),
    "savetxt of an image": written(np.savetxt, BOARD * 255, fmt="%3d"),
    "digits": "0100\n0000\n1110",
    "tabs": "0\t1\t0\t0\n0\t0\t0\t0\n1\t1\t1\t0",
    "python's csv on windows": "0,1,0,0\r\r\n0,0,0,0\r\r\n1,1,1,0\r\r\n",
    "european": "sep=;\n0,0;1,0;0,0;0,0\n0;0;0;0\n1;1;1;0\n",
    "quoted": '"0","1,0", "0","0"\n0,0,0,0\nTRUE,True,true,FALSE',
    "title and margins": "My board,,,,,\n,,,,,\n,0,1,0,0,\n,0,0,0,0,\n,1,1,1,0,\n,,,,,\n",
    "empty cells are dead": ",1,,\n,,,\n1,1,1,",
    "empty cells between tabs": "\t1\t\t\n\t\t\t\n1\t1\t1\t",
    "a title far above": "My board,,,\n,,,\n,,,\n,,,\n0,1,0,0\n0,0,0,0\n1,1,1,0",
    "names above empty cells": "a,b,c,d\n,1,,\n,,,\n1,1,1,",
    "names and margins round empty cells": ",a,b,c,d,\n,,1,,,\n,,,,,\n,1,1,1,,",
    "pandas with empty cells": ",0,1,2,3\n0,,1.0,,\n1,,,,\n2,1.0,1.0,1.0,",
    "column names in a chat": "```csv\na,b,c,d\n0,1,0,0\n0,0,0,0\n1,1,1,0\n```",
    "column names": "a,b,c,d\n0,1,0,0\n0,0,0,0\n1,1,1,0",
    "two rows of names": "a,b,c,d\ne,f,g,h\n0,1,0,0\n0,0,0,0\n1,1,1,0",
    "pandas": ",0,1,2,3\n0,0,1,0,0\n1,0,0,0,0\n2,1,1,1,0",
    "pandas without index": "0,1,2,3\n0,1,0,0\n0,0,0,0\n1,1,1,0",
    "R": '"","V1","V2","V3","V4"\n"1",0,1,0,0\n"2",0,0,0,0\n"3",1,1,1,0',
    "json": json.dumps(BOARD.astype(bool).tolist(), indent=1),
    "labelled list": f"Input: board = {BOARD.tolist()}",
    "size": "3 4\n0 1 0 0\n0 0 0 0\n1 1 1 0",
    "title and width first": "Generation 0:\n4x3\n0100\n0000\n1110",
    "size on two lines": "3\n4\n\n0,1,0,0\n0,0,0,0\n1,1,1,0",
    "size and picture": "Case #1:\n3 4\n-#--\n----\n###-",
    "size and blanks": "3, 4\n #\n\n###",
    "print": str(BOARD.astype(float)),
    "repr": repr(BOARD),
    "npy": written(np.save, BOARD.astype(bool)),
    "npy of floats": written(np.save, np.asfortranarray(BOARD * 7, ">f4")),
    "savez": written(np.savez_compressed, BOARD),
    "plain pbm": "P1\n# a comment\n4 3\n0100 0000 1110",
    "pbm": image(BLACK_ON_WHITE, "1", "PPM"),
    **{f"png {mode}": image(BLACK_ON_WHITE, mode) for mode in ("1", "L", "P", "RGB", "LA")},
    "png of 16 bits": image(BLACK_ON_WHITE * np.uint16(257)),
    "png of 16 bits on nothing": written(Image.fromarray(np.uint16(7) - BOARD).save, "PNG", transparency=7),
    "png in two colours": image(np.array([[250, 240, 200], [0, 0, 160]], np.uint8)[BOARD]),
    "png on nothing": image(np.array([[0, 0, 0, 0], [0, 0, 0, 255]], np.uint8)[BOARD]),
}


@pytest.mark.parametrize("kind", SAME_BOARD)
def test_ways_to_save_one_board(kind):
    snapshot = loads(SAME_BOARD[kind])
    assert snapshot.boundary.public == "dead"
    assert array(snapshot).tolist() == BOARD.tolist()


@pytest.mark.parametrize(
    ("text", "board"),
    [
        ("My board,,\n,1,\n,1,\n,1,", [[0, 1, 0]] * 3),
        (",,\n,,\n,,\n1,1,1", [[0, 0, 0]] * 3 + [[1, 1, 1]]),
        ('a\n""\n1.0\n""', [[0], [1], [0]]),
    ],
)
def test_empty_rows_and_columns_are_kept_where_empty_cells_are_dead(text, board):
    assert array(loads(text)).tolist() == board


@pytest.mark.parametrize("write", [np.save, np.savetxt, lambda file, board: np.save(file, board.copy("F"))])
def test_states_are_read_in_batches(monkeypatch, write):
    monkeypatch.setattr(npy, "_BAND_BYTES", 200)
    board = random_board((21, 90), 5)
    assert np.array_equal(array(loads(written(write, board), rule="/2/5")), board)


NOISE = image(random_board((64, 64)) * np.uint8(255))
REFUSED = [
    ("0,1,0\n0,0\n1,1,1", "line 2: this row has 2 cells, but the first row has 3"),
    ("0,1,0\n0,,1", "line 2: a cell is empty"),
    ("0,1,0\n0,1,nan", "line 2: a cell is 'nan'"),
    ("0,1,x\n0,1,1", "line 1: a cell is 'x'"),
    ("0,?,?\n0,1,1", "line 1:"),
    ("#DIV/0!,1,0\n0,1,1", "line 1: a cell is '#DIV/0!'"),
    (",n/a,\n,,1", "line 1: a cell is 'n/a'"),
    ("1 -1\n-1 1", "line 1: a cell is '-1', not 0 or 1"),
    ("0 0.5", "line 1: a cell is '0.5'"),
    ("1,0\n2,1", "line 2: a cell is '2', not 0 or 1; coordinates need the header x,y"),
    ("[[1,0],[2,1],[0,2]]", "coordinates need the header x,y"),
    (
        "id,delta,c.1,c.2,c.3,c.4\n0,1,1,1,1,0",
        "line 1: this seems to be a data set with a whole board on each",
    ),
    ("0,1,0,\n1,0,0,0\n1,0,0,1", "line 1: a cell is empty"),
    ("[[null, 1], [0, 1]]", "line 1: a cell is 'null'"),
    ("0 1\nnan nan\n1 0", "line 2: a cell is 'nan'"),
    ("3 5\n0 1 0 0\n0 1 0 0\n0 1 0 0", "line 1: this seems to be the size, 3 by 5, but 3 rows of 4 cells"),
    ("[[0, 1],\n [1]]", "line 2: this row has 1 cells"),
    ("[[0, 1],\n [1, 0]", "line 2: a board is a list of rows"),
    ("[[[0, 1]]]", "line 1: a board is a list of rows"),
    (str(np.zeros((99, 99))), "line 1: a cell is '...'"),
    (written(np.save, BOARD)[:-1], "cut short"),
    (written(np.save, BOARD) * 2, "more data follows"),
    (written(npy.write_header, (10**9, 10**9)), "cut short"),
    (written(np.save, BOARD).replace(b"shape", b"sh'pe"), "header is damaged"),
    (written(np.save, BOARD.astype(object)), "pickled"),
    (written(np.save, BOARD[None]), "shape (1, 3, 4)"),
    (written(np.save, BOARD - 1.0), "negative"),
    (image(BOARD), "not black and white"),
    (image(np.arange(256, dtype=np.uint8)[None]), "not black and white"),
    (NOISE[:-40], "damaged"),
    (NOISE[:100] + bytes(4) + NOISE[104:], "damaged"),
    (b"P4 1000000 1000000 \0", "too short for the size in its header"),
]


@pytest.mark.parametrize(("data", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_what_is_not_a_board_is_refused(data, message):
    with pytest.raises(PatternError, match=re.escape(message)):
        loads(data)

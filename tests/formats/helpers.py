import warnings

import numpy as np

from fastlife._base.errors import FastlifeWarning
from fastlife._cells import Bitmap, Box, Snapshot, Tiles
from fastlife._formats import save
from fastlife._rules import resolve
from fastlife._rules.model.boundary import PLANE

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
GLIDER_RLE = "x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!\n"


def array(snapshot):
    """The board, or the plane's bounding box."""
    cells = snapshot.cells
    box = (cells.bbox() or Box(0, 0, 0, 0)) if cells.shape is None else Box(0, 0, *cells.shape)
    return cells.read(box).to_states()


def corner(snapshot):
    """(top, left) of the live cells."""
    cells = snapshot.cells
    return (cells if cells.shape is None else cells.read(Box(0, 0, *cells.shape))).bbox()[:2]


def cells_of(snapshot):
    places = map(tuple, snapshot.cells.coordinates().tolist())
    return dict(zip(places, snapshot.cells.states().tolist(), strict=True))


def snapshot_of(board, rule=None, boundary=None, generation=0, metadata=None, at=(0, 0)):
    board = np.asarray(board)
    rule, boundary, _ = resolve(rule, boundary)
    cells = Bitmap.from_states(board, rule._transition.layers)
    cells = Tiles.from_board(cells, *at) if boundary == PLANE else cells
    return Snapshot(cells, rule, boundary, generation, metadata or {})


def everything(snapshot):
    """A value that is equal for equal snapshots, however their cells are stored."""
    cells = snapshot.cells
    cells = cells if cells.shape is None else cells.read(Box(0, 0, *cells.shape))
    return cells, snapshot.rule, snapshot.boundary, snapshot.generation, snapshot.metadata


def save_quietly(snapshot, path):
    with warnings.catch_warnings(action="ignore", category=FastlifeWarning):
        save(snapshot, path)
    return path

"""Cells as plain data: what engines, files and pictures hand to each other."""

from fastlife._cells.bitmap import Bitmap, words_for
from fastlife._cells.box import Board, Box, bands, enclosing
from fastlife._cells.snapshot import Snapshot
from fastlife._cells.soup import Soup, soups
from fastlife._cells.tiles import LIMIT, TILE, TileBoard, Tiles

__all__ = [
    "LIMIT",
    "TILE",
    "Bitmap",
    "Board",
    "Box",
    "Snapshot",
    "Soup",
    "TileBoard",
    "Tiles",
    "bands",
    "enclosing",
    "soups",
    "words_for",
]

"""Cells as plain data: what engines, files and pictures hand to each other."""

from fastlife._cells.adapters import ArrayBoard, Window
from fastlife._cells.box import LIMIT, TILE, Box, bands, enclosing
from fastlife._cells.cells import Bitmap, Cells
from fastlife._cells.random.soup import Soup, soups
from fastlife._cells.snapshot import Snapshot
from fastlife._cells.tiles import PlaneCells, Tiles
from fastlife._cells.tree import Tree
from fastlife._cells.words import words_for

__all__ = [
    "LIMIT",
    "TILE",
    "ArrayBoard",
    "Bitmap",
    "Box",
    "Cells",
    "PlaneCells",
    "Snapshot",
    "Soup",
    "Tiles",
    "Tree",
    "Window",
    "bands",
    "enclosing",
    "soups",
    "words_for",
]

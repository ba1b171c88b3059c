"""Catagolue's soups, which are made from the SHA-256 of a name."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.array_types import Bytes
from fastlife._base.errors import BoardError

# Cells on each side of the square that a digest fills.
SIDE = 16
# The symmetry of the soups that have none.
ASYMMETRIC = "C1"
# For each kind of soup that is just the digest's 256 bits, its number of rows.
_ROWS = {ASYMMETRIC: SIDE, "8x32": 8, "4x64": 4, "2x128": 2, "1x256": 1}
SYMMETRIES = (
    *_ROWS,
    *("C2_1", "C2_2", "C2_4", "C4_1", "C4_4", "D2_+1", "D2_+2", "D2_x"),
    *("D4_+1", "D4_+2", "D4_+4", "D4_x1", "D4_x4", "D8_1", "D8_4"),
)


def catagolue_soup(name: str, symmetry: str = ASYMMETRIC) -> Bytes:
    """The soup that `soup_census`, apgsearch and Catagolue know by `name`, as a uint8 array.

    Parameters
    ----------
    name : str
        A search's root, followed by the soup's index.
    symmetry : str
        As in `soup_census`.

    Examples
    --------
    >>> soup = catagolue_soup("k_fastlife0", "D8_1")
    >>> soup.shape, int(soup.sum())
    ((31, 31), 416)
    """
    soup: Bytes = make_soups([as_line(name, "name")], as_symmetry(symmetry))[0]
    return soup


def as_line(text: Any, what: str) -> str:
    if not isinstance(text, str) or not text.isprintable():
        raise BoardError(f"{what} must be a line of text, not {quote(text)}")
    return text


def as_symmetry(symmetry: Any) -> str:
    if not isinstance(symmetry, str) or symmetry not in SYMMETRIES:
        raise BoardError(f"unknown symmetry {quote(symmetry)}: use one of {', '.join(SYMMETRIES)}")
    return symmetry


def make_soups(names: Sequence[str], symmetry: str) -> Bytes:
    """Return a stack with the soup of each name."""
    digests = b"".join(hashlib.sha256(name.encode()).digest() for name in names)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8))
    if symmetry in _ROWS:
        return bits.reshape(len(names), _ROWS[symmetry], -1)
    squares = bits.reshape(-1, SIDE, SIDE)
    if symmetry == "C2_2":
        keeps = np.array([name.startswith("l_") for name in names])
        squares = np.where(keeps[:, np.newaxis, np.newaxis], squares, squares.mT)
    south_east, north_east, south_west, north_west = _quarters(squares, symmetry)
    if symmetry == "D2_x":
        return south_east
    # The last digit says whether the halves share their middle row, and their middle column.
    down, across = {"1": (SIDE - 1, SIDE - 1), "2": (SIDE - 1, SIDE), "4": (SIDE, SIDE)}[symmetry[-1]]
    if symmetry.startswith("D2"):
        down, across = across, 0
    soups = np.zeros((len(names), down + SIDE, across + SIDE), np.uint8)
    soups[:, down:, across:] |= south_east
    soups[:, :SIDE, across:] |= north_east[:, ::-1]
    soups[:, down:, :SIDE] |= south_west[:, :, ::-1]
    soups[:, :SIDE, :SIDE] |= north_west[:, ::-1, ::-1]
    return soups


def _quarters(squares: Bytes, symmetry: str) -> tuple[Bytes, Bytes, Bytes, Bytes]:
    """Return the south-east, north-east, south-west and north-west squares, before they are flipped."""
    empty, upper, lower = np.zeros_like(squares), np.triu(squares), np.tril(squares)
    upper, lower = upper | upper.mT, lower | lower.mT
    return {
        "C2_": (squares, empty, empty, squares),
        "C4_": (squares, squares.mT, squares.mT, squares),
        "D2_+": (squares, squares, empty, empty),
        "D2_x": (upper, empty, empty, empty),
        "D4_+": (squares, squares, squares, squares),
        "D4_x": (upper, lower, lower, upper),
        "D8_": (upper, upper, upper, upper),
    }[symmetry.rstrip("124")]

"""Readers for the values of options, to pass to argparse as `type=`."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError

from fastlife._base.arguments import quote

# Golly's files and int64 both hold any count up to this.
_MOST = 10**18


def count(text: str) -> int:
    """A whole number from 0, such as 1000, 1_000 or 1e3."""
    match = re.fullmatch(r"([0-9]{1,20}(?:_[0-9]{1,20}){0,6})(?:[eE]([0-9]{1,2}))?", text)
    if match is None or (value := int(match[1]) * 10 ** int(match[2] or 0)) > _MOST:
        raise ArgumentTypeError(f"{quote(text)} is not a whole number from 0 to 1e18")
    return int(value)


def positive(text: str) -> int:
    if (value := count(text)) == 0:
        raise ArgumentTypeError("must be at least 1")
    return value


def numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{quote(text)} is not a list of numbers, as in 0.25,0.5") from None


def shape(text: str) -> tuple[int, int]:
    """WIDTHxHEIGHT, or the side of a square, as (rows, columns)."""
    match = re.fullmatch(r"0*([1-9][0-9]{0,17})(?:[xX]0*([1-9][0-9]{0,17}))?", text)
    if match is None:
        raise ArgumentTypeError(
            f"{quote(text)} is not WIDTHxHEIGHT with sides of at least 1, as in 640x480 or 256"
        )
    return int(match[2] or match[1]), int(match[1])


def boundary(text: str) -> str | tuple[str, str]:
    """A name, ROWS,COLUMNS, or one of Golly's surfaces, which also hold a comma."""
    pair = re.fullmatch(r" *([A-Za-z]+) *, *([A-Za-z]+) *", text)
    return (pair[1], pair[2]) if pair else text


def window(text: str) -> tuple[int, int, int, int]:
    try:
        top, left, bottom, right = map(int, text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"{quote(text)} is not TOP,LEFT,BOTTOM,RIGHT, as in 0,0,100,200") from None
    if bottom <= top or right <= left:
        raise ArgumentTypeError(f"{quote(text)} is empty: BOTTOM must exceed TOP, and RIGHT must exceed LEFT")
    return top, left, bottom, right

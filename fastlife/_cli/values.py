"""Readers for the values of options, to pass to argparse as `type=`."""

from __future__ import annotations

import math
import re
from argparse import ArgumentTypeError

from fastlife._base.arguments import quote
from fastlife._base.errors import FastlifeError
from fastlife._rules import Rule
from fastlife._rules.places import RULE_EXTENSIONS
from fastlife._run.schedules import LOG

# Counts of soups, pixels and threads are held in int64, which has room for any number up to this.
_MOST = 10**18
# A count of generations has at most this many digits, so that a rate of cell updates still fits a float.
_MOST_DIGITS = 250
_DIGITS = r"[0-9]{1,250}(?:_[0-9]{1,20}){0,200}"


def generations(text: str) -> int:
    """A whole number from 0, such as 1000, 1_000, 1e30, 2^60 or 2**60. Each is read exactly."""
    match = re.fullmatch(rf"({_DIGITS})(?:([eE]|\^|\*\*)([0-9]{{1,5}}))?", text)
    if match is None or len(match[1]) > _MOST_DIGITS:
        raise ArgumentTypeError(f"{quote(text)} is not a whole number from 0, such as 1000, 1e30 or 2^60")
    number, exponent = int(match[1]), int(match[3] or 0)
    factor, base = (1, number) if match[2] in ("^", "**") else (number, 10)
    if math.log10(factor or 1) + exponent * math.log10(base or 1) > _MOST_DIGITS:
        raise ArgumentTypeError(f"{quote(text)} has more than {_MOST_DIGITS} digits")
    return int(factor * base**exponent)


def count(text: str) -> int:
    """A number in any form that `generations` reads, up to 1e18."""
    if (value := generations(text)) > _MOST:
        raise ArgumentTypeError(f"{quote(text)} is not a whole number from 0 to 1e18")
    return value


def interval(text: str) -> int | str:
    """The generations between two samples, or "log"."""
    return LOG if text == LOG else positive(text)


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


def shapes(text: str) -> list[tuple[int, int]]:
    return [shape(part) for part in text.split(",")]


def rule(text: str) -> Rule | str:
    """The table in a rule file. Any other text is left for the command to check."""
    try:
        return Rule.load(text) if text.lower().endswith(RULE_EXTENSIONS) else text
    except (FastlifeError, OSError) as error:
        raise ArgumentTypeError(str(error)) from None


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

"""Notations with a radius: Larger than Life, HROT, and Evans's and Catagolue's spellings of the first."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._rules.model.neighborhoods import (
    MAX_GAUSSIAN_RADIUS,
    SHAPES,
    count_limits,
    shape_letter,
    shape_weights,
)
from fastlife._rules.model.normal import from_counts
from fastlife._rules.model.transition import MAX_RADIUS, MAX_STATES, MAX_WEIGHT, Counts, Ranges, merge
from fastlife._rules.notations import masks
from fastlife._rules.notations.cursor import Cursor

# Items of a list of counts that may be out of order. Later ones must rise, so that a list cannot repeat
# itself for megabytes, at some microseconds an item.
_MOST_UNORDERED = 1000


def read(cursor: Cursor) -> Counts:
    """Read Larger than Life notation, as in R5,C0,M1,S34..58,B34..45,NM, or HROT: R5,C2,S33-57,B34-45."""
    cursor.take("R")
    radius = _read_radius(cursor)
    cursor.expect(",C", "',C' and the number of states")
    states = max(2, cursor.number("the number of states", 0, MAX_STATES))
    middle = cursor.number("M", 0, 1) if cursor.take(",M") else None

    # The neighbourhood comes last but limits the counts, so read it first.
    counts_position = cursor.position
    cursor.take("[^n]*?(?=,N|\\Z)")
    weights = _read_neighborhood(cursor, radius, middle)
    end = cursor.position
    cursor.position = counts_position

    least, most = count_limits(weights)
    if middle == 0:
        most += 1  # Golly 3 lets the limits include the middle cell even when it is not counted.
    cursor.expect(",S", "',S' and the survival counts")
    survival = _read_counts(cursor, least, most)
    cursor.expect(",B", "',B' and the birth counts")
    birth = _read_counts(cursor, least, most)
    if cursor.sees(",N"):
        cursor.position = end
    cursor.finish()
    return from_counts(weights, birth, survival, states)


def read_evans(cursor: Cursor) -> Counts:
    """Read Evans's 5,34,45,34,58: the radius, and the birth and survival limits with the middle counted."""
    return _read_limits(cursor, 2, ",", ",", ",")


def read_catagolue(cursor: Cursor) -> Counts:
    """Read Catagolue's r5b34t45s34t58, or g3r5b34t45s34t58 for three states. The numbers are Evans's."""
    states = cursor.states() if cursor.take("g") else 2
    cursor.take("r")
    return _read_limits(cursor, states, "b", "s", "t")


def _read_limits(cursor: Cursor, states: int, birth_mark: str, survival_mark: str, between: str) -> Counts:
    radius = _read_radius(cursor)
    weights = np.ones((2 * radius + 1, 2 * radius + 1), np.int32)
    sides = []
    for mark in (birth_mark, survival_mark):
        cursor.expect(mark, f"'{mark}'")
        low = cursor.number("a count", 0, weights.size)
        cursor.expect(between, f"'{between}'")
        sides.append(((low, cursor.number("the end of this range", low, weights.size)),))
    cursor.finish()
    return from_counts(weights, sides[0], sides[1], states)


def _read_radius(cursor: Cursor) -> int:
    return cursor.number("the radius", 1, MAX_RADIUS)


def _read_counts(cursor: Cursor, least: int, most: int) -> Ranges:
    ranges: list[tuple[int, int]] = []
    while cursor.take(",(?=-?[0-9])") if ranges else cursor.sees("-?[0-9]"):
        low = cursor.number("a count", least, most)
        high = cursor.number("the end of this range", low, most) if cursor.take(r"-|\.\.") else low
        if len(ranges) >= _MOST_UNORDERED and low <= ranges[-1][1]:
            raise cursor.error(f"a list of over {_MOST_UNORDERED:,} counts must be in rising order")
        ranges.append((low, high))
    return merge(ranges)


def _read_neighborhood(cursor: Cursor, radius: int, middle: int | None) -> NDArray[np.int32]:
    letter = cursor.expect(".", "a neighbourhood letter").upper() if cursor.take(",N") else "M"
    if letter == "W":
        weights = masks.read_weights(cursor, radius)
    elif letter == "@":
        weights = masks.read_mask(cursor, radius)
    elif letter == "G" and radius > MAX_GAUSSIAN_RADIUS:
        raise cursor.error(f"a Gaussian has a radius of at most {MAX_GAUSSIAN_RADIUS}", cursor.position - 1)
    elif letter in SHAPES:
        weights = shape_weights(letter, radius)
        weights[radius, radius] = _own_weight(letter, radius)
    elif letter == "L":
        raise cursor.error("triangular grids are not supported", cursor.position - 1)
    else:
        raise cursor.error(f"the neighbourhood must be one of {' '.join(SHAPES)} @ W", cursor.position - 1)
    if letter in "W@":
        if cursor.sees(",[0-9a-f]"):
            raise cursor.error("state weights are not supported")
        if cursor.sees("L"):
            raise cursor.error("triangular grids are not supported")
        cursor.take("H")  # An H only asks for hexagons on the screen, and changes no count.
    if middle and letter != "W":  # NW gives the middle cell its own weight, and Golly ignores M.
        weights[radius, radius] += 1
    return weights


def _own_weight(letter: str, radius: int) -> int:
    """Return the middle cell's weight without M1, which in Golly is 0 for every shape but the Gaussian."""
    return (radius + 1) ** 2 if letter == "G" else 0


def write(transition: Counts) -> str:
    """Return Larger than Life notation where it suffices, since every Golly reads that, or else HROT."""
    radius, states = transition.radius, transition.states
    birth, survival = transition.birth, transition.survival
    letter = shape_letter(transition.weight_array)
    if letter in ("M", "N", "C") and len(birth) == len(survival) == 1:
        counts = f"S{survival[0][0] + 1}..{survival[0][1] + 1},B{birth[0][0]}..{birth[0][1]}"
        return f"R{radius},C{states if states > 2 else 0},M1,{counts},N{letter}"
    return write_hrot(transition)


def write_hrot(transition: Counts) -> str:
    radius, states = transition.radius, transition.states
    birth, survival = transition.birth, transition.survival
    weights = transition.weight_array
    letter = shape_letter(weights)
    centre = 0
    if letter is not None:
        centre = _own_weight(letter, radius)
        neighborhood = "" if letter == "M" else f",N{letter}"
    elif weights.min() >= 0 and weights.max() == 1:
        neighborhood = ",N@" + masks.write_mask(weights)
    else:
        # Golly has no negative counts, but a weight in the centre can lift those of survival.
        if survival and -MAX_WEIGHT <= survival[0][0] < 0:
            centre = -survival[0][0]
        weights = weights.copy()
        weights[radius, radius] = centre
        neighborhood = ",NW" + masks.write_weights(weights)
    survival = tuple((low + centre, high + centre) for low, high in survival)
    return f"R{radius},C{states},S{_write_counts(survival)},B{_write_counts(birth)}{neighborhood}"


def _write_counts(ranges: Ranges) -> str:
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in ranges)

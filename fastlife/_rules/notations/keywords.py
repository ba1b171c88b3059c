"""Builds a transition from the keyword arguments of `Rule`."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_integer, quote
from fastlife._base.errors import RuleError
from fastlife._rules.model.neighborhoods import NAMED_SHAPES, count_limits, shape_letter, shape_weights
from fastlife._rules.model.normal import TABLE_WEIGHTS, from_counts
from fastlife._rules.model.transition import MAX_RADIUS, MAX_STATES, MAX_WEIGHT, Counts, Ranges, ranges_of

# Entries that are looked at to tell a mask from a collection of counts, which may be far too long to list.
_MASK_ENTRIES = 1000


def build(birth: Any, survival: Any, neighborhood: Any, radius: Any, states: Any) -> Counts:
    states = _bounded(states, "states", 2, MAX_STATES)
    if radius is not None:
        radius = _bounded(radius, "radius", 1, MAX_RADIUS)
    if isinstance(neighborhood, str):
        letter = NAMED_SHAPES.get(neighborhood.lower())
        if letter is None:
            known = ", ".join(map(repr, NAMED_SHAPES))
            raise RuleError(f"unknown neighborhood {quote(neighborhood)}: use {known} or an array of weights")
        weights = shape_weights(letter, radius or 1)
    else:
        weights = _as_weights(neighborhood)
        if radius not in (None, len(weights) // 2):
            raise RuleError(f"radius is {radius}, but the neighborhood array has radius {len(weights) // 2}")
    limits = count_limits(weights)
    return from_counts(
        weights, _as_ranges(birth, "birth", *limits), _as_ranges(survival, "survival", *limits), states
    )


def _bounded(value: Any, name: str, least: int, most: int) -> int:
    number = as_integer(value)
    if number is None or not least <= number <= most:
        raise RuleError(f"{name} must be an integer from {least} to {most}, not {quote(value)}")
    return number


def _as_ranges(counts: Any, name: str, least: int, most: int) -> Ranges:
    if counts is None:
        return ()
    what = f"with this neighborhood, a {name} count"
    if isinstance(counts, range) and counts and counts.step == 1:  # A range may be too long to list.
        return ((_bounded(counts[0], what, least, most), _bounded(counts[-1], what, least, most)),)
    if isinstance(counts, str | bytes) or not np.iterable(counts):
        raise RuleError(f"{name} must be a collection of counts such as [2, 3], not {quote(counts)}")
    if isinstance(counts, Mapping):
        raise RuleError(
            f"{name} takes a collection of counts such as [2, 3], not a mapping, whose values would be "
            "ignored. For chances, pass noise=fl.Noise(...) when stepping"
        )
    remaining = iter(counts)
    listed = list(itertools.islice(remaining, _MASK_ENTRIES))
    if len(listed) > 3 and all(np.ndim(count) == 0 and count in (0, 1) for count in listed):
        meant = [count for count, is_set in enumerate(listed) if is_set]
        raise RuleError(
            f"{name} takes neighbour counts, not a mask: for this one, pass {name}={quote(meant)}"
        )
    return ranges_of(_bounded(count, what, least, most) for count in itertools.chain(listed, remaining))


def _as_weights(neighborhood: Any) -> NDArray[np.int32]:
    """A validated array, centred in a square of side 3 or more."""
    try:
        array = np.asarray(neighborhood)
    except (TypeError, ValueError):
        raise RuleError("the neighborhood must be a name or a rectangular array of weights") from None
    if array.ndim != 2 or not all(side % 2 for side in array.shape):
        raise RuleError(f"a neighborhood array needs two odd sides, but its shape is {array.shape}")
    radius = max(1, max(array.shape) // 2)
    if radius > MAX_RADIUS:
        raise RuleError(f"the radius is at most {MAX_RADIUS}, but the neighborhood array has radius {radius}")
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and (array != np.floor(array)).any()):
        raise RuleError(f"neighborhood weights must be integers, but these are {array.dtype}")
    # Hensel and MAP rules report a weight of 128, and Gaussian rules larger ones. Those weights are allowed,
    # because their notations do not spell them out.
    if not (-MAX_WEIGHT <= array.min().item() <= array.max().item() <= MAX_WEIGHT or _has_notation(array)):
        raise RuleError(f"neighborhood weights must be from -{MAX_WEIGHT} to {MAX_WEIGHT}")
    return np.pad(array.astype(np.int32), [(radius - side // 2,) * 2 for side in array.shape])


def _has_notation(array: NDArray[Any]) -> bool:
    return np.array_equal(array, TABLE_WEIGHTS) or shape_letter(array) is not None

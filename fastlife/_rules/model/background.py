"""Restates a B0 rule for the cells that differ from the background, so that empty space stays empty."""

from __future__ import annotations

import dataclasses

from fastlife._rules.model.neighborhoods import count_limits
from fastlife._rules.model.transition import Counts, Ranges, Transition, merge


def against_background(transition: Transition, generation: int) -> Transition:
    """Return the rule that steps, from `generation`, the cells that differ from the background."""
    if not (isinstance(transition, Counts) and transition.fills_space):
        return transition
    least, most = count_limits(transition.weight_array)
    total = least + most
    birth, survival = transition.birth, transition.survival
    if transition.background(generation):
        birth, survival = (
            merge((total - high, total - low) for low, high in side) for side in (survival, birth)
        )
    if transition.background(generation + 1):
        birth, survival = (_others(side, least, most) for side in (birth, survival))
    return dataclasses.replace(transition, birth=birth, survival=survival)


def _others(ranges: Ranges, least: int, most: int) -> Ranges:
    """Return the counts from `least` to `most` that are not in `ranges`."""
    starts = [least, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), most]
    return merge(zip(starts, ends, strict=True))

"""Checks the stack kernel against the reference, while it steps the user's own batch."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._base.arguments import as_states
from fastlife._base.array_types import Integers
from fastlife._base.errors import VerificationError
from fastlife._engines.stack.engine import StackEngine
from fastlife._run.verification import STACK_UPDATES
from fastlife.reference._arrays import step_board
from fastlife.reference._noise import perturb

# Each step of the reference costs as much again as a board of this many cells.
STEP_CELLS = 1 << 16
# Under noise it is this many times slower.
NOISE_COST = 8
# When a batch cannot be checked in full, boards are given up before generations are, down to this many.
FEWEST_BOARDS = 4


def step_verified(
    ensemble: Ensemble, batch: Integers, engine: StackEngine, generations: int, share: float
) -> None:
    """Step a loaded batch. All of a small job is checked; of a large one, both ends of some boards' runs."""
    height, width = ensemble.shape
    cost = (height * width + STEP_CELLS) * (NOISE_COST if ensemble.noise else 1)
    steps = max(1, int(share * STACK_UPDATES) * len(batch) // (ensemble.count * cost))
    boards = min(len(batch), max(FEWEST_BOARDS, steps // max(generations, 1)))
    inner = np.random.default_rng(batch[0]).permutation(len(batch))
    sample = list(dict.fromkeys([0, len(batch) - 1, *inner[:boards].tolist()]))[:boards]
    opening = generations if steps >= boards * generations else min(generations, 1 + steps // (2 * boards))
    closing = min(opening, generations - opening)

    def check(before: list[NDArray[np.uint8]], first: int, last: int) -> None:
        engine.step(last - first)
        after = engine.read()
        for position, expected in zip(sample, before, strict=True):
            transition = ensemble.rule(batch[position])._transition
            noise, start = ensemble.noise_of(batch[position])
            for generation in range(start + first, start + last):
                stepped = step_board(expected, transition, ensemble.boundary)
                expected = perturb(expected, stepped, noise, generation)
            if len(wrong := np.argwhere(after[position] != expected)):
                error = VerificationError(last, (int(wrong[0, 0]), int(wrong[0, 1])))
                error.add_note(f"in board {batch[position]} of the stack, counted in reading order")
                raise error

    states = ensemble.rule(batch[0]).states
    check([as_states(ensemble.board(index), states) for index in batch[sample]], 0, opening)
    if closing:
        engine.step(generations - opening - closing)
        check(list(engine.read()[sample]), generations - closing, generations)

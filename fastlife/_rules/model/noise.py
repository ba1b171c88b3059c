"""Random dynamics as plain data. docs/noise.md specifies the draws."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_probability, as_seed, quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._rules.model.boundary import Boundary
from fastlife._rules.model.transition import Transition

# Binary digits in the random number that a cell draws.
DIGITS = 32


class Place(NamedTuple):
    """Where a board lies in a stack, and in a taller board if it is a slab. Its draws depend on both."""

    board: int = 0
    top: int = 0
    height: int | None = None

    def rows(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the rows of the whole board for the slab's `own` rows."""
        return own if self.height is None else (own + self.top) % self.height


@dataclass(frozen=True, init=False)
class Noise:
    """Asynchronous updating, and random births and deaths, for a two-state rule of radius 1 on a board.

    A draw depends only on the seed, the generation's number, the board's index in a stack and the
    cell's place. Probabilities resolve to 2^-32.

    Parameters
    ----------
    update : float
        The chance that a cell takes the rule's result in a generation. Otherwise it keeps its state.
    birth, death : float
        After that, the chance that a dead cell comes alive, and that a live one dies.
    seed : int, optional
        By default one is drawn, and kept in `seed`.

    Examples
    --------
    >>> Noise(update=0.9, seed=1)
    Noise(update=0.9, birth=0.0, death=0.0, seed=1)
    """

    __module__ = "fastlife"  # Pickles name a class by its module, and only the public name is permanent.

    update: float
    birth: float
    death: float
    seed: int
    _place = Place()

    def __init__(
        self, update: float = 1.0, birth: float = 0.0, death: float = 0.0, seed: int | None = None
    ) -> None:
        for name, chance in ("update", update), ("birth", birth), ("death", death):
            vars(self)[name] = as_probability(chance, name)
        vars(self)["seed"] = as_seed(seed)

    @property
    def _thresholds(self) -> tuple[int, ...]:
        """The thresholds of an update, a birth and a death. Each happens if a cell draws a lower number."""
        return tuple(round(chance * 2**DIGITS) for chance in (self.update, self.birth, self.death))

    def _at(self, place: Place) -> Noise:
        placed = Noise(self.update, self.birth, self.death, self.seed)
        vars(placed)["_place"] = place
        return placed

    def __reduce__(self) -> tuple[Any, ...]:
        return Noise, (self.update, self.birth, self.death, self.seed)


NO_NOISE = Noise(seed=0)


def as_noise(noise: object) -> Noise | None:
    if noise is not None and not isinstance(noise, Noise):
        raise BoardError(f"noise must be a Noise, such as fl.Noise(update=0.9), not {quote(noise)}")
    return noise


def to_record(noise: Noise | None) -> dict[str, Any]:
    """Return the entry for `noise`, if any, in a checkpoint's or a pickle's record."""
    return {"noise": asdict(noise)} if noise else {}


def from_record(record: dict[str, Any]) -> Noise | None:
    stored = record.get("noise")
    if stored is None:
        return None
    if not isinstance(stored, dict) or stored.keys() != asdict(NO_NOISE).keys() or stored["seed"] is None:
        raise BoardError(f"its noise must have an update, a birth, a death and a seed, not {quote(stored)}")
    return Noise(**stored)


def effective(noise: Noise | None) -> Noise | None:
    """Return `noise`, or None if it can never change a cell."""
    return noise if noise and noise._thresholds != (2**DIGITS, 0, 0) else None


def require_fit(noise: Noise | None, transition: Transition, boundary: Boundary) -> None:
    """Refuse noise on the plane, or under a rule with more than two states or a radius over 1."""
    if not effective(noise):
        return
    if boundary.unbounded:
        raise RuleError("noise needs a bounded board, not the plane: give a size (shape= or --size)")
    if transition.states > 2:
        raise RuleError(f"noise needs a rule with two states, and this one has {transition.states}")
    if transition.radius > 1:
        raise RuleError(f"noise needs a rule of radius 1, and this one has radius {transition.radius}")


def require_generation(noise: Noise | None, first_generation: object) -> None:
    """Refuse to step an array under noise without a `first_generation`, as an array has none of its own."""
    if first_generation is None and effective(noise):
        raise BoardError(
            "an array under noise needs first_generation=, or a loop would repeat its draws: pass 0 or the "
            "loop's count, or use a Grid, which counts its generations"
        )


def require_none(noise: Noise | None, what: str) -> None:
    if effective(noise):
        raise BoardError(
            f"{what} does not work under noise, since no state is sure to repeat; "
            "fl.Grid(grid, noise=fl.Noise()) is the grid without it"
        )

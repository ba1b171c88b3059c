"""The mean series of a sweep. Sums are exact integers, so a mean does not depend on the batches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers

COLUMNS = "density_mean", "density_error", "activity_mean", "activity_error"


class Sums(NamedTuple):
    """The totals of some soups of one combination. Each list has an entry for each sampled generation."""

    soups: int
    populations: list[int]
    population_squares: list[int]
    activities: list[int]
    activity_squares: list[int]

    @classmethod
    def of(cls, populations: Integers, activities: Integers) -> Sums:
        """Return the sums of two series, which each have the shape (soups, generations)."""
        sums = []
        for series in populations, activities:
            exact = series if len(series) * int(series.max()) ** 2 < 2**63 else series.astype(object)
            sums += [exact.sum(axis=0).tolist(), (exact * exact).sum(axis=0).tolist()]
        return cls(len(populations), *sums)

    def plus(self, other: Sums) -> Sums:
        sums = np.array(self[1:], object) + np.array(other[1:], object)
        return Sums(self.soups + other.soups, *sums.tolist())

    def means(self, cells: int) -> Iterator[tuple[float | None, ...]]:
        """Yield the COLUMNS for each generation, for boards of `cells` cells.

        One soup has no standard error.
        """
        for population, population_squares, activity, activity_squares in zip(*self[1:], strict=True):
            yield (
                *self._mean(population, population_squares, cells),
                *self._mean(activity, activity_squares, cells),
            )

    def _mean(self, total: int, squares: int, cells: int) -> tuple[float, float | None]:
        soups = self.soups
        error = math.sqrt((soups * squares - total**2) / (soups - 1)) / (soups * cells) if soups > 1 else None
        return total / (soups * cells), error

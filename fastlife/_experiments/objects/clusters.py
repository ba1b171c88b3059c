"""Cells in groups that cannot affect each other, with each kind of group classified once.

Common objects can lie side by side in countless ways. So each island of touching cells is tried first: if
it repeats alone, through just the cells that it uses in the cluster, its neighbours make no difference to it.
Only a cluster with some other island has to be classified as a whole.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._engines.arena.labelling import FIRST, HASH, REACH, RIGHT, TOP, describe, label
from fastlife._experiments.objects.classifier import Classifier, Objects
from fastlife._experiments.objects.codes import Cell

# The most generations for which an island is run alone. A longer period is found with the whole cluster.
ISLAND_PERIOD = 32

Group = dict[Cell, bool]  # the cells of a cluster or an island, and whether each is alive now


class Found(NamedTuple):
    kinds: list[Objects | None]  # None for a cluster that does not repeat
    which: Integers  # for each island or cluster, its kind
    boxes: Integers  # and its top, left, bottom and right, all inclusive


class Clusters:
    """The groups of cells that lie within `reach` of each other.

    `rows` and `columns` list, in reading order, every cell that lives at some time during a watch. `alive`
    says which of them are alive now.
    """

    def __init__(
        self, rows: Integers, columns: Integers, alive: NDArray[np.bool_], reach: int = REACH
    ) -> None:
        self._cells = np.ascontiguousarray(rows), np.ascontiguousarray(columns), alive
        self._labels = np.empty(len(rows), np.int64)
        records = np.zeros((label(*self._cells[:2], reach, self._labels), FIRST + 1), np.int64)
        describe(*self._cells, self._labels, records)
        self._hashes, self._firsts = records[:, HASH] + reach, records[:, FIRST]
        self.boxes = records[:, TOP : RIGHT + 1]

    def classify(self, is_chosen: NDArray[np.bool_], classifier: Classifier, longest_period: int) -> Found:
        """Return the objects of each chosen cluster, island by island where the islands repeat alone."""
        islands = Clusters(*self._cells, reach=1)
        owners = self._labels[islands._firsts]
        kinds, which = islands._kinds(
            np.arange(len(owners)), classifier, lambda island: _alone(island, classifier)
        )
        is_whole = np.zeros_like(is_chosen)
        is_whole[owners[np.array([objects is None for objects in kinds], bool)[which]]] = True
        apart, whole = np.flatnonzero((is_chosen & ~is_whole)[owners]), np.flatnonzero(is_chosen & is_whole)
        more_kinds, more_which = self._kinds(
            whole, classifier, lambda cluster: classifier.classify(live_cells(cluster), longest_period)
        )
        return Found(
            kinds + more_kinds,
            np.concatenate([which[apart], len(kinds) + more_which]),
            np.concatenate([islands.boxes[apart], self.boxes[whole]]),
        )

    def groups(self, clusters: Integers | list[int]) -> dict[int, Group]:
        is_wanted = np.zeros(len(self.boxes), bool)
        is_wanted[clusters] = True
        members = np.flatnonzero(is_wanted[self._labels] if len(clusters) else ())
        groups: dict[int, Group] = {}
        for cluster, row, column, alive in zip(
            *(each[members].tolist() for each in (self._labels, *self._cells)), strict=True
        ):
            groups.setdefault(cluster, {})[row, column] = alive
        return groups

    def _kinds(
        self, chosen: Integers, classifier: Classifier, judge: Callable[[Group], Objects | None]
    ) -> tuple[list[Objects | None], Integers]:
        """Return the objects of each kind among the `chosen` clusters, and the kind of each cluster.

        `judge` is called once for each kind that the classifier does not remember.
        """
        hashes, examples, which = np.unique(self._hashes[chosen], return_index=True, return_inverse=True)
        kinds = [classifier.known.get(each) for each in hashes.tolist()]
        new = {int(chosen[examples[kind]]): kind for kind, objects in enumerate(kinds) if objects is None}
        for cluster, group in self.groups(list(new)).items():
            if objects := judge(group):
                classifier.remember(int(self._hashes[cluster]), objects)
                kinds[new[cluster]] = objects
        return [None if objects is _DEPENDENT else objects for objects in kinds], which


# What is remembered of an island that needs its neighbours.
_DEPENDENT = Objects((), 0, (0, 0))


def live_cells(group: Group) -> list[Cell]:
    return [cell for cell, alive in group.items() if alive]


def _alone(island: Group, classifier: Classifier) -> Objects | None:
    """Return an island's objects, or _DEPENDENT unless it repeats alone through just its own cells."""
    cells = live_cells(island)
    cycle = classifier.cycle(cells, ISLAND_PERIOD) if cells else None
    if cycle is None or any(cycle.shift) or cycle.cells() != island.keys():
        return _DEPENDENT
    return classifier.classify(cells, cycle.period)

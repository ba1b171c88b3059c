"""The objects that each of a batch of small patterns leaves, from the arena's lists of cells."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines.arena import remains
from fastlife._engines.arena.arena import Soups
from fastlife._engines.arena.batches import Workspace
from fastlife._engines.arena.settling import IN_DOUBT, SETTLED
from fastlife._experiments.fates.findings import FARTHEST
from fastlife._experiments.objects.classifier import LONGEST_PERIOD, Classifier
from fastlife._experiments.objects.clusters import Clusters
from fastlife._run.deadline import check_deadline


class Harvest(NamedTuple):
    """All the objects of some soups. `soups` and `which` have an entry for each object."""

    codes: list[str]  # in alphabetical order
    soups: Integers
    which: Integers  # the index of the object's code

    def totals(self) -> Iterator[tuple[str, int, int]]:
        """Yield each code with its count and the first soup that holds it."""
        counts = np.bincount(self.which, minlength=len(self.codes))
        firsts = np.full(len(self.codes), FARTHEST)
        np.minimum.at(firsts, self.which, self.soups)
        return (each for each in zip(self.codes, counts.tolist(), firsts.tolist(), strict=True) if each[1])

    def by_soup(self) -> Iterator[tuple[int, Counter[str]]]:
        """Yield each soup that holds any object, with its counts, commonest first."""
        pairs, counts = np.unique(self.soups * len(self.codes) + self.which, return_counts=True)
        soups, which = np.divmod(pairs, max(len(self.codes), 1))
        order = np.lexsort((-counts, soups))
        items = zip(np.array(self.codes, object)[which[order]].tolist(), counts[order].tolist(), strict=True)
        for soup, size in zip(*(each.tolist() for each in np.unique(soups, return_counts=True)), strict=True):
            yield soup, Counter(dict(itertools.islice(items, size)))


def harvests(
    soups: Soups, classifier: Classifier, limit: int, space: Workspace, stages: Integers
) -> Iterator[Harvest]:
    """Yield the objects of the soups, in parts. A soup whose stage does not end as SETTLED is left out."""
    for keys in remains.list_remains(soups, classifier.transition, min(limit, FARTHEST), space, stages):
        check_deadline()
        yield _classify(keys, classifier, stages)


def _classify(keys: Integers, classifier: Classifier, stages: Integers) -> Harvest:
    """Return the objects in an arena's cells. Mark a soup IN_DOUBT if one of its clusters does not repeat."""
    keys.sort()
    keys = keys[np.diff(keys >> 1, prepend=-1) != 0]
    rows, columns = keys >> 1 + remains.COLUMN_BITS, keys >> 1 & (1 << remains.COLUMN_BITS) - 1
    clusters = Clusters(rows, columns, keys & 1 == 0)
    kinds, which, boxes = clusters.classify(np.ones(len(clusters.boxes), bool), classifier, LONGEST_PERIOD)
    soups = boxes[:, 0] >> remains.ROW_BITS
    stages[soups[np.array([objects is None for objects in kinds], bool)[which]]] = IN_DOUBT
    # Each cluster stands for as many objects as its kind has codes.
    listed = [code for objects in kinds if objects for code in objects.codes]
    codes, numbers = np.unique(np.array(listed, object), return_inverse=True)
    sizes = np.array([len(objects.codes) if objects else 0 for objects in kinds], np.int64)
    repeats = sizes[which] * (stages[soups] == SETTLED)
    places = np.repeat(sizes.cumsum()[which] - repeats.cumsum(), repeats) + np.arange(repeats.sum())
    return Harvest(codes.tolist(), np.repeat(soups, repeats), numbers[places])

"""`soup_census`: the objects that Catagolue's soups leave."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_count
from fastlife._base.array_types import Bytes
from fastlife._base.errors import LimitError
from fastlife._base.progress import progress_bar
from fastlife._engines import Options
from fastlife._engines.arena.batches import Workspace, can_run, new_workspace, soups_from_stack
from fastlife._engines.arena.settling import SETTLED, TOO_LARGE, WAITING
from fastlife._experiments.objects.batches import harvests
from fastlife._experiments.objects.census import try_census
from fastlife._experiments.objects.classifier import classifier_for
from fastlife._experiments.objects.codes import UNCLASSIFIED, common_name
from fastlife._experiments.objects.soups import ASYMMETRIC, as_line, as_symmetry, make_soups
from fastlife._grid import sources
from fastlife._rules import RuleArgument, resolve
from fastlife._rules.model.boundary import PLANE
from fastlife._run.deadline import check_deadline, time_limit
from fastlife._run.run import Run

# Batches double while they take fewer seconds than this, so that progress shows and a stop is prompt.
BATCH_SECONDS = 0.15
# The most soups that a batch has for each worker, which bounds the batch's memory.
MOST_FOR_A_WORKER = 2048
# The generations within which a soup must settle: about twice those of the longest-lived soup known in Life.
MOST_GENERATIONS = 100_000

Tally = dict[str, tuple[int, int]]  # for each code, its count and the first soup that holds it


class Found(NamedTuple):
    """What a batch of soups left."""

    soups: int
    objects: list[tuple[str, int, int]]  # a code, a count, and the first soup that adds to the count
    seconds: float


def soup_census(
    count: int,
    *,
    root: str,
    first: int = 0,
    symmetry: str = ASYMMETRIC,
    rule: RuleArgument = None,
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[Any]:
    """Count the objects that `count` random soups leave on the plane.

    Soup i is ``catagolue_soup(f"{root}{i}", symmetry)``, and is counted as by `census` with a limit of
    100,000 generations. A soup that has neither settled nor grown by then counts as one "unclassified".

    Parameters
    ----------
    count : int
    root : str
    first : int
        The index of the first soup. The counts of separate ranges add up.
    symmetry : str
        One of Catagolue's: C1, 8x32, 4x64, 2x128, 1x256, C2_1, C2_2, C2_4, C4_1, C4_4, D2_+1, D2_+2, D2_x,
        D4_+1, D4_+2, D4_+4, D4_x1, D4_x4, D8_1 or D8_4. A C1 soup is 16 x 16 cells with no symmetry.
    rule : Rule or str, optional
        Life by default. It must be isotropic, with two states, radius 1 and no B0.
    threads, progress, timeout
        As in `step`.

    Returns
    -------
    ndarray
        A structured array with a row for each kind of object, commonest first. Its fields are apgcode,
        name, count and first_soup. The labels of `census` count among the apgcodes.

    Examples
    --------
    >>> soup_census(1, root="k_fastlife", first=2)[["name", "count"]].tolist()
    [('blinker', 6), ('block', 2), ('ship', 1)]
    """
    search = Search(root, first, count, rule, threads, symmetry)
    with time_limit(timeout), progress_bar(search.count, progress, "soup") as report:
        for done in search.batches():
            report(done)
    return search.table()


class Search:
    """The checked arguments of `soup_census`, and the `tally` of the soups that are `done`."""

    def __init__(self, root: Any, first: Any, count: Any, rule: Any, threads: Any, symmetry: Any) -> None:
        self.root, self.symmetry = as_line(root, "root"), as_symmetry(symmetry)
        self.first, self.count = as_count(first, "first"), as_count(count, "count")
        if self.first + self.count > 1 << 63:
            raise LimitError("a soup's index must be below 2^63")
        self.rule = resolve(rule, "expand")[0]
        self._classifier, self._options = classifier_for(self.rule), Options.checked("auto", threads)
        self.tally: Tally = {}
        self.done = 0

    def batches(self, share: Callable[[Iterator[range]], Iterable[Found]] | None = None) -> Iterator[int]:
        """Run the soups that are left, in batches. After each batch, yield how many soups are done.

        `share` computes the batches, if they are not to be computed in this process.
        """
        size = workers = self._options.workers

        def tasks() -> Iterator[range]:
            start, end = self.first + self.done, self.first + self.count
            while start < end:
                yield (indices := range(start, min(start + size, end)))
                start = indices.stop

        for soups, found, seconds in share(tasks()) if share else map(self.compute, tasks()):
            self.tally, self.done = _added(self.tally, found), self.done + soups
            size = (
                min(2 * soups, workers * MOST_FOR_A_WORKER)
                if seconds < BATCH_SECONDS
                else max(workers, soups * 3 // 4)
            )
            yield self.done

    def compute(self, indices: range) -> Found:
        check_deadline()
        began = time.monotonic()
        soups = make_soups([f"{self.root}{index}" for index in indices], self.symmetry)
        objects = [(code, count, indices[soup]) for code, count, soup in self._objects(soups)]
        return Found(len(indices), objects, time.monotonic() - began)

    @functools.cached_property
    def _space(self) -> Workspace:
        return new_workspace(self._options.workers)

    def table(self) -> NDArray[Any]:
        transition = self.rule._transition
        rows = [(code, common_name(code, transition), *found) for code, found in self.tally.items()]
        rows.sort(key=lambda row: (-row[2], row[0]))
        code_length, name_length = (
            max((len(str(row[field])) for row in rows), default=0) or 1 for field in (0, 1)
        )
        fields = [("apgcode", np.str_, code_length), ("name", np.str_, name_length)]
        return np.array(rows, [*fields, ("count", np.int64), ("first_soup", np.int64)])

    def _objects(self, soups: Bytes) -> Iterator[tuple[str, int, int]]:
        """Yield codes, each with a count and the first of `soups` that adds to the count."""
        stages = np.full(len(soups), WAITING if can_run(self.rule._transition) else TOO_LARGE)
        for found in harvests(
            soups_from_stack(soups), self._classifier, MOST_GENERATIONS, self._space, stages
        ):
            yield from found.totals()
        for soup in np.flatnonzero(stages != SETTLED).tolist():
            run = Run(sources.from_array(soups[soup], self.rule, PLANE), self._options)
            counts = try_census(run, MOST_GENERATIONS)
            for code, count in [(UNCLASSIFIED, 1)] if counts is None else counts.items():
                yield code, count, soup


def _added(tally: Tally, objects: Iterable[tuple[str, int, int]]) -> Tally:
    """Return a copy of `tally` with the `objects` added, so that an interrupt leaves the old tally whole."""
    tally = dict(tally)
    for code, count, soup in objects:
        earlier_count, earlier_soup = tally.get(code, (0, soup))
        tally[code] = earlier_count + count, min(earlier_soup, soup)
    return tally

"""`soup_census`: the objects that Catagolue's standard soups leave."""

from __future__ import annotations

import functools
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._base.progress import progress_bar
from fastlife._engines import Options
from fastlife._engines.arena import settling
from fastlife._experiments.objects.census import LONGEST_PERIOD, OLD_AGE, take_census
from fastlife._experiments.objects.classifier import classifier_for
from fastlife._experiments.objects.clusters import Clusters
from fastlife._experiments.objects.codes import UNCLASSIFIED, common_name
from fastlife._grid import sources
from fastlife._jit import DISABLED
from fastlife._rules import RuleArgument, resolve
from fastlife._rules.model.boundary import PLANE
from fastlife._run.deadline import check_deadline, time_limit
from fastlife._run.run import Run

# Batches double while they take less than this, so that progress shows and Ctrl-C is prompt.
BATCH_SECONDS, MOST_FOR_A_WORKER = 0.15, 2048
# A soup that the compiled loop gives up on is run on the plane for at most this long.
MOST_GENERATIONS = 2 * OLD_AGE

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
    rule: RuleArgument = None,
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[Any]:
    """Count the objects that `count` random soups of 16 x 16 cells leave on the plane.

    Soup i is the SHA-256 of `root` followed by i in decimal, as in apgsearch and Catagolue.

    Parameters
    ----------
    count : int
    root : str
    first : int
        The index of the first soup. The counts of separate ranges add up.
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
    search = Search(root, first, count, rule, threads)
    with time_limit(timeout), progress_bar(search.count, progress, "soup") as report:
        for done in search.batches():
            report(done)
    return search.table()


def standard_soups(root: str, indices: range) -> NDArray[np.uint8]:
    digests = b"".join(hashlib.sha256(f"{root}{index}".encode()).digest() for index in indices)
    return np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, settling.SOUP_SIDE, settling.SOUP_SIDE)


class Search:
    """The checked arguments of `soup_census`, and the `tally` of the soups that are `done`."""

    def __init__(self, root: Any, first: Any, count: Any, rule: Any, threads: Any) -> None:
        if not isinstance(root, str) or not root.isprintable():
            raise BoardError(f"root must be a line of text, not {quote(root)}")
        self.root, self.first, self.count = root, as_count(first, "first"), as_count(count, "count")
        if self.first + self.count > 1 << 63:
            raise LimitError("a soup's index must be below 2^63")
        self.rule = resolve(rule, PLANE)[0]
        self._classifier, self._options = classifier_for(self.rule), Options.checked("auto", threads)
        self.tally: Tally = {}
        self.done = 0

    def batches(self, share: Callable[[Iterator[range]], Iterable[Found]] | None = None) -> Iterator[int]:
        """Run the soups left, in batches that `share` computes. After each, yield how many are done."""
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
        began, soups = time.monotonic(), standard_soups(self.root, indices)
        objects = [(code, count, indices[soup]) for code, count, soup in self._objects(soups, self._space)]
        return Found(len(indices), objects, time.monotonic() - began)

    @functools.cached_property
    def _space(self) -> settling.Workspace:
        return settling.new_workspace(self._options.workers)

    def table(self) -> NDArray[Any]:
        transition = self.rule._transition
        rows = [(code, common_name(code, transition), *found) for code, found in self.tally.items()]
        rows.sort(key=lambda row: (-row[2], row[0]))
        code_length, name_length = (
            max((len(str(row[field])) for row in rows), default=0) or 1 for field in (0, 1)
        )
        fields = [("apgcode", np.str_, code_length), ("name", np.str_, name_length)]
        return np.array(rows, [*fields, ("count", np.int64), ("first_soup", np.int64)])

    def _objects(self, soups: NDArray[np.uint8], space: settling.Workspace) -> Iterator[tuple[str, int, int]]:
        """Codes, each with a count and the first of `soups` that adds to it."""
        outcomes = np.zeros(len(soups), np.int64)
        for keys in settling.settle(soups, self.rule._transition, space, outcomes):
            yield from self._classify(keys, outcomes)
        for soup in np.flatnonzero(outcomes < 0).tolist():
            yield from ((code, count, soup) for code, count in self._on_the_plane(soups[soup]).items())

    def _classify(
        self, keys: NDArray[np.int64], outcomes: NDArray[np.int64]
    ) -> Iterator[tuple[str, int, int]]:
        """A soup with a cluster that does not repeat is left out, and marked as in doubt."""
        keys.sort()
        keys = keys[np.diff(keys >> 1, prepend=-1) != 0]
        rows, columns = np.divmod(keys >> 1, 1 << settling.COLUMN_BITS)
        clusters = Clusters(rows, columns, keys & 1 == 0)
        everything = np.ones(len(clusters.boxes), bool)
        kinds, which, boxes = clusters.classify(everything, self._classifier, LONGEST_PERIOD)
        soups = boxes[:, 0] >> settling.ROW_BITS
        outcomes[soups[np.array([objects is None for objects in kinds], bool)[which]]] = settling.IN_DOUBT
        is_counted = outcomes[soups] > 0
        counts, firsts = (
            np.bincount(which[is_counted], minlength=len(kinds)),
            np.full(len(kinds), len(outcomes)),
        )
        np.minimum.at(firsts, which[is_counted], soups[is_counted])
        for objects, count, soup in zip(kinds, counts.tolist(), firsts.tolist(), strict=True):
            yield from ((code, count, soup) for code in (objects.codes if objects and count else ()))

    def _on_the_plane(self, soup: NDArray[np.uint8]) -> dict[str, int]:
        options = self._options if DISABLED else self._options._replace(backend="packed")
        try:
            return take_census(Run(sources.from_array(soup, self.rule, PLANE), options), MOST_GENERATIONS)
        except LimitError:
            check_deadline()
            return {UNCLASSIFIED: 1}


def _added(tally: Tally, objects: Iterable[tuple[str, int, int]]) -> Tally:
    """A new tally, so that an interrupt leaves the old one whole."""
    tally = dict(tally)
    for code, count, soup in objects:
        earlier_count, earlier_soup = tally.get(code, (0, soup))
        tally[code] = earlier_count + count, min(earlier_soup, soup)
    return tally

"""`census` and `apgcode`: what a grid becomes, and the name of one object."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._base import memory
from fastlife._base.arguments import as_board, as_count
from fastlife._base.errors import BoardError, LimitError
from fastlife._base.progress import progress_bar
from fastlife._cells import Snapshot, Tiles
from fastlife._engines import Options
from fastlife._engines.arena.batches import new_workspace
from fastlife._engines.arena.settling import SETTLED, WAITING
from fastlife._experiments.fates.findings import ACROSS, DOWN, PERIOD, TRANSIENT
from fastlife._experiments.fates.grid_cycles import Place, find_cycle
from fastlife._experiments.fates.small import as_patterns, is_list_of_boards, small_batches
from fastlife._experiments.objects.batches import harvests
from fastlife._experiments.objects.classifier import (
    LONGEST_PERIOD,
    LONGEST_SIDE,
    Classifier,
    as_cells,
    classifier_for,
)
from fastlife._experiments.objects.codes import code_of, is_spelt_out
from fastlife._experiments.objects.plane import census_if_settled, census_of_plane
from fastlife._experiments.objects.survey import LONGEST_TRIAL, survey
from fastlife._grid import sources
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._rules import BoundaryArgument, Rule, RuleArgument, resolve
from fastlife._rules.model.boundary import DEAD, PLANE
from fastlife._rules.model.noise import require_none
from fastlife._run.deadline import time_limit
from fastlife._run.run import Run
from fastlife._run.watching import watching

# Times that the survey of a board is repeated while it has doubts. A ship that flies past an object on a
# torus is in that object's cluster meanwhile, and the cluster does not repeat.
RETRIES = 6
# Generations between those surveys, in which the ship moves on.
RETRY_GENERATIONS = 37
# About the bytes that the Counter of a soup takes.
_COUNTER_BYTES = 400


@keeps_to_max_memory
def census(
    board: ArrayLike | Grid | Sequence[ArrayLike | Grid],
    max_generations: int = 10**6,
    *,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> Any:
    """Run a copy of a board or plane until it has settled, and count its objects.

    Parameters
    ----------
    board : array_like, Grid or a list of those
        A stack or a list gives a list of Counters. On the plane, small patterns then take about as long as
        the soups of a search.
    max_generations : int
        A board that has not settled by then raises LimitError.
    rule, boundary, backend, threads, progress, timeout
        As in `step`. An array needs a boundary, which is "expand" for a pattern. The rule must be
        isotropic, with two states, radius 1 and no B0. A plane that keeps growing past generation 8,192
        may move from the packed or the uint8 back end to HashLife.

    Returns
    -------
    collections.Counter
        Of apgcodes and three labels: "edge" for an object that depends on an edge, "unclassified" for one
        that was not seen to repeat, and "growing" for a whole plane that is still growing at
        `max_generations`, or has exploded.

    Examples
    --------
    >>> census([[0, 1, 1], [1, 1, 0], [0, 1, 0]], boundary="expand").most_common(2)
    [('xs4_33', 8), ('xq4_153', 6)]
    >>> census([np.ones((1, 3)), np.ones((1, 4))], boundary="expand")
    [Counter({'xp2_7': 1}), Counter({'xs6_696': 1})]
    """
    limit, options = as_count(max_generations, "max_generations"), Options.checked(backend, threads)
    if not _is_many(board):
        run = _start(board, rule, boundary, options)
        with watching(limit, progress, timeout) as run.hooks:
            return take_census(run, limit)
    boards = _flattened(board)
    memory.require(_COUNTER_BYTES * len(boards), f"a census of {len(boards):,} patterns")
    with time_limit(timeout), progress_bar(len(boards), progress, "pattern") as report:
        found: dict[int, Counter[str]] = {}
        if _are_on_the_plane(boards, rule, boundary):
            found = _count_small(as_patterns(boards, rule, boundary, options), limit, report)
        for index in range(len(boards)):
            if index not in found:
                run = _start(boards[index], rule, boundary, options)
                found[index] = take_census(run, limit, f"pattern {index}")
                report(len(found))
    return _nested((found[index] for index in range(len(boards))), board)


@keeps_to_max_memory
def apgcode(grid: ArrayLike | Grid) -> str:
    """Catagolue's code for a still life, an oscillator or a spaceship, the same in every phase and direction.

    All the live cells count as one object, alone on the plane. Raises BoardError if they do not repeat.

    Examples
    --------
    >>> apgcode([[0, 1, 0], [0, 0, 1], [1, 1, 1]])
    'xq4_153'
    """
    if isinstance(grid, Grid):
        code = grid._run.export(lambda snapshot: code_if_periodic(snapshot, LONGEST_PERIOD))
    else:
        code = code_if_periodic(sources.from_array(grid, None, None), LONGEST_PERIOD)
    if code is None:
        raise BoardError(
            f"these cells do not come back within {LONGEST_PERIOD} generations, so they are no still life, "
            "oscillator or spaceship; fl.census names what they become"
        )
    return code


def take_census(run: Run, limit: int, name: str = "the pattern") -> Counter[str]:
    """Return the objects that `run` becomes, commonest first. The run is used up."""
    if (counts := try_census(run, limit)) is None:
        raise LimitError(
            f"{name} has not settled within {limit:,} generations, or holds an object with a period over "
            f"{LONGEST_TRIAL:,}"
        )
    return Counter(dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))


def try_census(run: Run, limit: int) -> Counter[str] | None:
    """Return the objects that `run` becomes, or None if it has not settled by the `limit`."""
    require_none(run.noise, "a census")
    classifier = classifier_for(run.rule)
    if run.cells().is_vast:
        Tiles.of(run.cells())  # A census lists every cell in the end. If those cannot fit, say so at once.
    return (_on_board if run.shape else census_of_plane)(run, classifier, limit)


def code_if_periodic(snapshot: Snapshot, longest_period: int) -> str | None:
    """Return the code of all the live cells as one object, or None if they are not back in time."""
    require_none(snapshot.noise, "naming an object")
    classifier = classifier_for(snapshot.rule)
    places = _in_one_piece(snapshot)
    tiles = Tiles.from_coordinates(*places.T)
    if not len(places):
        return code_of([places], 0, 1, False)
    if max(tiles.extent().shape) <= LONGEST_SIDE:  # The classifier soon gives up on a pattern that spreads.
        cycle = classifier.cycle(as_cells(places), longest_period)
        return cycle and code_of(cycle.phases[1:], len(places), cycle.period, any(cycle.shift))
    run = Run(Snapshot(tiles, snapshot.rule, PLANE), Options("packed"))
    findings = find_cycle(run.copy(), longest_period)
    if findings[TRANSIENT] != 0:
        return None
    period = int(findings[PERIOD])
    return code_of(_small_phases(run, period), len(places), period, any(findings[[DOWN, ACROSS]]))


def _is_many(board: Any) -> bool:
    if isinstance(board, list | tuple):
        return not board or is_list_of_boards(board)
    return not isinstance(board, Grid) and getattr(board, "ndim", 2) > 2


def _flattened(boards: Any) -> Any:
    """Return a stack with one leading axis, or a flat list of arrays and grids."""
    if isinstance(boards, list | tuple):
        return [board for part in boards for board in (_flattened(part) if _is_many(part) else [part])]
    stack = as_board(boards, 2)
    return stack.reshape(-1, *stack.shape[-2:])


def _nested(results: Iterator[Any], boards: Any) -> list[Any]:
    """Return the `results` in lists that are nested as the `boards` are."""
    return [_nested(results, part) if _is_many(part) else next(results) for part in boards]


def _are_on_the_plane(boards: Any, rule: Any, boundary: Any) -> bool:
    are_planes = all(isinstance(board, Grid) and board.shape is None for board in boards)
    return len(boards) > 0 and resolve(rule, boundary, boundary=PLANE if are_planes else DEAD)[1].unbounded


def _count_small(patterns: Ensemble, limit: int, report: Callable[[int], object]) -> dict[int, Counter[str]]:
    """Return, by its index, the census of each pattern that settles in an arena."""
    require_none(patterns.noise, "a census")
    found: dict[int, Counter[str]] = {}
    space = None
    for indices, rule, soups in small_batches(patterns):
        space, stages = space or new_workspace(patterns.options.workers), np.full(len(indices), WAITING)
        places = indices.tolist()
        for harvest in harvests(soups, classifier_for(rule), limit, space, stages):
            found.update((places[soup], counts) for soup, counts in harvest.by_soup())
            report(len(found))
        for index in indices[stages == SETTLED].tolist():
            if index not in found:  # The pattern has died out.
                found[index] = Counter()
    return found


def _start(board: Any, rule: Any, boundary: Any, options: Options) -> Run:
    if not isinstance(board, Grid):
        if boundary is None and (rule is None or Rule(rule)._suffix is None):
            raise BoardError(
                "the census of an array depends on its edges: pass boundary='expand' for a pattern, or "
                "the board's own edges, such as 'dead' or 'wrap'"
            )
        return Run(sources.from_array(board, rule, boundary), options)
    with board._derived(rule, boundary, options) as (snapshot, options):
        return Run(snapshot, options)


def _in_one_piece(snapshot: Snapshot) -> NDArray[np.int64]:
    """Return the live cells, with each axis that wraps cut at its widest gap so that no object is split."""
    places, edges = snapshot.cells.coordinates(), snapshot.boundary
    for axis, size in enumerate(snapshot.cells.shape or ()):
        if (edges.rows, edges.columns)[axis] == "wrap" and not edges.twisted and len(places):
            used = np.unique(places[:, axis])
            first = used[np.diff(used, prepend=used[-1] - size).argmax()]
            places[:, axis] = (places[:, axis] - first) % size
    return places


def _small_phases(run: Run, period: int) -> Iterator[NDArray[np.int64]]:
    """Step the run for a period, and yield each phase that is small enough for a code to spell."""
    for _ in range(period):
        if is_spelt_out(*(cells := run.step(1).cells()).extent().shape):
            yield cells.coordinates()


def _on_board(run: Run, classifier: Classifier, limit: int) -> Counter[str] | None:
    place = Place()
    transient, period = find_cycle(run.copy(), limit, place)[[TRANSIENT, PERIOD]].tolist()
    if period < 0:  # The periods of its oscillators may have no common multiple within the limit.
        return census_if_settled(place.run or run, classifier)
    longest_watch = min(period, LONGEST_PERIOD)
    best = survey(run.step(transient), classifier, longest_watch)
    for _ in range(RETRIES if period > RETRY_GENERATIONS else 0):
        if best.doubts:
            later = survey(run.step(RETRY_GENERATIONS), classifier, longest_watch)
            best = min(best, later, key=lambda each: each.doubts)
    return best.counts

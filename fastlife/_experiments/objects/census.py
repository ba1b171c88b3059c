"""`census` and `apgcode`: what a grid becomes, and the name of one object."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.arguments import as_count
from fastlife._base.errors import BoardError, LimitError
from fastlife._base.progress import progress_bar
from fastlife._cells import Snapshot, Tiles
from fastlife._engines import Options
from fastlife._experiments.fates.findings import ACROSS, DOWN, PERIOD, TRANSIENT
from fastlife._experiments.fates.grid_cycles import find_cycle
from fastlife._experiments.objects.classifier import LONGEST_SIDE, Classifier, classifier_for
from fastlife._experiments.objects.codes import GROWING, Cell, code_of, is_spelt_out
from fastlife._experiments.objects.survey import survey
from fastlife._grid import sources
from fastlife._grid.grid import Grid
from fastlife._rules import BoundaryArgument, Rule, RuleArgument
from fastlife._rules.model.boundary import PLANE
from fastlife._rules.model.noise import require_none
from fastlife._run.deadline import time_limit
from fastlife._run.run import Run
from fastlife._run.sampler import count_populations

# The longest period of an object that is looked for.
LONGEST_PERIOD = 4096
# A ship that flies past something on a torus is in its cluster meanwhile. So a survey with doubts is
# repeated this often, this many generations apart.
RETRIES, RETRY_GENERATIONS = 6, 37
# The plane is run in stages, each half as long as all before it. So many populations end each stage.
FIRST_STAGE, MOST_COUNTS = 96, 8192
# A pattern has exploded once it has this many cells, and this many times as many as it began with.
EXPLOSION_CELLS, EXPLOSION_FACTOR = 1 << 18, 16
# No small pattern of Life is known to take this long to settle. After it, a rising population is growth.
OLD_AGE = 1 << 17


def census(
    board: ArrayLike | Grid,
    max_generations: int = 10**6,
    *,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> Counter[str]:
    """Run a copy of a board or plane until it has settled, and count its objects.

    Parameters
    ----------
    board : array_like or Grid
    max_generations : int
        A board that has not settled by then raises LimitError.
    rule, boundary, backend, threads, progress, timeout
        As in `step`. An array needs a boundary, which is "expand" for a pattern. The rule must be
        isotropic, with two states, radius 1 and no B0.

    Returns
    -------
    collections.Counter
        Of apgcodes and three labels: "edge" for an object that depends on an edge, "unclassified" for one
        that was not seen to repeat, and "growing" for a whole plane that grows without end.

    Examples
    --------
    >>> census([[0, 1, 1], [1, 1, 0], [0, 1, 0]], boundary="expand").most_common(2)
    [('xs4_33', 8), ('xq4_153', 6)]
    """
    limit = as_count(max_generations, "max_generations")
    run = _start(board, rule, boundary, Options.checked(backend, threads))
    with time_limit(timeout), progress_bar(limit, progress) as report:
        return take_census(run, limit, report)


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


def take_census(run: Run, limit: int, report: Callable[[int], object] = int) -> Counter[str]:
    """The objects that `run` becomes. It is used up."""
    require_none(run.noise, "a census")
    classifier = classifier_for(run.rule)
    if run.cells().is_vast:
        Tiles.of(run.cells())  # A census lists every cell in the end. If those cannot fit, say so at once.
    counts = _on_board(run, classifier, limit) if run.shape else _on_plane(run, classifier, limit, report)
    if counts is None:
        raise LimitError(f"the pattern has not settled within {limit:,} generations")
    return Counter(dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))


def code_if_periodic(snapshot: Snapshot, longest_period: int) -> str | None:
    require_none(snapshot.noise, "naming an object")
    classifier = classifier_for(snapshot.rule)
    places = _in_one_piece(snapshot)
    tiles = Tiles.from_coordinates(*places.T)
    if not len(places):
        return code_of([[]], 0, 1, False)
    if max(tiles.extent().shape) <= LONGEST_SIDE:  # The classifier gives up at once on what explodes.
        cycle = classifier.cycle([(row, column) for row, column in places.tolist()], longest_period)
        return cycle and code_of(cycle.phases[1:], len(places), cycle.period, any(cycle.shift))
    run = Run(Snapshot(tiles, snapshot.rule, PLANE), Options("packed"))
    findings = find_cycle(run.copy(), longest_period)
    if findings[TRANSIENT] != 0:
        return None
    period = int(findings[PERIOD])
    return code_of(_small_phases(run, period), len(places), period, any(findings[[DOWN, ACROSS]]))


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
    """The live cells. An axis that wraps is cut at its widest gap, so that no object lies across the cut."""
    places, edges = snapshot.cells.coordinates(), snapshot.boundary
    for axis, size in enumerate(snapshot.cells.shape or ()):
        if (edges.rows, edges.columns)[axis] == "wrap" and not edges.twisted and len(places):
            used = np.unique(places[:, axis])
            first = used[np.diff(used, prepend=used[-1] - size).argmax()]
            places[:, axis] = (places[:, axis] - first) % size
    return places


def _small_phases(run: Run, period: int) -> Iterator[list[Cell]]:
    for _ in range(period):
        if is_spelt_out(*(cells := run.step(1).cells()).extent().shape):
            yield [(row, column) for row, column in cells.coordinates().tolist()]


def _on_board(run: Run, classifier: Classifier, limit: int) -> Counter[str] | None:
    transient, period = find_cycle(run.copy(), limit)[[TRANSIENT, PERIOD]].tolist()
    if period < 0:
        return None
    longest_watch = min(period, LONGEST_PERIOD)
    best = survey(run.step(transient), classifier, longest_watch)
    for _ in range(RETRIES if period > RETRY_GENERATIONS else 0):
        if best.doubts:
            later = survey(run.step(RETRY_GENERATIONS), classifier, longest_watch)
            best = min(best, later, key=lambda each: each.doubts)
    return best.counts


def _on_plane(
    run: Run, classifier: Classifier, limit: int, report: Callable[[int], object]
) -> Counter[str] | None:
    age, peaks, rising_stages = 0, [run.cells().population()], 0
    while True:
        stage = min(max(FIRST_STAGE, age // 2), limit - age)
        counted = min(stage, MOST_COUNTS)
        counts = count_populations(run.step(stage - counted), counted)
        age += stage
        peaks.append(max(peaks[-1], int(counts.max())))
        report(age)
        rhythm = _rhythm(np.diff(counts))
        gain = counts[-1] - counts[-1 - rhythm]
        if (rhythm and not gain) or (age == limit < FIRST_STAGE):
            # A turn or a flip keeps the population, so a period may be four times the rhythm.
            found = survey(run, classifier, min(4 * rhythm, LONGEST_PERIOD))
            if not found.doubts and not found.ships_may_hit:
                return found.counts
        rising_stages = rising_stages + 1 if gain > 0 and stage >= MOST_COUNTS else 0
        has_exploded = peaks[-1] > max(EXPLOSION_CELLS, EXPLOSION_FACTOR * peaks[0])
        keeps_rising = age >= OLD_AGE and peaks[-1] > 1.5 * peaks[-4] > 1.5**2 * peaks[-7]
        if rising_stages == 2 or has_exploded or keeps_rising:
            return Counter([GROWING])
        if age == limit:
            return None


def _rhythm(series: NDArray[np.int64]) -> int:
    """The least period with which a series repeats at least three times over, or 0."""
    for period in np.flatnonzero(series[1 : len(series) // 3 + 1] == series[:1]) + 1:
        if np.array_equal(series[period:], series[:-period]):
            return int(period)
    return 0

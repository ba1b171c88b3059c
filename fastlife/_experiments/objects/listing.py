"""`objects`: what a grid holds now, and where.

The cells are put in clusters, and each kind of cluster is run alone. An object may be in several pieces
just now, as a shuttle is. So while some cells do not repeat, the grid is watched for longer and longer, and
pieces whose paths come close are tried together.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import RuleError
from fastlife._cells import Snapshot, Tiles
from fastlife._engines import Options, Problem
from fastlife._engines.arena.labelling import REACH, label
from fastlife._experiments.fates.grid_cycles import displacement
from fastlife._experiments.objects.borders import shown, wrapped_axes
from fastlife._experiments.objects.classifier import (
    LONGEST_PERIOD,
    LONGEST_SIDE,
    SPREAD,
    Classifier,
    Part,
    fits_integers,
    has_codes,
)
from fastlife._experiments.objects.codes import UNCLASSIFIED, Cell, common_name
from fastlife._experiments.objects.survey import CELL_BYTES, FIRST_WATCH, SHORTEST_TRIAL, ever_alive
from fastlife._grid import sources
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._planning.table import inherit
from fastlife._rules import Rule
from fastlife._rules.model.boundary import PLANE, Boundary, Shape
from fastlife._rules.model.noise import require_none
from fastlife._run.run import Run
from fastlife._run.sampler import count_populations

# Generations for which the grid is watched, in turn. A cluster is run alone for four times as long.
WATCHES = 1, FIRST_WATCH, 16, 64, 256, LONGEST_PERIOD // 4
# The watching ends once the grid has this many times its first population, as a grid may grow without end.
SWOLLEN = 4
# Cells that are allowed on top of that, so that a small pattern has room to change.
SMALL_GRID = 4096
# Cells that are copied across each seam of a board, and so the size of the largest object found across one.
SEAM_MARGIN = 128
# Cells on each side of the squares in which those margins are copied. A square takes a few megabytes.
_COPIED_SIDE = 256
# Generations for which a cluster runs on an engine before its size is checked again.
_STRIDE = 32
# A cluster with a side of more cells than this steps faster on an engine than as an integer.
_LARGE_SIDE = 64

_NOT_REPEATING = Part([], UNCLASSIFIED, -1, (0, 0))


class _Cells(NamedTuple):
    """Live cells on the plane, in reading order."""

    rows: Integers
    columns: Integers
    states: Bytes


@keeps_to_max_memory
def objects(grid: ArrayLike | Grid) -> NDArray[Any]:
    """List the objects that a grid holds now. The grid need not have settled, as each cluster is run alone.

    Parameters
    ----------
    grid : Grid or array_like
        Under any rule without B0. An array is a pattern of Life.

    Returns
    -------
    ndarray
        A structured array with a row for each object, by the corner of its box. The fields are apgcode,
        name, top, left, bottom, right, period, and displacement, which is the (rows, columns) moved in a
        period. A cluster that does not repeat is "unclassified", with period -1. Other codes are empty under
        a rule that `apgcode` refuses. The box of an object across a seam reaches beyond the board.

    Examples
    --------
    >>> found = objects([[1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0, 1, 1, 1]])
    >>> found[["name", "top", "left", "bottom", "right", "period"]].tolist()
    [('block', 0, 0, 2, 2, 1), ('blinker', 1, 5, 2, 8, 2)]
    """
    if not isinstance(grid, Grid):
        return _list(sources.from_array(grid, None, PLANE), Options())
    with grid._derived(None, None, Options()) as (snapshot, options):
        return _list(snapshot, options)


def _list(snapshot: Snapshot, options: Options) -> NDArray[Any]:
    rule, count = snapshot.rule, snapshot.cells.population()
    require_none(snapshot.noise, "listing objects")
    if rule._transition.fills_space:
        raise RuleError(f"no object is alone under {rule}, in which empty space comes to life")
    memory.require(2 * CELL_BYTES * count, f"grouping {count:,} cells into objects", options.max_memory)
    tiles = _on_the_plane(snapshot)
    rows, columns = tiles.coordinates().T
    cells = _Cells(rows, columns, tiles.states())
    plane = Snapshot(tiles, rule, PLANE)
    options = inherit(Options(), options, Problem.of(plane))
    finder = _Finder(cells, rule, options)
    for watch, clusters in _clusterings(Run(plane, options), cells):
        finder.try_clusters(clusters, max(SHORTEST_TRIAL, 4 * watch), only_in_doubt=watch > FIRST_WATCH)
        if watch >= FIRST_WATCH and finder.which.all():
            break
    return _table(finder, snapshot)


def _on_the_plane(snapshot: Snapshot) -> Tiles:
    """Return the cells, with what lies beyond each seam of a board copied round them."""
    cells, pieces = snapshot.cells, [Tiles.of(snapshot.cells)]
    if cells.shape:
        for places in _beyond_seams(cells.shape, snapshot.boundary):
            originals = shown(places, cells.shape, snapshot.boundary)
            is_cell = originals[:, 0] >= 0
            (rows, columns), states = places[is_cell].T, cells.read_points(*originals[is_cell].T)
            if len(live := np.flatnonzero(states)):
                pieces.append(Tiles.from_coordinates(rows[live], columns[live], states[live], cells.layers))
    return Tiles.union(pieces)


def _beyond_seams(shape: Shape, boundary: Boundary) -> Iterator[Integers]:
    """Yield the (N, 2) places in the margins beyond a board's seams, a square at a time."""
    height, width = shape
    down, across = np.minimum(shape, SEAM_MARGIN) * wrapped_axes(boundary)
    for top, left, bottom, right in (
        (-down, -across, 0, width + across),
        (height, -across, height + down, width + across),
        (0, -across, height, 0),
        (0, width, height, width + across),
    ):
        corners = itertools.product(range(top, bottom, _COPIED_SIDE), range(left, right, _COPIED_SIDE))
        for row, column in corners:
            square = np.mgrid[
                row : min(row + _COPIED_SIDE, bottom), column : min(column + _COPIED_SIDE, right)
            ]
            yield square.reshape(2, -1).T


def _clusterings(run: Run, cells: _Cells) -> Iterator[tuple[int, Integers]]:
    """Yield each watch, and the cluster of each cell after it. The `run` is used up."""
    ever, most = Tiles.of(run.cells().frozen()), SWOLLEN * len(cells.rows) + SMALL_GRID
    for watch in WATCHES:
        while run.generation + 1 < watch:
            if run.cells().population() > most:
                return
            ever = Tiles.union([ever, Tiles.of(ever_alive(run, min(watch - run.generation, _STRIDE)))])
        count = ever.population()
        memory.require(CELL_BYTES * count, f"grouping {count:,} cells into objects", run.options.max_memory)
        rows, columns = np.ascontiguousarray(ever.coordinates().T)
        labels = np.empty(count, np.int64)
        label(rows, columns, REACH * run.rule.radius, labels)
        if watch == 1:
            now = ever
        yield watch, labels[now.read_points(rows, columns) != 0]


class _Finder:
    """Runs clusters alone, and records the object that each cell is found to belong to."""

    def __init__(self, cells: _Cells, rule: Rule, options: Options) -> None:
        self.cells, self._rule, self._options = cells, rule, options
        self._classifier = Classifier(rule._transition) if fits_integers(rule._transition) else None
        self.parts = [_NOT_REPEATING]
        self.which = np.zeros(len(cells.rows), np.int64)  # each cell's index in `parts`
        self.firsts = np.zeros(0, np.int64)  # for each cell, the first cell of its part's cluster
        # The key of a cluster is its cells and their states, counted from its first cell.
        self._known: dict[bytes, Integers] = {}  # the part of each cell of a cluster that repeats
        self._tried: dict[bytes, int] = {}  # the generations for which a cluster has been run

    def try_clusters(self, clusters: Integers, longest_period: int, only_in_doubt: bool) -> None:
        """Run each cluster alone. If it repeats, record which of its objects each of its cells belongs to."""
        members = np.argsort(clusters, kind="stable")
        if only_in_doubt:
            members = members[np.isin(clusters[members], clusters[self.which == 0])]
        starts = np.flatnonzero(np.diff(clusters[members], prepend=-1))
        sizes = np.diff(starts, append=len(members))
        firsts = np.repeat(members[starts], sizes)
        if not len(self.firsts):  # Cells that never repeat stay in the first clusters.
            self.firsts = firsts[np.argsort(members)]
        rows, columns, states = self.cells
        keys = np.column_stack(
            [rows[members] - rows[firsts], columns[members] - columns[firsts], states[members]]
        )
        templates = [
            self._template(keys[start:stop].tobytes(), members[start:stop], longest_period)
            for start, stop in itertools.pairwise([*starts.tolist(), len(members)])
        ]
        found = np.concatenate([self.which[:0], *templates])
        self.which[members[found > 0]], self.firsts[members[found > 0]] = found[found > 0], firsts[found > 0]

    def _template(self, key: bytes, members: Integers, longest_period: int) -> Integers:
        """Return the part of each cell of a cluster, or zeros if the cluster does not repeat."""
        if key not in self._known and self._tried.get(key, 0) < longest_period:
            cluster = _Cells._make(each[members] for each in self.cells)
            self._tried[key] = longest_period
            if parts := self._split(cluster, longest_period):
                numbers = {cell: len(self.parts) + at for at, part in enumerate(parts) for cell in part.cells}
                self._known[key] = np.array([numbers[cell] for cell in _listed(cluster)])
                self.parts += parts
        return self._known[key] if key in self._known else np.zeros(len(members), np.int64)

    def _split(self, cluster: _Cells, longest_period: int) -> list[Part]:
        side = int(max(np.ptp(cluster.rows), np.ptp(cluster.columns)))
        if side > LONGEST_SIDE:
            return []
        if not self._classifier or side > _LARGE_SIDE:
            tiles = Tiles.from_coordinates(*cluster, self._rule._transition.layers)
            start = Run(Snapshot(tiles, self._rule, PLANE), self._options)
            if not (found := _first_return(start, longest_period, side + SPREAD * self._rule.radius)):
                return []
            if not self._classifier:
                return [Part(_listed(cluster), "", *found)]
        cycle = self._classifier.cycle(_listed(cluster), longest_period)
        return self._classifier.parts(cycle) if cycle else []


def _first_return(start: Run, longest_period: int, longest_side: int) -> tuple[int, Cell] | None:
    """Return the period and displacement of a run on an engine, if its cells come back."""
    ahead, follower, population = start.copy(), start.copy(), start.cells().population()
    while ahead.generation < longest_period and 0 < max(ahead.cells().extent().shape) <= longest_side:
        generations = ahead.generation + 1 + np.arange(_STRIDE)
        for period in generations[count_populations(ahead, _STRIDE)[1:] == population].tolist():
            if (shift := displacement(start, follower.step(period - follower.generation))) is not None:
                return period, shift
    return None


def _table(finder: _Finder, snapshot: Snapshot) -> NDArray[Any]:
    members = np.lexsort((finder.which, finder.firsts))
    rows, columns, which = finder.cells.rows[members], finder.cells.columns[members], finder.which[members]
    starts = np.flatnonzero(np.diff(finder.firsts[members], prepend=-1) | np.diff(which, prepend=-1))
    transition = snapshot.rule._transition
    codes = [part.code if part.period < 0 or has_codes(transition) else "" for part in finder.parts]
    fields = {
        "apgcode": np.array(codes)[which[starts]],
        "name": np.array([common_name(code, transition) for code in codes])[which[starts]],
        "top": np.minimum.reduceat(rows, starts),
        "left": np.minimum.reduceat(columns, starts),
        "bottom": np.maximum.reduceat(rows, starts) + 1,
        "right": np.maximum.reduceat(columns, starts) + 1,
        "period": np.array([part.period for part in finder.parts])[which[starts]],
        "displacement": np.array([part.shift for part in finder.parts])[which[starts]],
    }
    table = np.empty(len(starts), [(name, each.dtype, each.shape[1:]) for name, each in fields.items()])
    for name, column in fields.items():
        table[name] = column
    if shape := snapshot.cells.shape:
        # An object near a seam has copies. Keep the one in which its first cell of the board is not itself a
        # copy.
        shown_rows, shown_columns = shown(np.stack([rows, columns], axis=1), shape, snapshot.boundary).T
        is_copy = (shown_rows != rows) | (shown_columns != columns)
        table = table[
            np.minimum.reduceat(2 * (shown_rows * shape[1] + shown_columns) + is_copy, starts) % 2 == 0
        ]
        for first, last, size in ("top", "bottom", shape[0]), ("left", "right", shape[1]):
            # A cluster that goes right round the board has been joined to its own copies.
            goes_round = (table["period"] < 0) & (table[last] - table[first] > size)
            table[first][goes_round], table[last][goes_round] = 0, size
    ordered: NDArray[Any] = table[np.lexsort((table["left"], table["top"]))]
    return ordered


def _listed(cells: _Cells) -> list[Cell]:
    return list(zip(cells.rows.tolist(), cells.columns.tolist(), strict=True))

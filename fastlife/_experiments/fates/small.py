"""Settles many patterns on the plane. The small ones are settled in an arena, like the soups of a search."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.grids import as_ensemble, holds_grids
from fastlife._arrays.rules import RuleArray
from fastlife._base import memory
from fastlife._base.arguments import as_board, as_states
from fastlife._base.array_types import Integers
from fastlife._cells import TILE, Tiles
from fastlife._engines import Options
from fastlife._engines.arena import batches, lifespans
from fastlife._engines.arena.arena import Soups
from fastlife._engines.arena.settling import SETTLED, WAITING
from fastlife._experiments.fates.findings import FARTHEST, FINAL, unsettled
from fastlife._experiments.fates.grid_cycles import find_cycle
from fastlife._grid.grid import Grid
from fastlife._rules import Rule
from fastlife._run.deadline import check_deadline

# The fewest patterns of one rule that go to an arena. Fewer would not repay compiling its loops for the rule.
FEWEST_PATTERNS = 8
# Tiles in a batch, counting at least one for each pattern. A tile takes a kilobyte while it is packed.
BATCH_TILES = 4096


def as_patterns(board: Any, rule: Any, boundary: Any, options: Options) -> Ensemble:
    """Return the user's boards as an Ensemble. On the plane, the arrays of a list may differ in shape."""
    if is_list_of_boards(board) and not holds_grids(board):
        rules = RuleArray(rule, boundary, None)
        arrays = [
            np.asanyarray(each) if isinstance(each, np.ndarray) else as_board(each, 2) for each in board
        ]
        is_stack = len({each.shape for each in arrays}) == 1 and arrays[0].shape[-1] > 1
        if rules.boundary.unbounded and not is_stack and all(each.ndim == 2 for each in arrays):
            originals = [as_board(each, 2) for each in arrays]
            return Ensemble(np.zeros((len(arrays), 1, 1), np.uint8), rules, options, originals=originals)
    return as_ensemble(board, rule, boundary, options)


def is_list_of_boards(board: Any) -> bool:
    depth = 0
    while isinstance(board, list | tuple) and board:
        board, depth = board[0], depth + 1
    return depth > 0 and depth + (2 if isinstance(board, Grid) else getattr(board, "ndim", 0)) > 2


def small_batches(patterns: Ensemble) -> Iterator[tuple[Integers, Rule, Soups]]:
    """Yield the patterns that an arena can take, in batches of one rule, with their indices and that rule."""
    order = np.argsort(patterns.codes, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(patterns.codes[order])) + 1):
        if len(indices) < FEWEST_PATTERNS or not allows_arena(patterns.options):
            continue
        if batches.can_run((rule := patterns.rule(indices[0]))._transition):
            for some, soups in (_from_list if patterns.originals else _from_stack)(patterns, indices):
                yield some, rule, soups


def allows_arena(options: Options) -> bool:
    has_room = options.max_memory is None or options.max_memory >= options.workers * batches.WORKER_BYTES
    return has_room and options.backend in ("auto", "packed")


def find_on_plane(patterns: Ensemble, limit: int, report: Callable[[int], object]) -> Integers:
    """Return the findings for each pattern, except FINAL. `report` is told how many patterns are done."""
    memory.require(128 * patterns.count, f"the fates of {patterns.count:,} patterns")
    findings, is_done, done = unsettled(patterns.count), np.zeros(patterns.count, bool), 0
    space, horizon = None, min(limit, FARTHEST)
    for indices, rule, soups in small_batches(patterns):
        space = space or batches.new_workspace(2 * patterns.options.workers)
        stages = np.full(len(indices), WAITING)
        fates = np.zeros((len(indices), lifespans.ACROSS + 1), np.int64)
        for _ in lifespans.find_fates(soups, rule._transition, horizon, space, stages, fates):
            check_deadline()
            report(done + int(np.count_nonzero(stages == SETTLED)))
        findings[indices, :FINAL], is_known = _as_findings(fates, horizon)
        is_done[indices] = is_known & (stages == SETTLED)
        done += int(is_done[indices].sum())
    for index in np.flatnonzero(~is_done).tolist():
        findings[index] = find_cycle(patterns.run(index), limit)
        report(done := done + 1)
    return findings


def _as_findings(fates: Integers, limit: int) -> tuple[Integers, Any]:
    """Return the findings before FINAL for an arena's `fates`, and whether each pattern's are complete.

    The population at the limit is not known for a pattern whose first period lies across the limit.
    """
    lifespan, period = fates[:, lifespans.LIFESPAN], fates[:, lifespans.PERIOD]
    repeats = period > 0
    cycles = np.where(repeats, [lifespan, period], -1).T
    shifts, population = fates[:, [lifespans.DOWN, lifespans.ACROSS]], fates[:, lifespans.POPULATION]
    findings = np.column_stack([cycles, shifts, np.where(lifespan <= limit, lifespan, -1), population])
    return findings, ~repeats | (lifespan + period <= limit)


def _from_stack(patterns: Ensemble, indices: Integers) -> Iterator[tuple[Integers, Soups]]:
    for some in _cut(indices, patterns.shape):
        yield some, batches.soups_from_stack(patterns.cells(some))


def _from_list(patterns: Ensemble, indices: Integers) -> Iterator[tuple[Integers, Soups]]:
    """Yield batches of a list's small patterns. Grids are taken as tiles, and arrays are stacked by shape."""
    by_shape: dict[tuple[int, int], list[int]] = defaultdict(list)
    waiting: dict[int, Tiles] = {}
    size = 0
    for index in indices.tolist():
        if isinstance(original := patterns.original(index), np.ndarray) and original.ndim == 2:
            by_shape[original.shape].append(index)
        elif (tiles := _small_tiles(patterns, index)) is not None:
            waiting[index] = tiles
            size += 1 + len(tiles.keys)
        if waiting and (size >= BATCH_TILES or index == indices[-1]):
            yield np.array(list(waiting)), batches.soups_from_tiles(list(waiting.values()))
            waiting, size = {}, 0
    for shape, alike in by_shape.items():
        for some in _cut(np.array(alike), shape):
            arrays = [as_states(as_board(patterns.original(index), 2), 2) for index in some]
            yield some, batches.soups_from_stack(np.array(arrays))


def _cut(indices: Integers, shape: tuple[int, int]) -> Iterator[Integers]:
    """Cut arrays of one shape into batches. There are none if the shape is too large."""
    down, across = (-(-side // TILE) for side in shape)
    if max(down, across) <= batches.LARGEST_SOUP:
        size = BATCH_TILES // (down * across)
        yield from (indices[start : start + size] for start in range(0, len(indices), size))


def _small_tiles(patterns: Ensemble, index: int) -> Tiles | None:
    with patterns.source(index) as (snapshot, options):
        cells = snapshot.cells
        if cells.is_vast or not allows_arena(options) or cells.tile_count() > batches.LARGEST_SOUP**2:
            return None
        tiles = Tiles.of(cells.frozen())
    return tiles if len(tiles.keys) < 2 or np.ptp(tiles.keys, axis=0).max() < batches.LARGEST_SOUP else None

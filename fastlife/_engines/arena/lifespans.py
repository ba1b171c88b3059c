"""Finds the fates of soups, by running each soup twice.

The first run leaves the soup's final objects in one arena, and its ships in a fleet. Both are traced back to
generation 0, and then step beside a second run in another arena. The lifespan is the generation from which
the second run consists of those objects and ships alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells.box import TILE
from fastlife._engines.arena import arena as tiles
from fastlife._engines.arena import batches, settling, ships
from fastlife._engines.arena.arena import CENTRE, SIDE, Arena, Bounds, Soups, grown, rows_of
from fastlife._engines.arena.batches import CALL_VISITS, Workspace
from fastlife._engines.arena.settling import SETTLED, WAITING, Budget, Ending
from fastlife._engines.arena.ships import Fleet
from fastlife._jit import inline, plain_loops
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, offset
from fastlife._kernels.vectors import any_set, bit_counts, lane_sum, load
from fastlife._rules import Transition

# Columns of a soup's fate. If the lifespan is past the limit, LIFESPAN is any generation past the limit, and
# POPULATION is the population at the limit. PERIOD is 0 for a soup that never repeats, because its parts move
# away from each other. DOWN and ACROSS are how far the soup moves in a period.
LIFESPAN, POPULATION, PERIOD, DOWN, ACROSS = range(5)
# Visits to tiles that a soup may make past the limit. So many cost less than settling the soup on the plane.
LATE_VISITS = 1 << 17


class _Pair(NamedTuple):
    """A soup's second run, and what its first run left."""

    second: Arena
    final: Arena
    fleet: Fleet
    box: Bounds  # of the tiles that may have cells in either arena


def find_fates(
    soups: Soups, transition: Transition, limit: int, space: Workspace, stages: Integers, fates: Integers
) -> Iterator[None]:
    """Fill in the `fates` of the soups that settle, and yield between calls. A worker has two arenas."""
    while WAITING in stages:
        loops = batches.loops_for(transition)
        _find_share(len(space.bits) // 2, soups, Budget(limit, LATE_VISITS), space, loops, stages, fates)
        yield


@parallel
@plain_loops
def _find_share(
    worker: int,
    workers: int,
    soups: Soups,
    budget: Budget,
    space: Workspace,
    loops: tuple[int, int],
    stages: Integers,
    fates: Integers,
) -> None:
    final, second = batches.arena_of(space, worker, loops), batches.arena_of(space, workers + worker, loops)
    fleet, visits = batches.fleet_of(space, worker), 0
    for soup in range(worker, len(stages), workers):
        if stages[soup] == WAITING and 2 * visits < CALL_VISITS:
            ending = settling.settle(final, fleet, soups, soup, budget)
            stages[soup] = ending.stage
            if ending.stage == SETTLED:
                # Step the final objects on to the phase that they would have at generation 0.
                for generation in range(-ending.generation % ending.period):
                    tiles.step(final, generation & 1)
                pair, fate = _Pair(second, final, fleet, grown(ending.used, 1)), fates[soup]
                tiles.place(second, soups, soup)
                generation = _find_lifespan(pair, ending.erased, budget.generations, fate)
                if fate[LIFESPAN] <= budget.generations:
                    _find_period(pair, ending, generation & 1, fate)
                settling.clear(second, ending)
            settling.clear(final, ending)
            visits += ending.visits


@inline
def _find_lifespan(pair: _Pair, ship_count: int, limit: int, fate: Integers) -> int:
    """Step both arenas until the lifespan and its population are known, and return their generation."""
    generation = lifespan = erased = at_lifespan = at_limit = 0
    suspect = CENTRE * SIDE + CENTRE
    while True:
        while erased < ship_count and pair.fleet.ships[erased].erased == generation:
            ships.erase(pair.second, pair.fleet.ships[erased])
            erased += 1
        differing = _differing_tile(pair, range(erased, ship_count), generation, suspect)
        if differing >= 0:
            lifespan, suspect = generation + 1, differing
        if generation in (lifespan, limit):
            population = _population(pair, erased, generation)
            at_lifespan = population if generation == lifespan else at_lifespan
            at_limit = population if generation == limit else at_limit
        if lifespan > limit or (differing < 0 and erased == ship_count):
            fate[LIFESPAN], fate[POPULATION] = lifespan, at_limit if lifespan > limit else at_lifespan
            return generation
        tiles.step(pair.second, generation & 1)
        tiles.step(pair.final, generation & 1)
        generation += 1


@inline
def _differing_tile(pair: _Pair, flying: range, generation: int, suspect: int) -> int:
    """Return -1 if the second run is just the final objects and the `flying` ships, or else a new `suspect`.

    A suspect is a tile that is likely to differ, and is compared first.
    """
    parity, box = generation & 1, pair.box
    suspect_top, suspect_left = suspect // SIDE * TILE, suspect % SIDE * TILE
    holds_ship = False
    for index in flying:
        top, left, bottom, right = ships.surroundings(pair.fleet.ships[index], generation)
        if bottom < TILE * box[0] or right < TILE * box[1] or top > TILE * box[2] or left > TILE * box[3]:
            return suspect  # The ship, traced back, is where the soup never was.
        holds_ship |= top - TILE < suspect_top < bottom and left - TILE < suspect_left < right
    if not holds_ship and _differs(pair, parity, suspect):
        return suspect
    overlaps = _flip_ships(pair, flying, generation)
    differing = suspect if overlaps or _differs(pair, parity, suspect) else -1
    for row in range(box[0] - 1, box[2] + 1):
        for tile in range(row * SIDE + box[1] - 1, row * SIDE + box[3] + 1 if differing < 0 else 0):
            differing = tile if _differs(pair, parity, tile) else differing
    _flip_ships(pair, flying, generation)
    return differing


@inline
def _differs(pair: _Pair, parity: int, tile: int) -> bool:
    ours, theirs, half = rows_of(pair.second, parity, tile), rows_of(pair.final, parity, tile), TILE // 2
    differs: bool = any_set(load(ours, 0) ^ load(theirs, 0) | load(ours, half) ^ load(theirs, half))
    return differs


@inline
def _flip_ships(pair: _Pair, flying: range, generation: int) -> bool:
    """Flip the ships' cells among the final objects, and say whether any of those cells was alive."""
    parity, overlap = generation & 1, np.int64(0)
    for index in flying:
        phase, top, left = ships.phase_at(pair.fleet.ships[index], generation)
        rows, top, left = ships.phase_rows(pair.fleet, index, phase), top - parity, left - parity
        for row in range(TILE):
            if rows[row]:
                words = _words_at(pair.final, parity, top + row, left)
                cells = np.int64(rows[row]) << (left & 31)
                overlap |= (np.int64(words[TILE]) << TILE | np.int64(words[0])) & cells
                words[0] ^= cells
                words[TILE] ^= cells >> TILE
    return bool(overlap)


@inline
def _words_at(arena: Arena, parity: int, row: int, column: int) -> Pointer:
    """Point to the word that holds a cell of a buffer. The word to its right is at index TILE."""
    return offset(rows_of(arena, parity, (row >> 5) * SIDE + (column >> 5)), row & 31)


@inline
def _population(pair: _Pair, erased: int, generation: int) -> int:
    """Count the cells of the second run, with those of its `erased` ships."""
    total, box = 0, pair.box
    for index in range(erased):
        phase = ships.phase_at(pair.fleet.ships[index], generation)[0]
        total += _count(ships.phase_rows(pair.fleet, index, phase))
    for row in range(box[0], box[2]):
        for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
            total += _count(rows_of(pair.second, generation & 1, tile))
    return total


@inline
def _count(rows: Pointer) -> int:
    count: int = lane_sum(bit_counts(load(rows, 0)) + bit_counts(load(rows, TILE // 2)))
    return count


@inline
def _find_period(pair: _Pair, ending: Ending, parity: int, fate: Integers) -> None:
    """Fill in the least period and the displacement. Both arenas hold the final objects, at `parity`."""
    if ending.erased == 0:
        for period in range(1, ending.period + 1):
            tiles.step(pair.second, parity + period - 1 & 1)
            if ending.period % period == 0 and _is_back(pair, parity + period & 1, parity):
                fate[PERIOD] = period
                return
    elif _population(pair, 0, parity) == 0:
        first, period = pair.fleet.ships[0], 1
        for ship in pair.fleet.ships[: ending.erased]:
            if ship.speed[0] != first.speed[0] or ship.speed[1] != first.speed[1]:
                return
            period *= ship.period // math.gcd(period, ship.period)
        laps = period // first.period
        fate[PERIOD], fate[DOWN], fate[ACROSS] = period, laps * first.shift[0], laps * first.shift[1]


@inline
def _is_back(pair: _Pair, second_parity: int, final_parity: int) -> bool:
    """Say whether a buffer of the second run shows the same cells as a buffer of the final objects."""
    box, stagger = pair.box, second_parity - final_parity
    for row in range(TILE * box[0], TILE * box[2]):
        for column in range(TILE * box[1], TILE * box[3], TILE):
            words = _words_at(pair.final, final_parity, row + stagger, column + stagger)
            cells = (np.int64(words[TILE]) << TILE | np.int64(words[0])) >> (stagger & 31) & 0xFFFFFFFF
            if cells != _words_at(pair.second, second_parity, row, column)[0]:
                return False
    return True

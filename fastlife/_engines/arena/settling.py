"""Runs one soup in the arena until it has settled.

A soup is looked at every `LOOK` generations, and each look may move it to another stage:

    WAITING -> RUNNING ------------ no tile is awake -------------> SETTLED
                |   ^                                                  ^
                |   +----------- no ----------+                        |
                |                             |                        |
                +- the awake tiles repeat -> CONFIRMING: are all tiles back a period later? - yes

Escaping ships are erased while the soup is RUNNING. The soup has SETTLED only once the erased ships have
left for good. A soup may instead end as IN_DOUBT or TOO_LARGE, and must then be run on the plane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastlife._cells.box import TILE
from fastlife._engines.arena import arena as tiles
from fastlife._engines.arena import ships
from fastlife._engines.arena.arena import CENTRE, MARGIN, SIDE, Arena, Bounds, Soups, grown, rows_of
from fastlife._engines.arena.labelling import scramble
from fastlife._engines.arena.ships import Fleet
from fastlife._jit import inline
from fastlife._kernels.pointers import address_of, pointer_at

# A soup's stages. The negative stages are failures: the soup passed a limit, or a cell came near the course
# of an erased ship.
TOO_LARGE, IN_DOUBT, WAITING, RUNNING, CONFIRMING, SETTLED = range(-2, 4)
# Generations between looks. Nothing crosses a whole tile in this many, and most periods divide this number.
LOOK = 24
# A soup in doubt is run again, and its ships are then erased only this many tiles further from the centre.
CAUTION = 12
# Visits to tiles for one run of a soup. They take about 50 ms, and only explosions need so many.
MOST_VISITS = 1 << 22


class Budget(NamedTuple):
    generations: int
    late_visits: int  # to tiles, which a soup may still make after those generations


class Ending(NamedTuple):
    """How the run of a soup ended."""

    stage: int
    generation: int
    period: int  # once SETTLED, an even multiple of the period of the cells in the arena
    erased: int  # ships
    visits: int
    box: Bounds  # of the tiles with cells
    used: Bounds  # of all the tiles that had cells at some look


class _Mark(NamedTuple):
    """A hash of the tiles at one look, with which later looks are compared."""

    hash: int
    awake: int  # tiles
    generation: int


@inline
def settle(arena: Arena, fleet: Fleet, soups: Soups, soup: int, budget: Budget) -> Ending:
    """Run a soup in the empty arena, again and again while it is in doubt. The caller must then `clear`."""
    radius = 0
    while True:
        ending = _run(arena, fleet, tiles.place(arena, soups, soup), radius, budget)
        radius += CAUTION
        if ending.stage != IN_DOUBT or radius > CENTRE:
            return ending
        clear(arena, ending)


@inline
def clear(arena: Arena, ending: Ending) -> None:
    """Empty the arena. Cells stay within a tile of the `used` ones, and wake tiles one further."""
    tiles.clear(arena, grown(ending.used, 2))


@inline
def _run(arena: Arena, fleet: Fleet, box: Bounds, radius: int, budget: Budget) -> Ending:
    """Run the soup in a `box` of tiles. Ships within `radius` tiles of the centre are not erased."""
    for side in range(4):
        fleet.sightings[side] = 0
    stage, used, mark, most_visits = RUNNING, box, _Mark(0, 0, 0), MOST_VISITS
    generation = period = erased = visits = 0
    is_asleep = False

    while stage in (RUNNING, CONFIRMING):
        box = grown(box, 0 if is_asleep else 1)
        more_visits, is_near = _step_to_next_look(arena, fleet.ships[:erased], generation, box)
        if generation <= budget.generations < generation + LOOK:
            most_visits = min(MOST_VISITS, visits + budget.late_visits)
        generation, visits = generation + LOOK, visits + more_visits
        box = tiles.shrunk(arena, box)
        used = tiles.enclosing(used, box)
        is_cramped = min(box[0], box[1], SIDE - box[2], SIDE - box[3]) < MARGIN
        is_asleep = arena.lengths[0] + arena.lengths[1] == 0
        reach = grown(used, 1)  # Between looks, an oscillator may reach beyond the box.

        if is_near:
            stage = IN_DOUBT
        elif is_cramped or visits > most_visits or erased + 4 > ships.MOST_SHIPS:
            stage = TOO_LARGE
        elif is_asleep:
            stage, period = SETTLED if ships.have_left(fleet.ships[:erased], generation, box) else RUNNING, 2
        elif stage == CONFIRMING:
            if generation == mark.generation + period:
                is_back = _hash_all(arena, box) == mark.hash
                have_left = ships.have_left(fleet.ships[:erased], generation, reach)
                stage = SETTLED if is_back and have_left else RUNNING
        else:
            erased = ships.erase_leaving(arena, fleet, erased, box, radius, generation)
            mark, period = _compare(arena, mark, generation)
            if period and ships.have_left(fleet.ships[:erased], generation, reach):
                stage, mark = CONFIRMING, _Mark(_hash_all(arena, box), 0, generation)

    if stage == SETTLED and ships.any_cross(fleet.ships[:erased]):
        stage = IN_DOUBT
    return Ending(stage, generation, period, erased, visits, box, used)


@inline
def _step_to_next_look(arena: Arena, erased: ships.Ships, generation: int, box: Bounds) -> tuple[int, bool]:
    """Return the visits made, and whether a cell came near an `erased` ship. The cells stay in the `box`."""
    visits, is_near, is_clear = 0, False, ships.have_left(erased, generation, box)
    for index in range(LOOK):
        if not (is_clear or index & 1):
            is_near |= ships.any_near(arena, erased, generation + index, box)
        visits += tiles.step(arena, index & 1)
    return visits, is_near


@inline
def _compare(arena: Arena, mark: _Mark, generation: int) -> tuple[_Mark, int]:
    """Return the next mark, and the generations since `mark` if the awake tiles are back, or else 0."""
    is_due = 4 * generation > 5 * mark.generation  # The mark lasts ever longer, so any period is found.
    if not is_due and arena.lengths[0] != mark.awake:
        return mark, 0
    now = _Mark(_hash_awake(arena), arena.lengths[0], generation)
    if now.hash == mark.hash:
        return now, generation - mark.generation
    return now if is_due else mark, 0


@inline
def _hash_awake(arena: Arena) -> int:
    """Return a quick hash of the tiles that are awake, whatever their order in the queue."""
    state = 0
    for index in range(arena.lengths[0]):
        tile = arena.queues[index]
        words, total = pointer_at(np.int64, address_of(rows_of(arena, 0, tile))), np.int64(tile)
        for word in range(TILE // 2):
            total += words[word] * (2 * word + 1) + (words[word] >> 29)
        state += scramble(total)
    return state


@inline
def _hash_all(arena: Arena, box: Bounds) -> int:
    """Return a thorough hash of the cells in a box of tiles."""
    state = 0
    for row in range(box[0], box[2]):
        for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
            rows = rows_of(arena, 0, tile)
            for index in range(0 if tiles.is_empty(rows) else TILE):
                state = scramble(state + (tile << TILE) + rows[index])
    return state

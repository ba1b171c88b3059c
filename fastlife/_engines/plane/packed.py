"""Steps tiles with the rule's circuit, in a loop that is generated for each rule and parity.

The loop is called as `call(address, source, target, links, queue, changes, visits)`. A vector
holds consecutive rows of a tile, one to a 32-bit lane.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import TILE
from fastlife._engines.plane.pool import (
    ACROSS,
    AT_LIMIT,
    DOWN,
    ELAPSED,
    QUEUED,
    VISITS,
    Pool,
    finish_step,
    room_needed,
)
from fastlife._jit import inline, plain_loops
from fastlife._jit.internals import cgutils
from fastlife._kernels.calls import call, coordinator, share
from fastlife._kernels.native import BYTE, INT, WORD, Routine, Target, new_function, routine
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._rules import Transition
from fastlife._rules.circuits import Cell, rule_circuit


def tile_loop(transition: Transition, parity: int, counting: bool) -> Routine:
    """The loop for steps from `parity`. If `counting`, it returns the change in the buffers' population."""
    return routine(emit_tile_loop, transition, parity, counting)


@coordinator
@plain_loops
def run_steps(
    team: int,
    workers: int,
    pool: Pool,
    loops: tuple[int, int],
    steps: int,
    visits: int,
    least: int,
    growth: NDArray[np.int64],
) -> None:
    """Take up to `steps`, until `visits` are made, all sleeps, or the pool needs attention.

    A worker gets at least `least` tiles. If `growth` has columns, `growth[worker, step]` gets
    what its loop returned.
    """
    state = pool.state
    last_visit = state[VISITS] + visits
    for step in range(steps):
        parity = state[ELAPSED] & 1
        length = state[QUEUED + parity]
        halted = step > 0 and (state[QUEUED] + state[QUEUED + 1] == 0 or state[AT_LIMIT] != 0)
        if halted or state[VISITS] > last_visit or room_needed(state) > len(pool.keys):
            return
        buffers = pointer(pool.bits[parity]), pointer(pool.bits[1 - parity]), pointer(pool.links[parity])
        lists = pointer(pool.queues[parity]), pointer(pool.changes)
        sharers = min(workers, length // least) if length >= 2 * least else 1
        share(team, sharers, _visit, (loops[parity], buffers, lists, length, growth, step))
        finish_step(pool)


@inline
def _visit(
    worker: int,
    workers: int,
    loop: int,
    buffers: tuple[Pointer, ...],
    lists: tuple[Pointer, ...],
    length: int,
    growth: NDArray[np.int64],
    step: int,
) -> None:
    start, stop = 0, length
    if workers > 1:  # Two divisions take as long as a tile.
        start, stop = length * worker // workers, length * (worker + 1) // workers
    (source, target, links), (queue, changes) = buffers, lists
    grown = call(loop, source, target, links, offset(queue, start), offset(changes, start), stop - start)
    if growth.shape[1]:
        growth[worker, step] = grown


def emit_tile_loop(target: Target, transition: Transition, parity: int, counting: bool) -> Any:
    """The LLVM module of `tile_loop`."""
    rows = INT.as_pointer()
    builder, arguments = new_function(target, rows, rows, rows, rows, BYTE.as_pointer(), WORD)
    source, destination, links, queue, changes, visits = arguments
    logic = VectorLogic(builder, target, 32)
    circuit = rule_circuit(transition, logic.fan_in)
    growth = cgutils.alloca_once_value(builder, logic.constant(0))

    def tile_in(buffer: Any, tile: Any) -> Any:
        return builder.gep(buffer, [builder.mul(builder.zext(tile, WORD), WORD(TILE * transition.layers))])

    with cgutils.for_range(builder, visits) as loop:
        tile = builder.load(builder.gep(queue, [loop.index]))
        slots = builder.gep(links, [builder.mul(builder.zext(tile, WORD), WORD(4))])
        inputs = [tile, *(builder.load(builder.gep(slots, [WORD(link)])) for link in (1, 2, 3))]
        reader = _Reader(builder, logic, parity, [tile_in(source, tile) for tile in inputs])
        output, differences = tile_in(destination, tile), []
        for row in range(0, TILE, logic.lanes):
            new = logic.evaluate(circuit, functools.partial(reader.cells, row))
            places = [builder.gep(output, [WORD(layer * TILE + row)]) for layer in range(len(new))]
            old = [logic.load(place) for place in places]
            for place, value in zip(places, new, strict=True):
                logic.store(place, value)
            differences.append(functools.reduce(builder.or_, map(builder.xor, old, new)))
            if counting:
                before, after = (logic.bit_counts(functools.reduce(builder.or_, bits)) for bits in (old, new))
                builder.store(builder.add(builder.load(growth), builder.sub(after, before)), growth)
        builder.store(_change(builder, logic, differences, parity), builder.gep(changes, [loop.index]))
    builder.ret(builder.sext(logic.lane_sum(builder.load(growth)), WORD))
    return builder.module


def _change(builder: Any, logic: VectorLogic, differences: list[Any], parity: int) -> Any:
    """A bit for each link whose tile reads a changed cell: the last two rows and columns, or the first."""
    margin = 0b11 if parity else -1 << TILE - 2
    in_margin_columns = [builder.and_(part, logic.constant(margin)) for part in differences]
    change = BYTE(0)
    for link, parts in ((0, differences), (ACROSS, in_margin_columns)):
        anywhere = logic.nonzero_lanes(functools.reduce(builder.or_, parts))
        outer = logic.nonzero_lanes(parts[0 if parity else -1])
        in_margin_rows = builder.and_(outer, outer.type(0b11 if parity else -1 << logic.lanes - 2))
        for bit, lanes in ((link, anywhere), (link | DOWN, in_margin_rows)):
            changed = builder.zext(builder.icmp_unsigned("!=", lanes, lanes.type(0)), BYTE)
            change = builder.or_(change, builder.shl(changed, BYTE(bit)))
    return change


class _Reader:
    """Reads the cells round a vector of rows from a tile and its three linked tiles."""

    def __init__(self, builder: Any, logic: VectorLogic, parity: int, tiles: list[Any]) -> None:
        self._builder, self._logic, self._parity, self._tiles = builder, logic, parity, tiles

    def cells(self, row: int, cell: Cell) -> Any:
        stagger = 1 - 2 * self._parity
        own, beside = (self._rows(link, row + cell.row + stagger, cell.layer) for link in (0, ACROSS))
        shift = cell.column + stagger
        if shift > 0:
            return self._logic.funnel(beside, own, TILE - shift)
        return self._logic.funnel(own, beside, -shift) if shift else own

    def _rows(self, link: int, row: int, layer: int) -> Any:
        """A vector of rows from `row` on, which may run into the tile above or below."""
        last = TILE - self._logic.lanes
        if row < 0:
            above, own = self._rows(link | DOWN, last, layer), self._rows(link, 0, layer)
            return self._logic.lanes_from(above, own, self._logic.lanes + row)
        if row > last:
            own, below = self._rows(link, last, layer), self._rows(link | DOWN, 0, layer)
            return self._logic.lanes_from(own, below, row - last)
        return self._logic.load(self._builder.gep(self._tiles[link], [WORD(layer * TILE + row)]))

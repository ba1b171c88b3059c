"""Steps tiles with the rule's circuit, in a loop that is generated for each rule and parity.

The loop is called as `call(address, source, target, links, queue, changes, visits)`. A vector
holds consecutive rows of a tile, one to a 32-bit lane.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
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
from fastlife._jit import inline, lean_kernel, parallel, prange
from fastlife._kernels.native import WORD, Routine, Target, call, new_function, routine
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._rules import Transition
from fastlife._rules.circuits import Cell, Gate, rule_circuit

_ROW, _BYTE = ir.IntType(32), ir.IntType(8)


def tile_loop(transition: Transition, parity: int, counting: bool) -> Routine:
    """The loop for steps from `parity`. If `counting`, it returns the change in the buffers' population."""
    return routine(emit_tile_loop, transition, parity, counting)


@parallel
def run_steps(
    workers: int,
    pool: Pool,
    loops: tuple[int, int],
    steps: int,
    visits: int,
    share: int,
    growth: NDArray[np.int64],
) -> None:
    """Take up to `steps`, until `visits` are made, all sleeps, or the pool needs attention.

    A worker gets at least `share` tiles. If `growth` has columns, `growth[worker, step]` gets
    what its loop returned.
    """
    last_visit, step = pool.state[VISITS] + visits, 0
    while True:
        step, shared = _run_alone(
            pool, loops, step, steps, last_visit, 2 * share if workers > 1 else -1, growth
        )
        if not shared:
            return
        parity = pool.state[ELAPSED] & 1
        length = pool.state[QUEUED + parity]
        loop, arrays, sharers = loops[parity], _addresses(pool, parity), min(workers, length // share)
        for index in prange(sharers):
            worker = np.int64(index)
            start, stop = length * worker // sharers, length * (worker + 1) // sharers
            _visit(loop, arrays, start, stop, growth, worker, step)
        finish_step(pool)
        step += 1


@lean_kernel
def _run_alone(
    pool: Pool,
    loops: tuple[int, int],
    first: int,
    steps: int,
    last_visit: int,
    crowd: int,
    growth: NDArray[np.int64],
) -> tuple[int, bool]:
    """Step on this thread. Return the next step, and whether it has a `crowd` of tiles to share."""
    state = pool.state
    for step in range(first, steps):
        parity = state[ELAPSED] & 1
        length = state[QUEUED + parity]
        halted = step > 0 and (state[QUEUED] + state[QUEUED + 1] == 0 or state[AT_LIMIT] != 0)
        if halted or state[VISITS] > last_visit or room_needed(pool) > len(pool.keys):
            break
        if length >= crowd > 0:
            return step, True
        _visit(loops[parity], _addresses(pool, parity), 0, length, growth, 0, step)
        finish_step(pool)
    return steps, False


@lean_kernel
def _addresses(pool: Pool, parity: int) -> tuple[int, int, int, int, int]:
    return (
        _address(pool.bits, parity),
        _address(pool.bits, 1 - parity),
        _address(pool.links, parity),
        _address(pool.queues, parity),
        _address(pool.changes, 0),
    )


@inline
def _address(array: NDArray[Any], index: int) -> int:
    return int(np.int64(array.ctypes.data) + index * array.strides[0])


@inline
def _visit(
    loop: int,
    arrays: tuple[int, ...],
    start: int,
    stop: int,
    growth: NDArray[np.int64],
    worker: int | np.int64,
    step: int,
) -> None:
    source, target, links, queue, changes = arrays
    grown = call(loop, source, target, links, queue + 4 * start, changes + start, stop - start)
    if growth.shape[1]:
        growth[worker, step] = grown


def emit_tile_loop(target: Target, transition: Transition, parity: int, counting: bool) -> Any:
    """The LLVM module of `tile_loop`."""
    rows = _ROW.as_pointer()
    builder, arguments = new_function(target, rows, rows, rows, rows, _BYTE.as_pointer(), WORD)
    source, destination, links, queue, changes, visits = arguments
    logic = VectorLogic(builder, target, 32)
    growth = cgutils.alloca_once_value(builder, logic.constant(0))

    def tile_in(buffer: Any, tile: Any) -> Any:
        return builder.gep(buffer, [builder.mul(builder.zext(tile, WORD), WORD(TILE * transition.layers))])

    with cgutils.for_range(builder, visits) as loop:
        tile = builder.load(builder.gep(queue, [loop.index]))
        slots = builder.gep(links, [builder.mul(builder.zext(tile, WORD), WORD(4))])
        inputs = [tile, *(builder.load(builder.gep(slots, [WORD(link)])) for link in (1, 2, 3))]
        stencil = _Stencil(builder, logic, parity, [tile_in(source, tile) for tile in inputs])
        output, differences = tile_in(destination, tile), []
        for row in range(0, TILE, logic.lanes):
            new = stencil.step(transition, row)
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
    change = _BYTE(0)
    for link, parts in ((0, differences), (ACROSS, in_margin_columns)):
        anywhere = logic.nonzero_lanes(functools.reduce(builder.or_, parts))
        outer = logic.nonzero_lanes(parts[0 if parity else -1])
        in_margin_rows = builder.and_(outer, outer.type(0b11 if parity else -1 << logic.lanes - 2))
        for bit, lanes in ((link, anywhere), (link | DOWN, in_margin_rows)):
            changed = builder.zext(builder.icmp_unsigned("!=", lanes, lanes.type(0)), _BYTE)
            change = builder.or_(change, builder.shl(changed, _BYTE(bit)))
    return change


class _Stencil:
    """Reads the cells round a vector of rows from a tile and its three linked tiles."""

    def __init__(self, builder: Any, logic: VectorLogic, parity: int, tiles: list[Any]) -> None:
        self._builder, self._logic, self._parity, self._tiles = builder, logic, parity, tiles

    def step(self, transition: Transition, row: int) -> list[Any]:
        circuit = rule_circuit(transition, self._logic.fan_in)
        values: list[Any] = []
        for node in circuit.nodes:
            if isinstance(node, Gate):
                values.append(self._logic.gate(node.table, [values[signal] for signal in node.inputs]))
            elif isinstance(node, Cell):
                values.append(self._cells(row, node))
        return [values[signal] for signal in circuit.outputs]

    def _cells(self, row: int, cell: Cell) -> Any:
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

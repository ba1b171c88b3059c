"""Steps tiles with the rule's circuit, in a loop that is generated for each rule and parity.

The loop is called as `call(address, source, target, links, queue, changes, visits)`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._engines.plane.pool import (
    AT_LIMIT,
    ELAPSED,
    QUEUED,
    VISITS,
    Pool,
    finish_step,
    room_needed,
)
from fastlife._engines.plane.visits import Visits
from fastlife._jit import inline, plain_loops
from fastlife._jit.internals import cgutils
from fastlife._kernels.calls import call, coordinator, share
from fastlife._kernels.native import BYTE, INT, WORD, Routine, Target, new_function, routine
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._rules import Transition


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
    body = Visits(builder, target, transition, parity, counting)
    with cgutils.for_range(builder, visits) as loop:
        tile = builder.load(builder.gep(queue, [loop.index]))
        slots = builder.gep(links, [builder.mul(builder.zext(tile, WORD), WORD(4))])
        inputs = [tile, *(builder.load(builder.gep(slots, [WORD(link)])) for link in (1, 2, 3))]
        change = body.visit([body.tile_in(source, each) for each in inputs], body.tile_in(destination, tile))
        builder.store(change, builder.gep(changes, [loop.index]))
    builder.ret(body.growth())
    return builder.module

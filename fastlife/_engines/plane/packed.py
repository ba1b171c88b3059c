"""Steps tiles with the rule's circuit, in a loop that is generated for each rule and parity.

The loop also wakes the readers of what changed, in one of two ways. When few tiles are awake, the loop adds
each reader to the next queue. For a *crowd* of awake tiles it only sets the readers' flags, so that several
workers can run at once. The queue is then made from the flags, in the order of the tiles in memory.

The soup search's arena uses this loop too.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._engines.plane.pool import (
    ELAPSED,
    NO_TILE,
    QUEUED,
    VISITS,
    Pool,
    finish_step,
    must_stop,
    queue_in_order,
)
from fastlife._engines.tiles.visits import ACROSS, AHEAD, DIAGONAL, DOWN, Visits
from fastlife._jit import inline, plain_loops
from fastlife._jit.internals import cgutils
from fastlife._kernels.calls import call, coordinator, share
from fastlife._kernels.native import BYTE, INT, WORD, Routine, Target, new_function, routine
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._rules import Transition


def waking_loop(transition: Transition, parity: int, counting: bool, crowded: bool) -> Routine:
    """The routine that visits a list of tiles, for steps from `parity`.

    Call it as `call(address, source, target, links, flags, next_flags, next_queue, tiles, changes, visits)`.
    The low 32 bits of its result say how many tiles it queued. If `counting`, the high bits are the change in
    population.
    """
    return routine(emit_waking_loop, transition, parity, counting, crowded)


@coordinator
@plain_loops
def run_steps(
    team: int,
    workers: int,
    pool: Pool,
    loops: tuple[int, int],
    crowded: bool,
    steps: int,
    visits: int,
    least: int,
    growth: NDArray[np.int64],
) -> None:
    """Step up to `steps` generations, stopping early when `must_stop` says so.

    `visits` is about the most visits to make. In a crowd, each worker gets at least `least` tiles. If
    `growth` has columns, `growth[worker, step]` gets the change in population since two generations before.
    """
    state = pool.state
    last_visit = state[VISITS] + visits
    for step in range(steps):
        if must_stop(pool, step, last_visit):
            return
        parity = state[ELAPSED] & 1
        length, queued = state[QUEUED + parity], offset(pointer(state), QUEUED + 1 - parity)
        buffers = pointer(pool.bits[parity]), pointer(pool.bits[1 - parity]), pointer(pool.links[parity])
        flags = pointer(pool.queued[parity]), pointer(pool.queued[1 - parity])
        lists = (
            offset(pointer(pool.queues[1 - parity]), queued[0]),
            pointer(pool.queues[parity]),
            pointer(pool.changes),
        )
        sharers = 1
        if crowded and length >= 2 * least:
            sharers = workers if length >= workers * least else length // least
        flags[1][NO_TILE] = 1  # so that NO_TILE is never queued
        share(team, sharers, _visit, (loops[parity], buffers, flags, lists, length, queued, growth, step))
        flags[1][NO_TILE] = 0
        if crowded:
            queue_in_order(pool, 1 - parity)
        finish_step(pool)


@inline
def _visit(
    worker: int,
    workers: int,
    loop: int,
    buffers: tuple[Pointer, ...],
    flags: tuple[Pointer, ...],
    lists: tuple[Pointer, ...],
    length: int,
    queued: Pointer,
    growth: NDArray[np.int64],
    step: int,
) -> None:
    start, stop = 0, length
    if workers > 1:  # One worker skips the two divisions, which take as long as a visit.
        start, stop = length * worker // workers, length * (worker + 1) // workers
    (source, target, links), (next_queue, tiles, changes) = buffers, lists
    tiles, changes = offset(tiles, start), offset(changes, start)
    result = call(loop, source, target, links, flags[0], flags[1], next_queue, tiles, changes, stop - start)
    if workers == 1:
        queued[0] += result & 0xFFFFFFFF
    if growth.shape[1]:
        growth[worker, step] = result >> 32


def emit_waking_loop(
    target: Target, transition: Transition, parity: int, counting: bool, crowded: bool
) -> Any:
    """The LLVM module of `waking_loop`."""
    ints, bytes_ = INT.as_pointer(), BYTE.as_pointer()
    builder, arguments = new_function(target, ints, ints, ints, bytes_, bytes_, ints, ints, bytes_, WORD)
    source, destination, links, flags, next_flags, next_queue, tiles, changes, visits = arguments
    body = Visits(builder, target, transition, parity, counting)
    queued = cgutils.alloca_once_value(builder, WORD(0))

    def enqueue_if(changed: Any, tile: Any, length: Any) -> Any:
        """Queue `tile` if `changed` and it is not yet queued, and return the queue's new length.

        To avoid a branch, the tile is always written after the queue's end, and the length grows by 0 or 1.
        """
        flag = builder.gep(next_flags, [tile])
        before = builder.zext(builder.load(flag), WORD)
        after = builder.or_(before, builder.zext(changed, WORD))
        builder.store(builder.trunc(after, BYTE), flag)
        builder.store(builder.trunc(tile, INT), builder.gep(next_queue, [length]))
        return builder.add(length, builder.sub(after, before))

    with cgutils.for_range(builder, visits) as loop:
        if crowded:
            later = body.item(tiles, builder.add(loop.index, WORD(AHEAD)))
            body.prefetch(body.tile_in(source, later), body.tile_in(source, body.linked(links, later)[DOWN]))
            body.prefetch(body.tile_in(destination, later))
        tile = body.item(tiles, loop.index)
        inputs = body.linked(links, tile)
        builder.store(BYTE(0), builder.gep(flags, [tile]))
        changed = body.visit([body.tile_in(source, each) for each in inputs], body.tile_in(destination, tile))
        length = builder.load(queued)
        for bit, reader in zip(changed, inputs, strict=True):
            if crowded:
                body.wake_if(bit, builder.gep(next_flags, [reader]))
            else:
                length = enqueue_if(bit, reader, length)
        builder.store(length, queued)
        for link in (ACROSS, DOWN, DIAGONAL):
            # True only if the reader is NO_TILE and must wake. `finish_step` will then make that tile.
            is_missing = builder.icmp_unsigned("<", inputs[link], builder.zext(changed[link], WORD))
            with builder.if_then(is_missing, likely=False):
                change = builder.gep(changes, [loop.index])
                builder.store(builder.or_(builder.load(change), BYTE(1 << link)), change)
    builder.ret(builder.or_(builder.shl(body.growth(), WORD(32)), builder.load(queued)))
    return builder.module

"""Steps the tiles that are awake, and wakes those that read what changed.

A tile is awake if its byte is set. Each group of 64 tiles has a byte too, and 64 of those bytes are tested
at once, so a step skips 4,096 sleeping tiles with one test. Waking a tile only stores a 1, which several
workers may safely do at the same time.
"""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes
from fastlife._cells import TILE
from fastlife._cells.words import lowest_bit
from fastlife._engines.sleep.border import Border
from fastlife._engines.tiles.visits import AHEAD, ITSELF, Visits
from fastlife._jit import inline, plain_loops
from fastlife._jit.internals import cgutils
from fastlife._kernels.calls import call, coordinator, share
from fastlife._kernels.native import BYTE, INT, WORD, Routine, Target, new_function, routine
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import pack_bytes, splat, store, trailing_zeros
from fastlife._rules import Transition

# Positions in `Board.state`: the generations stepped, the visits in all and in the last step, and the ghost
# cells renewed. IDLE counts the latest steps in a row that visited no tile. At 2 the whole board is asleep.
ELAPSED, VISITS, LAST_VISITS, GHOSTS, IDLE = range(5)
# Tiles in a group: as many flags as `pack_bytes` reads at once.
GROUP = 64
# A worker's scratch memory holds its count of visits, and then a list of tiles. The count has a cache line to
# itself, which is this many words of 32 bits.
_HEADER = 16
SCRATCH_WORDS = _HEADER + GROUP * GROUP + 2 * AHEAD
# Workers take turns along the board, in this many parts each, since activity is seldom spread evenly.
_PARTS = 2


class Board(NamedTuple):
    """The arrays of a sleeping board.

    A first index of length 2 is the parity that is stepped from. `groups` and `stale` end in GROUP zeros, so
    that a read of GROUP flags may start anywhere.
    """

    even: NDArray[np.uint32]  # (tile rows, tile columns, layers, 32)
    odd: NDArray[np.uint32]
    awake: Bytes  # (2, tiles)
    groups: Bytes  # (2, groups): whether any tile of the group is awake
    stale: Bytes  # for each tile of the border, whether its ghosts may be out of date
    state: NDArray[np.int64]


class _Step(NamedTuple):
    loop: int
    source: Pointer
    target: Pointer
    awake: Pointer
    groups: Pointer
    next_awake: Pointer
    next_groups: Pointer
    stale: Pointer
    numbers: Pointer
    masks: Pointer
    across: int  # `across` and `down` lead from a tile to those that it reads, which also read its result
    down: int
    group_count: int


def tile_loop(transition: Transition, parity: int, counting: bool) -> Routine:
    """The routine that visits a list of tiles, for steps from `parity`.

    Call it as `call(address, source, target, numbers, masks, awake, groups, stale, tiles, count, down)`. If
    `counting`, the routine returns the change in population.
    """
    return routine(emit_board_loop, transition, parity, counting)


@coordinator
@plain_loops
def run_steps(
    team: int,
    workers: int,
    board: Board,
    border: Border,
    loops: tuple[int, int],
    steps: int,
    visits: int,
    least: int,
    scratch: NDArray[np.uint32],
    growth: NDArray[np.int64],
) -> None:
    """Step up to `steps` generations, stopping early once `visits` are made or the whole board is asleep.

    Each worker gets about `least` tiles or more. If `growth` has columns, `growth[worker, step]` gets the
    change in population since two generations before.
    """
    state, buffers = board.state, (pointer(board.even), pointer(board.odd))
    last_visit = state[VISITS] + visits
    for number in range(steps):
        parity = state[ELAPSED] & 1
        across = 1 - 2 * parity
        step = _Step(
            loops[parity],
            buffers[parity],
            buffers[1 - parity],
            pointer(board.awake[parity]),
            pointer(board.groups[parity]),
            pointer(board.awake[1 - parity]),
            pointer(board.groups[1 - parity]),
            pointer(board.stale),
            pointer(border.numbers),
            pointer(border.masks[1 - parity]),
            across,
            across * board.even.shape[1],
            board.groups.shape[1] - GROUP,
        )
        starts, copies = pointer(border.starts[parity]), pointer(border.copies[parity])
        state[GHOSTS] += _renew_ghosts(step, border.masks.shape[1], starts, copies, board.even.shape[2])
        sharers = min(workers, state[LAST_VISITS] // least) if state[LAST_VISITS] >= 2 * least else 1
        share(team, sharers, _step_parts, (step, pointer(scratch), growth, number))
        made = 0
        for worker in range(sharers):
            made += scratch[worker, 0]
        state[VISITS] += made
        state[LAST_VISITS], state[IDLE] = made, 0 if made else state[IDLE] + 1
        state[ELAPSED] += 1
        if state[IDLE] >= 2 or state[VISITS] >= last_visit:
            return


@inline
def _renew_ghosts(step: _Step, border_tiles: int, starts: Pointer, copies: Pointer, layers: int) -> int:
    """Copy the cells of stale tiles to the ghosts that show them, and return the number of those ghosts."""
    renewed = 0
    for first in range(0, border_tiles, GROUP):
        flags = pack_bytes(step.stale, first)
        while flags:
            number = first + trailing_zeros(flags)
            flags &= flags - np.uint64(1)
            step.stale[number] = 0
            renewed += starts[number + 1] - starts[number]
            for index in range(starts[number], starts[number + 1]):
                _copy_cell(step, copies[2 * index], copies[2 * index + 1], layers)
    return renewed


@inline
def _copy_cell(step: _Step, place: int, ghost: int, layers: int) -> None:
    """Copy the cell at `place` to a ghost. If the ghost changes, wake the tiles that read it."""
    tile = ghost >> 10
    source = offset(step.source, (place >> 10) * layers * TILE + (place >> 5 & 31))
    target = offset(step.source, tile * layers * TILE + (ghost >> 5 & 31))
    for word in range(0, layers * TILE, TILE):
        if (source[word] >> (place & 31) ^ target[word] >> (ghost & 31)) & 1:
            target[word] ^= 1 << (ghost & 31)
            for link in range(4):
                reader = tile - (link & 1) * step.across - (link >> 1) * step.down
                step.awake[reader] = step.groups[reader >> 6] = 1


@inline
def _step_parts(
    worker: int, workers: int, step: _Step, scratch: Pointer, growth: NDArray[np.int64], number: int
) -> None:
    own = offset(scratch, worker * SCRATCH_WORDS)
    tiles = offset(own, _HEADER)
    size = step.group_count if workers == 1 else step.group_count // (_PARTS * workers) + 1
    visits = grown = 0
    for start in range(worker * size, step.group_count, workers * size):
        stop = min(start + size, step.group_count)
        for first in range(start, stop, GROUP):
            groups = pack_bytes(step.groups, first)
            if stop - first < GROUP:
                groups &= (np.uint64(1) << np.uint64(stop - first)) - np.uint64(1)
            if groups:
                count = _take_awake(step, first, groups, tiles)
                grown += _visit(step, tiles, count)
                visits += count
    own[0] = visits
    if growth.shape[1]:
        growth[worker, number] = grown


@inline
def _visit(step: _Step, tiles: Pointer, count: int) -> int:
    source, target, awake, groups = step.source, step.target, step.next_awake, step.next_groups
    grown: int = call(
        step.loop,
        source,
        target,
        step.numbers,
        step.masks,
        awake,
        groups,
        step.stale,
        tiles,
        count,
        step.down,
    )
    return grown


@inline
def _take_awake(step: _Step, first: int, groups: np.uint64, tiles: Pointer) -> int:
    """List the awake tiles of some groups in `tiles`, clear their flags, and return their number.

    Bit n of `groups` chooses group `first + n`.
    """
    count = 0
    while groups:
        group = first + trailing_zeros(groups)
        groups &= groups - np.uint64(1)
        flags = pack_bytes(step.awake, GROUP * group)
        store(step.awake, GROUP * group, splat(0))
        step.groups[group] = 0
        while flags:
            tiles[count] = GROUP * group + trailing_zeros(flags)
            flags &= flags - np.uint64(1)
            count += 1
    return count


def changed_by_visits(
    loop: Routine, board: Board, border: Border, parity: int, tiles: NDArray[np.intp]
) -> tuple[int, int] | None:
    """The stored row and column of a cell that visiting `tiles` would change, or None.

    The tiles are visited, and then any cells that changed are put back.
    """
    source, target = (board.odd, board.even) if parity else (board.even, board.odd)
    flat, listed = target.reshape(-1, *target.shape[2:]), np.pad(tiles.astype(np.uint32), (0, AHEAD))
    flags = board.awake[1 - parity], board.groups[1 - parity], board.stale
    arrays = source, target, border.numbers, border.masks[1 - parity], *flags, listed
    visit = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 10)(loop.address)
    old = flat[tiles]
    visit(*(array.ctypes.data for array in arrays), len(tiles), (1 - 2 * parity) * target.shape[1])
    if not (flips := flat[tiles] ^ old).any():
        return None
    flat[tiles] = old
    index, layer, row = np.argwhere(flips)[0].tolist()
    down, across = divmod(int(tiles[index]), target.shape[1])
    return TILE * down + row, TILE * across + lowest_bit(int(flips[index, layer, row]))


def emit_board_loop(target: Target, transition: Transition, parity: int, counting: bool) -> Any:
    """The LLVM module of `tile_loop`."""
    ints, flags = INT.as_pointer(), BYTE.as_pointer()
    builder, arguments = new_function(target, ints, ints, ints, ints, flags, flags, flags, ints, WORD, WORD)
    source, destination, numbers, masks, awake, groups, stale, tiles, count, down = arguments
    body, across = Visits(builder, target, transition, parity, counting), WORD(1 - 2 * parity)

    with cgutils.for_range(builder, count) as loop:
        later = body.item(tiles, builder.add(loop.index, WORD(AHEAD)))
        body.prefetch(body.tile_in(source, later), body.tile_in(destination, later))
        tile = body.item(tiles, loop.index)
        below, number = builder.add(tile, down), body.item(numbers, tile)
        inputs = [tile, builder.add(tile, across), below, builder.add(below, across)]
        mask = builder.gep(masks, [builder.mul(number, WORD(TILE))])
        changed = body.visit(
            [body.tile_in(source, each) for each in inputs], body.tile_in(destination, tile), mask
        )
        for bit, reader in zip(changed, inputs, strict=True):
            body.wake_if(bit, builder.gep(awake, [reader]))
            body.wake_if(bit, builder.gep(groups, [builder.udiv(reader, WORD(GROUP))]))
        with builder.if_then(builder.icmp_unsigned("!=", number, WORD(0)), likely=False):
            body.wake_if(changed[ITSELF], builder.gep(stale, [number]))
    builder.ret(body.growth())
    return builder.module

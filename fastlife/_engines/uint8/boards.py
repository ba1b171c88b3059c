"""The entry points of the uint8 kernels: for a board on one thread, a board on many, and a padded block.

Each calls a *stepper*, which takes a window through one generation. The call is by address, so only the
stepper that a rule needs is compiled.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from fastlife._base.array_types import Bytes, Integers
from fastlife._engines.uint8 import plan as field
from fastlife._engines.uint8.life_like import step_life_like_window, step_narrow_window
from fastlife._engines.uint8.plan import make_plan
from fastlife._engines.uint8.window import Window, step_window
from fastlife._jit import inline, lean_kernel, plain_loops
from fastlife._kernels.calls import call, coordinator, kernel_address, share
from fastlife._kernels.edges import HEIGHT, WIDTH, encode
from fastlife._kernels.pointers import Pointer, address_of
from fastlife._kernels.vectors import LANES, LINE_BYTES, lane_sum, load, splat
from fastlife._rules import Transition
from fastlife._rules.model.boundary import DEAD, Boundary


def choose_stepper(plan: Integers, boundary: Boundary) -> tuple[Any, Any]:
    """The kernel that runs `plan`, and its first argument."""
    kind = np.dtype(f"u{plan[field.COUNT_BYTES]}").type
    if field.walks_diagram(plan):
        from fastlife._engines.uint8.walk import walk_window

        return walk_window, kind
    if boundary.twisted or not plan[field.LIFE_LIKE]:
        return step_window, kind
    return step_narrow_window if plan[field.STRIP] <= LANES else step_life_like_window, kind


def stepper_address(plan: Integers, boundary: Boundary) -> int:
    """Where the machine code that runs `plan` is in this process. Compiles it if need be."""
    return _address_of(*choose_stepper(plan, boundary))


@functools.cache  # Numba takes longer to find the code than a short run under a new rule takes to step.
def _address_of(stepper: Any, kind: Any) -> int:
    return kernel_address(stepper, kind, 0, 0, 0, (0, 0, 0, 0), 0, 0, 0)


@inline
def _call_stepper(
    stepper: int, old: int, new: int, stride: int, window: Window, plan: Integers, edges: int, scratch: Bytes
) -> None:
    # The kind of count is compiled into the stepper, and has no value at run time.
    call(stepper, np.uint8, old, new, stride, window, address_of(plan), edges, address_of(scratch))


@lean_kernel
@plain_loops
def step_board(
    stepper: int, source: Bytes, target: Bytes, plan: Integers, edges: Integers, scratch: Bytes
) -> None:
    """Step one generation on this thread, from `source` to `target`.

    The two arrays are distinct and C-contiguous. Each holds any number of boards of the shape in `edges`, one
    below another.
    """
    height, width = edges[HEIGHT], edges[WIDTH]
    old, new, whole = address_of(source), address_of(target), (0, 0, height, width)
    for start in range(0, source.size, height * width):
        _call_stepper(stepper, old + start, new + start, width, whole, plan, address_of(edges), scratch)


@coordinator
def step_shared(
    team: int,
    workers: int,
    windows: Integers,
    scratch: Bytes,
    boards: tuple[int, int],
    clock: Integers,
    generations: int,
    hashes: Bytes,
    stepper: int,
    plan: Integers,
    edges: Integers,
) -> None:
    """Step to and fro between the boards at two addresses, with a window and scratch for each worker.

    `clock[0]` counts the generations, and its parity picks the board to start from. If `hashes` has columns,
    `hashes[worker, step]` gets a hash of that worker's part of the board before the step.
    """
    for step in range(generations):
        old, new = boards[clock[0] & 1], boards[~clock[0] & 1]
        share(team, workers, _step_share, (stepper, old, new, windows, plan, edges, scratch, hashes, step))
        clock[0] += 1


@inline
def _step_share(
    worker: int,
    workers: int,
    stepper: int,
    old: int,
    new: int,
    windows: Integers,
    plan: Integers,
    edges: Integers,
    scratch: Bytes,
    hashes: Bytes,
    step: int,
) -> None:
    if hashes.shape[1]:
        lines = edges[HEIGHT] * edges[WIDTH] // LINE_BYTES
        hashes[worker, step] = _hash(old, lines * worker // workers, lines * (worker + 1) // workers)
    window = windows[worker, 0], windows[worker, 1], windows[worker, 2], windows[worker, 3]
    _call_stepper(stepper, old, new, edges[WIDTH], window, plan, address_of(edges), scratch[worker])


@inline
def _hash(board: int, first: int, stop: int) -> int:
    """A byte that depends on the cells in lines [first, stop) of the memory at `board`."""
    mixed = splat(0)
    for line in range(first, stop):
        mixed += mixed + mixed + load(board, line * LINE_BYTES)
    return int(lane_sum(mixed) * 0x1E3779B97F4A7C15 >> 56)


def plan_block(transition: Transition, side: int) -> tuple[Integers, int]:
    """A plan for `step_block` with a square target, and the bytes of scratch memory for one thread.

    The plan is followed by the stepper's address and by edges, so it is for this process only.
    """
    plan, padded = make_plan(transition, side), side + 2 * transition.radius
    whole = np.concatenate([plan, [stepper_address(plan, DEAD)], encode(DEAD, (padded, padded))])
    return whole, int(plan[field.SCRATCH_BYTES])


@inline
def step_block(
    padded: Pointer, target: Pointer, side: int, rows: tuple[int, int], plan: Integers, scratch: Pointer
) -> None:
    """Step the interior of `padded` into a square `target`, which is smaller by the radius all round.

    Only the target's rows from `rows[0]` up to `rows[1]` are written, and only the rows within their
    reach are read. `plan` comes from `plan_block`, which also gives the size of `scratch`.
    """
    radius, end = plan[field.RADIUS], plan[field.END]
    origin = address_of(target) - radius * (side + 1)
    window = radius + rows[0], radius, radius + rows[1], radius + side
    edges_at = address_of(plan) + 8 * (end + 1)
    _call_stepper(plan[end], address_of(padded), origin, side, window, plan, edges_at, scratch)

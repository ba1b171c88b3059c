# mypy: allow-untyped-decorators
"""The ways into the uint8 kernels: a board on one thread, a board on many, and a padded block.

They call a sweep by its address. So only the sweep that a rule needs is compiled, and only once,
where Numba would compile all of them again into every caller.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fastlife._engines.uint8 import plan as field
from fastlife._engines.uint8.lanes import address_of
from fastlife._engines.uint8.life_like import sweep_life_like
from fastlife._engines.uint8.plan import make_plan
from fastlife._engines.uint8.sweep import Cells, sweep
from fastlife._jit import inline, kernel, parallel, prange
from fastlife._kernels.edges import HEIGHT, WIDTH, encode
from fastlife._rules import Transition
from fastlife._rules.boundary import DEAD, Boundary

Numbers = NDArray[np.int64]

# A sweep's arguments after the first, which is the type of a count and has no value at run time.
_ARGUMENTS = (*[types.int64] * 3, types.UniTuple(types.int64, 4), types.int64, types.int64, types.uint8[::1])


def choose_sweep(plan: Numbers, boundary: Boundary) -> tuple[Any, Any]:
    """The kernel that runs `plan`, and its first argument."""
    kind = np.dtype(f"u{plan[field.COUNT_BYTES]}").type
    return sweep_life_like if plan[field.LIFE_LIKE] and not boundary.twisted else sweep, kind


def sweep_address(plan: Numbers, boundary: Boundary) -> int:
    """Where the machine code that runs `plan` is in this process. Compiles it if need be."""
    chosen, kind = choose_sweep(plan, boundary)
    arguments = (numba.typeof(kind), *_ARGUMENTS)
    chosen.compile(arguments)
    compiled = chosen.overloads[arguments]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def _call_sweep(
    _: Any,
    address: Any,
    source: Any,
    target: Any,
    stride: Any,
    window: Any,
    plan: Any,
    edges: Any,
    scratch: Any,
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments, convention = (numba.typeof(np.uint8), *_ARGUMENTS), context.call_conv
        callee = builder.inttoptr(values[0], convention.get_function_type(types.none, arguments).as_pointer())
        # A sweep raises nothing, so its status is of no interest.
        convention.call_function(
            builder, callee, types.none, arguments, (context.get_dummy_value(), *values[1:])
        )

    return types.void(types.int64, *_ARGUMENTS), emit


@kernel
def step_board(address: int, source: Cells, target: Cells, plan: Numbers, edges: Numbers) -> None:
    """One generation on this thread, between distinct C-contiguous boards of the shape in `edges`."""
    height, width = edges[HEIGHT], edges[WIDTH]
    old, new, scratch = address_of(source), address_of(target), np.empty(plan[field.SCRATCH_BYTES], np.uint8)
    _call_sweep(address, old, new, width, (0, 0, height, width), address_of(plan), address_of(edges), scratch)


@inline
def _step_window(
    address: int, source: int, target: int, window: Numbers, plan: Numbers, edges: Numbers, scratch: Cells
) -> None:
    corners = window[0], window[1], window[2], window[3]
    _call_sweep(address, source, target, edges[WIDTH], corners, address_of(plan), address_of(edges), scratch)


@parallel
def step_shared(
    workers: int,
    windows: Numbers,
    scratch: Cells,
    boards: tuple[int, int],
    clock: Numbers,
    generations: int,
    address: int,
    plan: Numbers,
    edges: Numbers,
) -> None:
    """Step to and fro between the boards at two addresses, with a window and scratch for each worker.

    `clock[0]` counts the generations, and its parity picks the board to start from.
    """
    for _ in range(generations):
        source, target = boards[clock[0] & 1], boards[~clock[0] & 1]
        for worker in prange(workers):
            _step_window(address, source, target, windows[worker], plan, edges, scratch[worker])
        clock[0] += 1


def plan_block(transition: Transition, side: int) -> tuple[Numbers, Cells]:
    """A plan for `step_block` with a square target, and scratch memory for one thread.

    The plan is followed by the sweep's address and by edges, so it is for this process only.
    """
    plan, padded = make_plan(transition, side), side + 2 * transition.radius
    whole = np.concatenate([plan, [sweep_address(plan, DEAD)], encode(DEAD, (padded, padded))])
    return whole, np.empty(plan[field.SCRATCH_BYTES], np.uint8)


@kernel
def step_block(padded: Cells, target: Cells, plan: Numbers, scratch: Cells) -> None:
    """Step the interior of `padded` into `target`, which is smaller by the radius on every side.

    Both are C-contiguous. `plan` and `scratch` come from `plan_block`.
    """
    radius, side, end = plan[field.RADIUS], len(target), plan[field.END]
    origin, window = address_of(target) - radius * (side + 1), (radius, radius, radius + side, radius + side)
    edges_at = address_of(plan) + 8 * (end + 1)
    _call_sweep(plan[end], address_of(padded), origin, side, window, address_of(plan), edges_at, scratch)

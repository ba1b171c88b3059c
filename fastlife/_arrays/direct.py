"""Steps one array into another, by whichever back end is quicker for the job."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_states, as_writable, holds_states, quote
from fastlife._base.errors import BoardError
from fastlife._cells import ArrayBoard, Cells, Snapshot
from fastlife._engines import Options
from fastlife._engines.uint8.engine import step_once
from fastlife._jit import thread_count
from fastlife._planning.planner import steps_directly
from fastlife._rules import Rule, Transition
from fastlife._rules.model.boundary import Boundary
from fastlife._run.run import Run

_UINT8 = np.dtype(np.uint8)


def as_output(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], states: int) -> NDArray[Any]:
    """The user's `out` once it is known to be fit for the result, or else a new array of `dtype`."""
    if out is None:
        memory.require(math.prod(shape) * dtype.itemsize, "the result")
        return np.empty(shape, dtype)
    out = as_writable(out)
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "biuf":
        raise BoardError(
            f"out must be a NumPy array or a tensor of integers, booleans or floats, not {quote(out)}"
        )
    if out.shape != shape:
        raise BoardError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise BoardError("out is read-only")
    if states > 2 and not holds_states(out.dtype, states):
        raise BoardError(f"out's dtype {out.dtype} is too small for a rule with {states} states")
    return out


def require_bounded(boundary: Boundary) -> None:
    if boundary.unbounded:
        raise BoardError("an array cannot grow: for boundary='expand' use fl.Grid(board, boundary='expand')")


def step_array(
    board: NDArray[Any],
    out: NDArray[Any],
    generations: int,
    rule: Rule,
    boundary: Boundary,
    backend: str,
    threads: int | None,
    verify: bool,
) -> None:
    """Write to `out` what a valid 2-D board becomes. The two may overlap."""
    require_bounded(boundary)
    transition = rule._transition
    if not verify and steps_directly(backend, transition, boundary, board.shape, generations):
        step_directly(board, out, generations, transition, boundary, threads)
        return
    snapshot = Snapshot(ArrayBoard(board, transition.layers), rule, boundary)
    run = Run(snapshot, Options.checked(backend, threads), generations)
    write_out(run.step(generations, verify=verify).cells(), out)


def step_directly(
    board: NDArray[Any],
    out: NDArray[Any],
    generations: int,
    transition: Transition,
    boundary: Boundary,
    threads: int | None,
) -> None:
    """The same for a board or stack that `steps_directly`."""
    source, last_target, workers = _as_bytes(board), _as_bytes(out), thread_count(threads)
    if source is None:
        memory.require(board.size, "a copy of the board in bytes")
        source = as_states(board, transition.states)
    while generations:
        generations -= 1
        if not generations and last_target is not None and not _may_overlap(source, last_target):
            step_once(source, last_target, transition, boundary, workers)
            return
        target = as_output(None, board.shape, _UINT8, 2)
        step_once(source, target, transition, boundary, workers)
        source = target
    out[...] = source


def write_out(cells: Cells, out: NDArray[Any]) -> None:
    try:
        cells.read_states(cells.extent(), out)
    except KeyboardInterrupt:
        # `out` may be the user's only copy of the board, so it is not left half written.
        cells.read_states(cells.extent(), out)
        raise


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8] | None:
    if array.itemsize != 1 or not array.flags.c_contiguous:
        return None
    # Numba refuses some subclasses, such as masked arrays.
    return array if array.dtype is _UINT8 and type(array) is np.ndarray else array.view(_UINT8, np.ndarray)


def _may_overlap(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Arrays that own their memory are told apart in a fraction of NumPy's time."""
    return a is b if a.base is None and b.base is None else np.may_share_memory(a, b)

"""Steps one array into another, by whichever back end is quicker for the job."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife import _memory
from fastlife._arguments import quote
from fastlife._boundary import Boundary
from fastlife._cells import Box, Snapshot
from fastlife._engines import select
from fastlife._engines.uint8 import step_once
from fastlife._errors import BoardError
from fastlife._grid import Grid
from fastlife._jit import thread_count
from fastlife._rules import Rule
from fastlife._sources import ArrayBoard

# Packing and unpacking cost about as much as this many uint8 generations, and setting up the
# packed engine as much as this many uint8 cell updates.
PACKING_GENERATIONS, SETUP_UPDATES = 4, 1 << 20


def as_output(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], states: int) -> NDArray[Any]:
    """The user's `out` once it is known to be fit for the result, or else a new array of `dtype`."""
    if out is None:
        _memory.require(int(np.prod(shape, dtype=object)) * dtype.itemsize, "the result")
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "biuf":
        raise BoardError(f"out must be a NumPy array of integers, booleans or floats, not {quote(out)}")
    if out.shape != shape:
        raise BoardError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise BoardError("out is read-only")
    if (
        states > 2
        and out.dtype.kind != "f"
        and states - 1 > (1 if out.dtype == bool else np.iinfo(out.dtype).max)
    ):
        raise BoardError(f"out's dtype {out.dtype} is too small for a rule with {states} states")
    return out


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
    if boundary.unbounded:
        raise BoardError("an array cannot grow: for boundary='expand' use fl.Grid(board, boundary='expand')")
    transition = rule._transition
    if backend == "auto" and (generations - PACKING_GENERATIONS) * board.size < SETUP_UPDATES:
        backend = "uint8"
    direct = select(backend, transition, boundary).backend == "uint8" and generations == 1 and not verify
    if direct and _is_bytes(board) and _is_bytes(out) and not np.may_share_memory(board, out):
        step_once(_as_uint8(board), _as_uint8(out), transition, boundary, thread_count(threads))
        return
    grid = Grid._from_snapshot(
        Snapshot(ArrayBoard(board, transition.planes), rule, boundary), backend, threads
    )
    grid.step(generations, verify=verify)
    try:
        grid._engine.read_states(Box(0, 0, *board.shape), out)
    except KeyboardInterrupt:
        # `out` may be the user's only copy of the board, so it is not left half written.
        grid._engine.read_states(Box(0, 0, *board.shape), out)
        raise


def _is_bytes(array: NDArray[Any]) -> bool:
    return array.itemsize == 1 and array.flags.c_contiguous


def _as_uint8(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array if array.dtype.char == "B" else array.view(np.uint8)

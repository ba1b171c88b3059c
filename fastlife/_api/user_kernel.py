# mypy: allow-untyped-decorators
"""`kernel`: one generation as a function for the user's own compiled code."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from fastlife._base.errors import BoardError
from fastlife._engines import Problem
from fastlife._engines import uint8 as counts
from fastlife._engines.uint8.boards import choose_stepper
from fastlife._jit import DISABLED, inline
from fastlife._kernels.edges import HEIGHT, WIDTH, encode
from fastlife._kernels.pointers import address_of, keep_alive, pointer_at
from fastlife._planning.table import capable
from fastlife._rules import BoundaryArgument, RuleArgument, Transition, resolve
from fastlife._rules.model.boundary import Boundary, Shape
from fastlife.reference._arrays import step_board

Step = Callable[[NDArray[np.uint8], NDArray[np.uint8]], None]


def kernel(rule: RuleArgument = None, boundary: BoundaryArgument = None) -> Step:
    """Return a compiled `f(source, target)` that writes the next generation of `source` to `target`.

    Call it from Python or from your own `@njit` functions. It is serial and releases the GIL, so
    `prange` or threads can step many boards at once. The two boards are C-contiguous 2-D uint8 arrays
    of one shape that do not overlap; anything else raises BoardError before a cell is written.
    Under a two-state rule nonzero is alive, and `target` gets 0 and 1.

    Parameters
    ----------
    rule : Rule or str, optional
        Life by default.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair, or a surface.

    Examples
    --------
    >>> import numba
    >>> life = kernel(boundary="wrap")
    >>> @numba.njit
    ... def run(board, generations):
    ...     spare = np.empty_like(board)
    ...     for _ in range(generations):
    ...         life(board, spare)
    ...         board, spare = spare, board
    ...     return board
    >>> blinker = np.zeros((5, 5), np.uint8)
    >>> blinker[2, 1:4] = 1
    >>> run(blinker, 3)[:, 2]
    array([0, 1, 1, 1, 0], dtype=uint8)
    """
    resolved, edges, shape = resolve(rule, boundary)
    if edges.unbounded:
        raise BoardError("a kernel steps arrays, which cannot grow: for boundary='expand' use fl.Grid")
    # `capable` refuses a radius that the surface cannot have.
    capable(Problem(resolved._transition, edges, shape), "auto")
    return (_uncompiled if DISABLED else _build)(resolved._transition, edges, shape)


def _uncompiled(transition: Transition, boundary: Boundary, shape: Shape | None) -> Step:
    """A step function that uses the reference, so that the user's own code can be run in a debugger."""

    def step(source: NDArray[np.uint8], target: NDArray[np.uint8]) -> None:
        for name, board in ("source", source), ("target", target):
            if problem := _type_problem(name, numba.typeof(board)):
                raise BoardError(problem)
        if not source.shape == target.shape == (shape or source.shape):
            raise BoardError("source and target must have the same shape, which a grid suffix may fix")
        target[...] = step_board(np.minimum(source, transition.states - 1), transition, boundary)

    return step


@functools.lru_cache(maxsize=128)
def _build(transition: Transition, boundary: Boundary, shape: Shape | None) -> Step:
    plan = counts.make_plan(transition, shape[1] if shape else None)
    rows, columns = shape or (0, 0)
    blank_edges = encode(boundary, (rows, columns))
    scratch_bytes = int(plan[counts.SCRATCH_BYTES])
    wrong_size = f"the grid suffix needs boards of {rows} rows and {columns} columns"
    # The stepper is linked in, not called by address, so that the user's function can be cached on disk.
    stepper, kind = choose_stepper(plan, boundary)

    def step(source: Any, target: Any) -> None:
        old, new, height, width = _check_boards(source, target)
        if rows and (height != rows or width != columns):
            raise BoardError(wrong_size)
        memory = np.empty(scratch_bytes + blank_edges.nbytes, np.uint8)
        edges_at = address_of(memory) + scratch_bytes
        edges = pointer_at(np.int64, edges_at)
        for index in range(len(blank_edges)):
            edges[index] = blank_edges[index]
        edges[HEIGHT], edges[WIDTH] = height, width
        origin = np.int64(0)  # A literal would ask for another compilation of the stepper.
        window = origin, origin, height, width
        stepper(kind, old, new, width, window, address_of(plan), edges_at, address_of(memory))
        keep_alive(memory)

    # Numba links by name, and a function from the user's cache brings its own copy of this one.
    # Under a shared name, one rule's code could be taken for another's.
    digest = hashlib.sha256(plan.tobytes() + blank_edges.tobytes()).hexdigest()
    step.__qualname__ = f"fastlife_kernel_{digest[:24]}"
    return cast(Step, numba.njit(step, nogil=True))


def _check_boards(source: Any, target: Any) -> tuple[int, int, int, int]:
    """Check two boards, and return their addresses, the height and the width.

    Only compiled code calls this function, and `_choose_check` gives the implementation.
    """
    raise NotImplementedError


@overload(_check_boards)
def _choose_check(source, target):  # type: ignore[no-untyped-def]  # Numba compares the annotations
    problem = _type_problem("source", source) or _type_problem("target", target)
    if not problem and not target.mutable:
        problem = "target is read-only"

    @inline
    def fail() -> None:  # In a function of its own, so that Numba still sees what `refuse` returns.
        raise BoardError(problem)

    def refuse(source, target):  # type: ignore[no-untyped-def]
        fail()
        return 0, 0, 0, 0

    return refuse if problem else lambda source, target: _check_layout(source, target)


def _type_problem(name: str, board: Any) -> str:
    if not isinstance(board, types.Array):
        return f"{name} must be a NumPy array, not {board}"
    if board.ndim != 2:
        return f"{name} must have 2 dimensions, not {board.ndim}"
    if board.dtype != types.uint8:
        return f"{name} must have dtype uint8, not {board.dtype}"
    return ""


@inline
def _check_layout(source: Any, target: Any) -> tuple[int, int, int, int]:
    height, width = source.shape
    if source.shape != target.shape:
        raise BoardError("source and target must have the same shape")
    if source.size == 0:
        raise BoardError("a board needs at least one row and one column")
    if not (source.flags.c_contiguous and target.flags.c_contiguous):
        raise BoardError("source and target must be C-contiguous: see np.ascontiguousarray")
    if abs(address_of(source) - address_of(target)) < source.size:
        raise BoardError("source and target overlap: a kernel needs two distinct boards")
    return address_of(source), address_of(target), height, width

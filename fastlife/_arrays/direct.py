"""Steps one array into another with the byte kernel, for a job so short that a run would cost more."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_states, as_writable, holds_states, quote
from fastlife._base.errors import BoardError
from fastlife._engines import Job, Options, Problem
from fastlife._engines.uint8.engine import step_once
from fastlife._planning import circuits
from fastlife._planning.planner import Plan, log_plan, plan
from fastlife._rules import resolve
from fastlife._rules.model.boundary import Boundary
from fastlife._run.deadline import check_deadline

_UINT8 = np.dtype(np.uint8)


def as_output(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], states: int) -> NDArray[Any]:
    """Return the user's `out`, checked to fit the result, or a new array of `dtype` if it is None."""
    if out is None:
        memory.require(math.prod(shape) * dtype.itemsize, "the result")
        return memory.counted(np.empty(shape, dtype))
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
        raise BoardError(
            "fl.step returns an array, which cannot grow: on the plane, use grid.stepped(n), "
            "with fl.Grid(board, boundary='expand') for an array"
        )


@functools.lru_cache(maxsize=128, typed=True)
def plan_array(
    rule: Any, boundary: Any, shape: tuple[int, ...], generations: int, backend: str, threads: Any
) -> tuple[Job, Plan] | None:
    """The job and the plan for an array of `shape` under the user's arguments, if that plan is direct."""
    chosen, edges, _ = resolve(rule, boundary, shape=(shape[-2], shape[-1]))
    require_bounded(edges)
    # A table that is named may come from a file, which can change while this plan is remembered.
    if 0 in shape or (isinstance(rule, str) and chosen._table):
        return None
    problem = Problem(chosen._transition, edges, (shape[-2], shape[-1]))
    options = Options.checked(backend, threads)
    job = Job.of(problem, options, generations, boards=math.prod(shape[:-2]), is_packed=False)
    planned = plan(job)
    return (job, planned) if planned.is_direct and planned.batch == job.boards else None


def step_directly(board: NDArray[Any], out: NDArray[Any], job: Job, plan: Plan) -> None:
    """Write to `out` what a valid board or stack becomes, without building a run. The two may overlap."""
    log_plan("goes without a run to", job, plan)
    if plan.is_interim:
        circuits.note_pass(plan.engine, job.problem, plan.seconds)
        if not circuits.wait_seconds(job.problem):
            plan_array.cache_clear()
    transition, boundary, generations, workers = *job.problem[:2], job.generations, job.workers
    source, last_target = _as_bytes(board), _as_bytes(out)
    if source is None:
        memory.require(board.size, "a copy of the board in bytes")
        source = as_states(board, transition.states)
    while generations:
        check_deadline()
        generations -= 1
        if not generations and last_target is not None and not _may_overlap(source, last_target):
            step_once(source, last_target, transition, boundary, workers)
            return
        target = as_output(None, board.shape, _UINT8, 2)
        step_once(source, target, transition, boundary, workers)
        source = target
    out[...] = source


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8] | None:
    if array.itemsize != 1 or not array.flags.c_contiguous:
        return None
    # Numba refuses some subclasses, such as masked arrays.
    return array if array.dtype is _UINT8 and type(array) is np.ndarray else array.view(_UINT8, np.ndarray)


def _may_overlap(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Whether two arrays may share memory. Two that own theirs are told apart much faster than by NumPy."""
    return a is b if a.base is None and b.base is None else np.may_share_memory(a, b)

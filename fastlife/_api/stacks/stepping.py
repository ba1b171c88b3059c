"""What `step` does with a stack or a sequence of rules."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._api.arrays import as_output, require_bounded, step_array
from fastlife._api.stacks.ensemble import Ensemble, place
from fastlife._api.stacks.verify import step_verified
from fastlife._base import memory
from fastlife._run.verification import STACK_SECONDS


def step_stack(ensemble: Ensemble, generations: int, out: Any, verify: bool) -> NDArray[Any]:
    """`out` is the user's, and has not been checked."""
    require_bounded(ensemble.boundary)
    result = as_output(out, (*ensemble.leading, *ensemble.shape), ensemble.dtype, ensemble.most_states)
    if out is None:
        _step(ensemble, generations, verify, result.reshape(ensemble.count, *ensemble.shape))
        return result
    # `out` may be the user's only copy of the boards, so one call writes it, which Ctrl-C cannot split.
    memory.require(result.size, "a working copy of the stack")
    states = np.empty((ensemble.count, *ensemble.shape), np.uint8)
    _step(ensemble, generations, verify, states)
    result[...] = states.reshape(result.shape)
    return result


def _step(ensemble: Ensemble, generations: int, verify: bool, out: NDArray[Any]) -> None:
    # Boards that are stepped one by one are verified until the budget is spent, and then only the last is.
    deadline = time.monotonic() + STACK_SECONDS
    backend, threads, _ = ensemble.options
    for indices, engine in ensemble.parts(generations):
        if engine is None:
            for index in indices.tolist():
                checked = verify and (time.monotonic() < deadline or index == ensemble.count - 1)
                settings = ensemble.rule(index), ensemble.boundary, backend, threads
                step_array(ensemble.board(index), out[index], generations, *settings, checked)
            continue
        for batch in ensemble.batches(indices, engine):
            if verify:
                step_verified(ensemble, batch, engine, generations)
            else:
                engine.step(generations)
            where = place(batch)
            if isinstance(where, slice) and out.itemsize == 1:
                engine.read(out[where].view(np.uint8))
            else:
                out[where] = engine.read()

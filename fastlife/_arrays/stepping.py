"""What `step` does with a stack or a sequence of rules."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.direct import as_output, require_bounded, step_array, write_out
from fastlife._arrays.ensemble import Ensemble, place
from fastlife._arrays.verify import step_verified
from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError
from fastlife._run.meter import metered
from fastlife._run.verification import STACK_SECONDS


def step_stack(ensemble: Ensemble, generations: Any, out: Any, verify: bool, progress: bool) -> NDArray[Any]:
    """`generations` is a count, or the user's count for each board. `out` has not been checked."""
    require_bounded(ensemble.boundary)
    if not isinstance(generations, int):
        generations = _as_counts(generations, ensemble.leading)
        ensemble = ensemble.broadcast_to(generations.shape)
    if not progress:
        return _step_into(ensemble, generations, out, verify)
    total = (
        ensemble.count * generations if isinstance(generations, int) else int(generations.sum(dtype=float))
    )
    with metered(total, progress) as ensemble.meter:
        return _step_into(ensemble, generations, out, verify)


def _step_into(ensemble: Ensemble, generations: Any, out: Any, verify: bool) -> NDArray[Any]:
    result = as_output(out, (*ensemble.leading, *ensemble.shape), ensemble.dtype, ensemble.most_states)
    if out is None and isinstance(generations, int):
        _step(ensemble, generations, verify, result.reshape(ensemble.count, *ensemble.shape))
        return result
    # `out` may be the user's only copy of the boards, so one call writes it, which Ctrl-C cannot split.
    memory.require(result.size * (1 if isinstance(generations, int) else 3), "a working copy of the stack")
    states = np.empty((ensemble.count, *ensemble.shape), np.uint8)
    if isinstance(generations, int):
        _step(ensemble, generations, verify, states)
    else:
        _step_each(ensemble, generations.ravel(), verify, states)
    result[...] = states.reshape(result.shape)
    return result


def _as_counts(generations: Any, leading: tuple[int, ...]) -> NDArray[np.int64]:
    try:
        counts = np.asarray(generations)
        counts = np.broadcast_to(counts, np.broadcast_shapes(counts.shape, leading))
    except ValueError:
        raise BoardError(
            f"generations {quote(generations)} do not broadcast against a stack of {leading}"
        ) from None
    is_number = counts.dtype.kind in "iuf"
    wrong = (
        ~((counts >= 0) & (counts < 2**63) & (np.floor(counts) == counts))
        if is_number
        else np.ones(counts.shape, bool)
    )
    for index in np.argwhere(wrong)[:1].tolist():
        count = counts.item(*index)
        hint = "; settle gives -1 for a board that has not settled" if count == -1 else ""
        raise BoardError(f"generations for board {index} must be from 0 to 2^63, not {quote(count)}{hint}")
    return counts.astype(np.int64)


def _step_each(ensemble: Ensemble, counts: NDArray[np.int64], verify: bool, out: NDArray[np.uint8]) -> None:
    """For each binary digit, the boards whose count has it step together. So none goes too far."""
    _step(ensemble, 0, 0, out)
    digits = int(counts.max(initial=0)).bit_length()
    for digit in range(digits):
        chosen = np.flatnonzero(counts >> digit & 1)
        boards = out[chosen]
        part = ensemble.later(chosen, boards, counts[chosen] % (1 << digit))
        stepped = np.empty_like(boards)
        _step(part, 1 << digit, verify / digits, stepped)
        out[chosen] = stepped


def _step(ensemble: Ensemble, generations: int, verify: float, out: NDArray[Any]) -> None:
    """`verify` is the share of the budget for verification that this may spend."""
    # Boards that are stepped one by one are verified until that is spent, and then only the last is.
    deadline = time.monotonic() + verify * STACK_SECONDS
    backend, threads, _ = ensemble.options
    for indices, engine in ensemble.parts(generations):
        if engine is None:
            for index in indices.tolist():
                checked = verify > 0 and (time.monotonic() < deadline or index == ensemble.count - 1)
                if ensemble.noise or ensemble.meter:
                    write_out(
                        ensemble.run(index, generations).step(generations, verify=checked).cells(), out[index]
                    )
                    continue
                settings = ensemble.rule(index), ensemble.boundary, backend, threads
                step_array(ensemble.board(index), out[index], generations, *settings, checked)
            continue
        for batch in ensemble.batches(indices, engine):
            if verify:
                step_verified(ensemble, batch, engine, generations, verify)
            else:
                engine.step(generations)
            where = place(batch)
            if isinstance(where, slice) and out.itemsize == 1:
                engine.read(out[where].view(np.uint8))
            else:
                out[where] = engine.read()

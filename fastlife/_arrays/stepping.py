"""Steps the boards of an ensemble, all by one count or each by its own."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.direct import as_output, require_bounded
from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.execution import Execution
from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import BoardError
from fastlife._engines import Measure
from fastlife._run.run import Hook
from fastlife._run.watching import watching


def step_boards(
    ensemble: Ensemble, generations: Any, out: Any, verify: bool, progress: bool, timeout: Any
) -> NDArray[Any]:
    """Return what the boards become. `generations` is a count, or the user's unchecked counts."""
    require_bounded(ensemble.boundary)
    is_one_count = isinstance(generations, int)
    if not is_one_count:
        generations = _as_counts(generations, ensemble.leading)
        ensemble = ensemble.broadcast_to(generations.shape)
    shape = ensemble.count, *ensemble.shape
    result = as_output(out, (*ensemble.leading, *ensemble.shape), ensemble.dtype, ensemble.most_states)
    # `out` may be the user's only copy of the boards. So it is written in one call, which Ctrl-C cannot
    # split.
    is_in_place = is_one_count and (out is None or ensemble.count == 1)
    if not is_in_place:
        memory.require(result.size * (1 if is_one_count else 3), "a working copy of the stack")
    states = result.reshape(shape) if is_in_place else np.empty(shape, np.uint8)

    total = ensemble.count * generations if is_one_count else int(generations.sum(dtype=float))
    deadline = Execution.verification_deadline() if verify else 0.0
    with watching(total, progress, timeout) as hooks:
        if is_one_count:
            _step(ensemble, generations, states, hooks, deadline)
        else:
            _step_each(ensemble, generations.ravel(), states, hooks, deadline)
    if not is_in_place:
        result[...] = states.reshape(result.shape)
    return result


def _step(
    ensemble: Ensemble, generations: int, out: NDArray[Any], hooks: tuple[Hook, ...], deadline: float
) -> None:
    wanted = range(generations, generations + 1)
    Execution(Measure.CELLS, wanted, out[np.newaxis], hooks, deadline).take(ensemble)


def _step_each(
    ensemble: Ensemble, counts: Integers, out: Bytes, hooks: tuple[Hook, ...], deadline: float
) -> None:
    """Give each board its own count. In a stack, round k advances by 2**k the boards with bit k set."""
    _step(ensemble, 0, out, (), 0.0)
    for indices, _, plan in ensemble.parts(Measure.CELLS, longest := int(counts.max(initial=0)), longest):
        own = counts[indices]
        if len(distinct := np.unique(own).tolist()) <= longest.bit_length() or not plan.as_stack:
            rounds = [(indices[own == count], count, 0) for count in distinct]
        else:
            rounds = [
                (indices[own & 1 << bit > 0], 1 << bit, (1 << bit) - 1) for bit in range(longest.bit_length())
            ]
        for chosen, generations, earlier_bits in rounds:
            part = ensemble.later(chosen, out[chosen], counts[chosen] & earlier_bits)
            _step(part, generations, out, hooks, deadline)


def _as_counts(generations: Any, leading: tuple[int, ...]) -> NDArray[np.int64]:
    try:
        counts = np.asarray(generations)
        counts = np.broadcast_to(counts, np.broadcast_shapes(counts.shape, leading))
    except ValueError:
        raise BoardError(
            f"generations {quote(generations)} do not broadcast against a stack of {leading}"
        ) from None
    is_valid = np.zeros(counts.shape, bool)
    if counts.dtype.kind in "iuf":
        is_valid = (counts >= 0) & (counts < np.uint64(2**63)) & (np.floor(counts) == counts)
    for index in np.argwhere(~is_valid)[:1].tolist():
        count = counts.item(*index)
        hint = "; settle gives -1 for a board that has not settled" if count == -1 else ""
        raise BoardError(f"generations for board {index} must be from 0 to 2^63, not {quote(count)}{hint}")
    return counts.astype(np.int64)

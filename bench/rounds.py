"""The best of several rounds, for benchmarks that are not rows of the table in `cases`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

ROUNDS = 5


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(
    benchmark: Any, ours: Callable[[], Any], rival: Callable[[], Any], rounds: int = ROUNDS
) -> tuple[Any, float]:
    """The result of `ours`, and its speed over the rival's. A first round of each is for compiling."""
    rival_seconds: list[float] = []
    result = benchmark.pedantic(
        ours, setup=lambda: rival_seconds.append(seconds_of(rival)), rounds=rounds, warmup_rounds=1
    )
    return result, min(rival_seconds) / (benchmark.stats["min"] if benchmark.enabled else seconds_of(ours))

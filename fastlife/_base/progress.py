"""The progress bar of a long run."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

# A run that ends sooner than this shows nothing.
_DELAY_SECONDS = 1.0
# The bar counts in floats, so a longer run is counted in larger units.
_MOST_COUNTED = 10**30


@contextlib.contextmanager
def progress_bar(total: int, shown: bool, unit: str = "gen") -> Iterator[Callable[[int], object]]:
    """Yield a function that takes how much of `total` is done. The bar goes to stderr."""
    if not shown or sys.stderr is None:
        yield lambda done: None
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # The monitor is a thread that would outlive the bar.

    # tqdm's own lock is from multiprocessing, and making it would settle the host's start method.
    Bar.set_lock(getattr(tqdm, "_lock", None) or threading.RLock())
    scale = 1 + total // _MOST_COUNTED
    # With miniters=0 the bar's clock goes on through a long jump, in which no generation is completed.
    with Bar(
        total=total // scale, unit=unit, unit_scale=True, delay=_DELAY_SECONDS, leave=False, miniters=0
    ) as bar:
        yield lambda done: bar.update(done // scale - bar.n)

"""The way to take part in a run's loop."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastlife._engines import Observable

if TYPE_CHECKING:
    from fastlife._run.run import Run

# Each observable's value after each generation of a pass.
Observations = Mapping[Observable, NDArray[np.int64]]


class Hook:
    """Called round every pass. Hooks nest: `before` in the order given, and `after` in reverse."""

    observables: tuple[Observable, ...] = ()

    def before(self, run: Run, limit: int) -> int:
        """The most generations that the next pass may take, up to `limit`. 0 ends the loop."""
        return limit

    def after(self, run: Run, seen: Observations) -> None:
        """The pass may have taken fewer generations than it was allowed, and none if nothing is observed."""

"""Guesses the period of a run from one byte for each generation, which the kernel gives almost for free."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The bytes of this many generations are kept, so a period up to that long can be guessed.
LOGGED_GENERATIONS = 1 << 16
# A period is guessed from this many generations in a row that match earlier ones.
MATCHED_GENERATIONS = 64


class PeriodLog(bytearray):
    """A byte for each of the latest generations. The bytes repeat if the cells do."""

    def add(self, counts: NDArray[Any]) -> None:
        """Append a byte for each generation: the sum of `counts[:, generation]`, modulo 256."""
        self.extend(counts.sum(axis=0).astype(np.uint8).data)
        del self[:-LOGGED_GENERATIONS]

    def likely_period(self) -> int | None:
        """Return the generations since the latest bytes last occurred, or None if they are new."""
        latest = self[-MATCHED_GENERATIONS:]
        earlier = self.rfind(latest, 0, -1)
        return len(self) - len(latest) - earlier if latest and earlier >= 0 else None

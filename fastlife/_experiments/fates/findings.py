"""What the searches for a board's fate report: a row of integers for each board."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

# The columns of a row. POPULATION is counted at the lifespan, and FINAL at the limit. `Fate` describes the
# rest.
TRANSIENT, PERIOD, DOWN, ACROSS, LIFESPAN, POPULATION, FINAL = range(7)

# A generation that no run reaches. Sums of a few such generations still fit in 64 bits.
FARTHEST = 1 << 60


def unsettled(count: int) -> NDArray[np.int64]:
    """Return the findings of `count` boards about which nothing is known yet."""
    findings = np.full((count, FINAL + 1), -1, np.int64)
    findings[:, [DOWN, ACROSS]] = 0
    return findings

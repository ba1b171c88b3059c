"""What the searches for a board's fate report: a row of integers for each board."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

# POPULATION is counted where the fate is reached, and FINAL at the limit.
TRANSIENT, PERIOD, DOWN, ACROSS, LIFESPAN, POPULATION, FINAL = range(7)

# No run gets this far, and sums of such generations still fit in 64 bits.
FARTHEST = 1 << 60


def unsettled(count: int) -> NDArray[np.int64]:
    findings = np.full((count, FINAL + 1), -1, np.int64)
    findings[:, [DOWN, ACROSS]] = 0
    return findings

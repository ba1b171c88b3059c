"""SplitMix64 for compiled code. Soups and noise draw from it, so any change would alter users' seeds."""

from __future__ import annotations

import numpy as np

from fastlife._jit import inline

GAMMA = np.uint64(0x9E3779B97F4A7C15)
FIRST_FACTOR, SECOND_FACTOR = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def mix(z: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, with Stafford's constants)."""
    z = (z ^ z >> np.uint64(30)) * FIRST_FACTOR
    z = (z ^ z >> np.uint64(27)) * SECOND_FACTOR
    return z ^ z >> np.uint64(31)


@inline
def draw(key: np.uint64, index: int) -> np.uint64:
    """Output number `index` of the generator that starts from `key`."""
    return mix(key + np.uint64(index) * GAMMA + GAMMA)  # A signed index + 1 could overflow.

"""The packed kernel for bounded boards: many generations in one pass over memory."""

from fastlife._engines.dense.strips.passes import run_pass
from fastlife._engines.dense.strips.tiling import Tiling

__all__ = ["Tiling", "run_pass"]

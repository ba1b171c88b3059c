"""The kernels for many small boards, which step one frame at a time inside the cache."""

from fastlife._engines.stack import counting, frames
from fastlife._engines.stack.layout import SLOTS, Layout, make_layout
from fastlife._engines.stack.repeats import DEADLINE, DELAY, MET, NEVER, POPULATION, WAITING, find_repeats
from fastlife._engines.stack.steps import step_frames
from fastlife._engines.stack.transpose import transpose

SCRATCH_WORDS = frames.RULE_BIT_WORDS + counting.SCRATCH_WORDS
"""What each worker needs."""

__all__ = [
    "DEADLINE",
    "DELAY",
    "MET",
    "NEVER",
    "POPULATION",
    "SCRATCH_WORDS",
    "SLOTS",
    "WAITING",
    "Layout",
    "find_repeats",
    "make_layout",
    "step_frames",
    "transpose",
]

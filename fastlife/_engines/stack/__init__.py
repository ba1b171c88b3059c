"""The kernels for many small boards, which step one frame at a time inside the cache."""

from fastlife._engines.stack import counting, frames
from fastlife._engines.stack.chase import DEADLINE, DELAY, MET, NEVER, POPULATION, WAITING, chase_frames
from fastlife._engines.stack.launch import launch
from fastlife._engines.stack.layout import LANES, Layout, make_layout
from fastlife._engines.stack.steps import step_frames
from fastlife._engines.stack.transpose import transpose

SCRATCH_WORDS = frames.RULE_BIT_WORDS + counting.SCRATCH_WORDS
"""What each worker needs."""

__all__ = [
    "DEADLINE",
    "DELAY",
    "LANES",
    "MET",
    "NEVER",
    "POPULATION",
    "SCRATCH_WORDS",
    "WAITING",
    "Layout",
    "chase_frames",
    "launch",
    "make_layout",
    "step_frames",
    "transpose",
]

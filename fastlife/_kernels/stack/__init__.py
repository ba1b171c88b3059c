"""The kernels for many small boards, which step one frame at a time inside the cache."""

from fastlife._kernels.stack import counting, frames
from fastlife._kernels.stack.chase import DEADLINE, DELAY, MET, NEVER, POPULATION, WAITING, chase_frames
from fastlife._kernels.stack.launch import launch
from fastlife._kernels.stack.layout import LANES, Layout, make_layout
from fastlife._kernels.stack.steps import step_frames
from fastlife._kernels.stack.transpose import transpose

SCRATCH_WORDS = frames.SWITCH_WORDS + counting.SCRATCH_WORDS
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

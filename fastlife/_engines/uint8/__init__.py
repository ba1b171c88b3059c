"""The uint8 kernels: one byte a cell, and any neighbourhood as a weighted count.

`taps` turns a neighbourhood into a short sum, `plan` lays that and the rule out as one array, `rows`
steps one row by the plan, and `window` takes that down a window. Life and its closest relatives take the
short cut in `life_like`. A rule table takes `walk`. The ways in are in `boards`.
"""

from fastlife._engines.uint8.boards import plan_block, step_block, step_board, step_shared, stepper_address
from fastlife._engines.uint8.plan import SCRATCH_BYTES, STRIP, cycles, make_plan

__all__ = [
    "SCRATCH_BYTES",
    "STRIP",
    "cycles",
    "make_plan",
    "plan_block",
    "step_block",
    "step_board",
    "step_shared",
    "stepper_address",
]

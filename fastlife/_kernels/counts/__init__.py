"""The uint8 kernels: one byte a cell, and any neighbourhood as a weighted count.

`taps` turns a neighbourhood into a short sum, `plan` lays that and the rule out as one array,
`rows` steps one row by the plan, and `sweep` takes it down a window of the board.
"""

from fastlife._kernels.counts.plan import SCRATCH_BYTES, cycles, make_plan
from fastlife._kernels.counts.sweep import plan_block, step_block, step_board, step_shared

__all__ = ["SCRATCH_BYTES", "cycles", "make_plan", "plan_block", "step_block", "step_board", "step_shared"]

"""The uint8 kernels, which store a cell in a byte and take any neighbourhood as a weighted count.

Each module does one part:

    taps.py        turns a neighbourhood into a short sum
    plan.py        lays out that sum and the rule as one array, the *plan*
    rows.py        steps one row by the plan
    window.py      steps a window of the board, row by row
    life_like.py   steps a window faster, under a Life-like rule
    walk.py        steps a window under a rule table
    boards.py      has the entry points, which choose among those three ways to step a window
    engine.py      shares out windows among threads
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

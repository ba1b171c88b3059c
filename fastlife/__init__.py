"""Conway's Game of Life and its relatives, exact and very fast.

>>> import fastlife as fl
>>> fl.pattern("acorn").step(5206).population
633
"""

import importlib

from fastlife._errors import (
    BoardError,
    FastlifeError,
    FastlifeWarning,
    LimitError,
    PatternError,
    RuleError,
    VerificationError,
)
from fastlife._version import __version__

# Lazy while the package is being assembled.
_HOMES = {
    **dict.fromkeys(["step", "soup", "load", "loads", "pattern"], "_api"),
    **dict.fromkeys(["populations", "history", "settle", "sweep", "Fate"], "_experiments"),
    "Grid": "_grid",
    "Rule": "_rules",
    "kernel": "_user_kernel",
    "step_inplace": "_inplace",
}


def __getattr__(name):
    if name == "reference":
        return importlib.import_module("fastlife.reference")
    if name not in _HOMES:
        raise AttributeError(name)
    globals()[name] = getattr(importlib.import_module("fastlife." + _HOMES[name]), name)
    return globals()[name]

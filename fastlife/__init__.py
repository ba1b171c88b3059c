"""Conway's Game of Life and its relatives, exact and very fast.

>>> import fastlife as fl
>>> fl.pattern("acorn").step(5206).population
633
"""

from fastlife._base import startup as _startup  # noqa: F401  # isort: skip  # It must come first.
from fastlife import reference
from fastlife._api.functions import load, loads, pattern, soup, step
from fastlife._api.inplace.stepping import step_inplace
from fastlife._api.user_kernel import kernel
from fastlife._base.errors import (
    BoardError,
    FastlifeError,
    FastlifeWarning,
    LimitError,
    PatternError,
    RuleError,
    VerificationError,
)
from fastlife._experiments.fates.settle import Fate, settle
from fastlife._experiments.history import history
from fastlife._experiments.measures import activity, distance, heat, populations
from fastlife._experiments.objects.census import apgcode, census
from fastlife._experiments.objects.listing import objects
from fastlife._experiments.objects.search import soup_census
from fastlife._experiments.objects.soups import catagolue_soup
from fastlife._experiments.sweeps.sweep import sweep
from fastlife._formats import pattern_names
from fastlife._grid.grid import Grid
from fastlife._rules import Noise, Rule
from fastlife._version import __version__

__all__ = [
    "BoardError",
    "FastlifeError",
    "FastlifeWarning",
    "Fate",
    "Grid",
    "LimitError",
    "Noise",
    "PatternError",
    "Rule",
    "RuleError",
    "VerificationError",
    "__version__",
    "activity",
    "apgcode",
    "catagolue_soup",
    "census",
    "distance",
    "heat",
    "history",
    "kernel",
    "load",
    "loads",
    "objects",
    "pattern",
    "pattern_names",
    "populations",
    "reference",
    "settle",
    "soup",
    "soup_census",
    "step",
    "step_inplace",
    "sweep",
]

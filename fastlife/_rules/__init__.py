"""Rules as plain data. Every notation is read into a `Transition`, which is all that engines see."""

from fastlife._rules.model.noise import Noise
from fastlife._rules.model.table import Table
from fastlife._rules.model.transition import Counts, Transition
from fastlife._rules.resolve import BoundaryArgument, RuleArgument, resolve
from fastlife._rules.rule import LIFE, Rule

__all__ = [
    "LIFE",
    "BoundaryArgument",
    "Counts",
    "Noise",
    "Rule",
    "RuleArgument",
    "Table",
    "Transition",
    "resolve",
]

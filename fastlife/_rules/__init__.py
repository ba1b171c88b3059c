"""Rules as plain data. Every notation is read into one `Transition`, which is all that engines see."""

from fastlife._rules.noise import Noise
from fastlife._rules.resolve import BoundaryArgument, RuleArgument, resolve
from fastlife._rules.rule import LIFE, Rule
from fastlife._rules.transition import Transition

__all__ = ["LIFE", "BoundaryArgument", "Noise", "Rule", "RuleArgument", "Transition", "resolve"]

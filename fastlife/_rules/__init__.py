"""Rules as plain data. Every notation is read into one `Transition`, which is all that engines see."""

from .resolve import resolve
from .rule import LIFE, Rule
from .transition import Transition

__all__ = ["LIFE", "Rule", "Transition", "resolve"]

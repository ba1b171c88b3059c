"""Every exception and warning that fastlife raises."""

from __future__ import annotations

import os
import sys
import warnings
from decimal import Decimal


class FastlifeError(Exception):
    """Base of every error that fastlife raises."""


class BoardError(FastlifeError, ValueError):
    """A board, boundary, window or other argument cannot be used."""


class RuleError(FastlifeError, ValueError):
    """A rule is malformed, or cannot run with the chosen edges or back end."""


class PatternError(FastlifeError, ValueError):
    """A pattern file is malformed or damaged, or a format cannot hold the grid."""


class LimitError(FastlifeError, ValueError):
    """A job needs more memory than there is, or passes a documented limit."""


class VerificationError(FastlifeError):
    """A kernel and the reference disagree about `cell`, a (row, column) pair, at `generation`."""

    def __init__(self, generation: int, cell: tuple[int, int]) -> None:
        super().__init__(generation, cell)
        self.generation = generation
        self.cell = cell

    def __str__(self) -> str:
        generation = Decimal(self.generation)  # Python refuses to print an int of over 4,300 digits.
        return f"the kernel and the reference disagree about cell {self.cell} at generation {generation}"


class FastlifeWarning(UserWarning):
    """Something was read or written, but not exactly as asked."""


# Tracebacks and pickles name a class by its module, and only the public name is permanent.
for _public in (FastlifeError, *FastlifeError.__subclasses__(), FastlifeWarning):
    _public.__module__ = "fastlife"


class UsageError(FastlifeError):
    """A command asks for something that cannot be done. This class is not public."""


def warn(message: str) -> None:
    """Issue a FastlifeWarning that points at the user's line, however deep the call."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FastlifeWarning, stacklevel=level)

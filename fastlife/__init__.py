"""Conway's Game of Life and its relatives, exact and very fast."""

from ._errors import FastlifeWarning

__all__ = ["FastlifeWarning"]

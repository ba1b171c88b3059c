"""The Game of Life in plain Python: slow, easy to read, and the standard that every engine must meet."""

from fastlife.reference._step import step

__all__ = ["step"]

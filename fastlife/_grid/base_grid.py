"""The properties and methods that Grid and DistributedGrid share."""

from __future__ import annotations

import os
from typing import Any

from fastlife import _formats
from fastlife._rules import Noise, Rule
from fastlife._run.run import Run


class BaseGrid:
    _run: Run

    @property
    def generation(self) -> int:
        """The number of the current generation."""
        return self._run.generation

    @property
    def population(self) -> int:
        """The number of cells whose state is not 0."""
        with self._run.lock:
            return self._run.cells().population()

    @property
    def bbox(self) -> tuple[int, int, int, int] | None:
        """(top, left, bottom, right) round the live cells, half-open, or None if there are none."""
        with self._run.lock:
            box = self._run.cells().bbox()
        return box and (box.top, box.left, box.bottom, box.right)

    @property
    def shape(self) -> tuple[int, int] | None:
        """(rows, columns), or None on the plane."""
        return self._run.shape

    @property
    def rule(self) -> Rule:
        """The rule, without a grid suffix."""
        return self._run.rule

    @property
    def boundary(self) -> str | tuple[str, str]:
        """The edges, in the form that `boundary=` takes."""
        return self._run.boundary.public

    @property
    def noise(self) -> Noise | None:
        """The random dynamics, if any."""
        return self._run.noise

    @property
    def backend(self) -> str:
        """The back end in use, never "auto"."""
        return self._run.backend

    @property
    def verified(self) -> int:
        """Cell updates that have been checked against the reference."""
        return self._run.verified

    @property
    def metadata(self) -> dict[str, Any]:
        """A dictionary that is saved with the grid, with its name, comments, seed and density."""
        return self._run.metadata

    @metadata.setter
    def metadata(self, metadata: dict[str, Any]) -> None:
        self._run.metadata = metadata

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the grid atomically, as .npz (exact), .rle, .rle.gz, .mc, .mc.gz, .cells, .lif or .npy.

        Examples
        --------
        >>> import tempfile, fastlife as fl
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fl.pattern("acorn").step(100).save(f"{folder}/run.npz")
        ...     fl.load(f"{folder}/run.npz").generation
        100
        """
        self._run.export(lambda snapshot: _formats.save(snapshot, path))

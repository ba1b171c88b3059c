"""The base of scouts, which choose the engines whose speed depends on the cells."""

from __future__ import annotations

from abc import ABC, abstractmethod

from fastlife._cells import Cells
from fastlife._engines import Engine, Job, Options


class Scout(ABC):
    """Follows one run, and says when the run should be in an engine whose cost cannot be estimated.

    A scout lasts as long as its run, so many short steps tell it as much as one long step does.
    """

    @abstractmethod
    def judges(self, kind: type[Engine]) -> bool:
        """Whether this scout decides about that kind of engine."""

    def reason_to_start(self, kind: type[Engine], job: Job, cells: Cells, options: Options) -> str | None:
        """Why a new run of `cells` should start in `kind`, or None if it should not."""
        return None

    @abstractmethod
    def reason_to_use(self, kind: type[Engine], job: Job, engine: Engine) -> str | None:
        """Why the cells of `engine` should move to `kind` or stay there, or None if they should not."""

    @abstractmethod
    def record(self, engine: Engine, generations: int, work: float) -> None:
        """Take note that a pass has stepped `generations`, and added `work` to `engine.work`."""

    def moved(self) -> None:  # noqa: B027
        """Take note that the cells are in a new engine."""

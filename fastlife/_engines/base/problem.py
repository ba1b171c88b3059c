"""What an engine is given: the problem to step, and the user's options."""

from __future__ import annotations

from typing import Any, NamedTuple

from fastlife._base.arguments import as_count
from fastlife._base.array_types import Integers, Words
from fastlife._cells import Cells, Snapshot
from fastlife._jit import thread_count
from fastlife._rules import Noise, Transition
from fastlife._rules.model.boundary import Boundary, Shape
from fastlife._rules.model.noise import effective

# The spaces in which an engine may run, worded for error messages.
BOARD, SURFACE, PLANE = "a board", "a twisted surface", "the plane"


class Stack(NamedTuple):
    """Describes boards that one engine steps together. Their cells are given one board below another."""

    # Each board's index in the user's stack, on which its draws of noise depend.
    indices: Integers
    # How many generations each board is ahead of the problem's generation. The draws depend on this too.
    ages: Integers
    # Each board's Life-like rule, if the boards do not all have the problem's rule.
    rule_bits: Integers | None = None
    # A second set of boards, which are stepped alike so that the two can be compared.
    partners: Cells | None = None
    # How many generations the partners are ahead of the boards.
    lead: int = 0
    # Whether each board has a copy of itself as its partner, as a search for repeats needs.
    has_copies: bool = False
    # The seed of each board's noise, if the boards do not all have the seed of the problem's noise.
    seeds: Words | None = None


class Problem(NamedTuple):
    """All that decides how cells evolve."""

    transition: Transition
    boundary: Boundary
    shape: Shape | None  # of one board
    generation: int = 0
    noise: Noise | None = None  # only if it has some effect
    stack: Stack | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, stack: Stack | None = None) -> Problem:
        shape = snapshot.cells.shape
        if shape and stack:
            shape = shape[0] // len(stack.indices), shape[1]
        transition, noise = snapshot.rule._transition, effective(snapshot.noise)
        return cls(transition, snapshot.boundary, shape, snapshot.generation, noise, stack)

    @property
    def space(self) -> str:
        return PLANE if self.boundary.unbounded else SURFACE if self.boundary.twisted else BOARD

    @property
    def boards(self) -> int:
        return len(self.stack.indices) if self.stack else 1


class Options(NamedTuple):
    """The user's settings, none of which changes a cell."""

    backend: str = "auto"
    threads: int | None = None
    max_memory: int | None = None

    @classmethod
    def checked(cls, backend: str, threads: Any, max_memory: Any = None) -> Options:
        return cls(
            backend,
            None if threads is None else as_count(threads, "threads", 1),
            None if max_memory is None else as_count(max_memory, "max_memory", 1),
        )

    @property
    def workers(self) -> int:
        return thread_count(self.threads)

"""Boards paired with rules: checked once, numbered in reading order, and handed out in batches."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.rules import RuleArray
from fastlife._base import memory
from fastlife._base.arguments import as_board, as_states
from fastlife._base.array_types import Integers
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot
from fastlife._engines import Options, Problem
from fastlife._engines.stack.engine import Draws, StackEngine
from fastlife._grid import sources
from fastlife._grid.grid import Grid
from fastlife._planning.planner import capable, steps_as_stack
from fastlife._rules import Rule
from fastlife._rules.model.noise import NO_NOISE, Noise, Place, require_fit
from fastlife._rules.model.rule_bits import LIFE_LIKE_RULES
from fastlife._run.meter import Meter
from fastlife._run.run import Run


class Ensemble:
    """An array of boards under `rules`, or under `codes` taken from them. The two broadcast to `leading`.

    If there are `originals`, the boards only hold the places of those grids and arrays.
    """

    noise: Noise | None = None
    generation = 0  # of every board, which matters only under noise
    meter: Meter | None = None

    def __init__(
        self,
        boards: NDArray[Any],
        rules: RuleArray,
        options: Options,
        codes: Integers | None = None,
        originals: Sequence[Any] = (),
    ) -> None:
        codes = rules.codes if codes is None else codes
        try:
            self.leading = np.broadcast_shapes(boards.shape[:-2], codes.shape)
        except ValueError:
            raise BoardError(
                f"rules of shape {codes.shape} do not broadcast against boards of shape {boards.shape}: give "
                "one rule for each board, or add an axis, as in boards[:, None], to pair each with every rule"
            ) from None
        self.count = math.prod(self.leading)
        memory.require(32 * self.count, f"the index of {self.count:,} boards")
        self.shape, self.dtype = (boards.shape[-2], boards.shape[-1]), boards.dtype
        self.rules, self.boundary, self.options = rules, rules.boundary, options
        self.codes = np.broadcast_to(codes, self.leading).reshape(-1)
        self._boards = np.broadcast_to(boards, (*(self.leading or (1,)), *self.shape))
        if self._boards.flags.c_contiguous:
            self._boards = self._boards.reshape(self.count, *self.shape)
        self.originals = originals
        if originals:
            self._places = np.broadcast_to(
                np.arange(len(originals)).reshape(boards.shape[:-2]), self.leading
            ).ravel()
        self._check(boards)

    @property
    def most_states(self) -> int:
        return max((rule.states for rule in self.rules.others), default=2)

    def rule(self, index: int) -> Rule:
        return self.rules.rule(int(self.codes[index]))

    def board(self, index: int) -> NDArray[Any]:
        board: NDArray[Any] = self._boards[np.unravel_index(index, self._boards.shape[:-2])]
        return board

    def set_noise(self, noise: Noise | None, generation: int) -> None:
        """Start every board at `generation`, under a `noise` that has some effect."""
        for problem in self.rules.problems(self.shape) if noise else ():
            require_fit(noise, problem.transition, self.boundary)
            capable(problem._replace(noise=noise), self.options.backend)
        self.noise, self.generation = noise, generation
        if noise:
            self._draws = Draws(np.arange(self.count), np.full(self.count, generation % 2**64, np.uint64))

    def draws(self, indices: Integers, lead: int = 0) -> Draws | None:
        if self.noise is None:
            return None
        return Draws(self._draws.boards[indices], self._draws.generations[indices], lead)

    def noise_of(self, index: int) -> tuple[Noise | None, int]:
        """The noise of one board, and the generation at which its draws start."""
        if self.noise is None:
            return None, 0
        return self.noise._at(Place(int(self._draws.boards[index]))), int(self._draws.generations[index])

    @contextlib.contextmanager
    def source(self, index: int) -> Iterator[tuple[Snapshot, Options]]:
        """The start of one board's run."""
        board = self.originals[self._places[index]] if self.originals else self.board(index)
        noise, generation = self.noise_of(index)
        if isinstance(board, Grid):
            settings = noise or NO_NOISE, generation if noise else None
            with board._derived(self.rule(index), self.boundary, self.options, *settings) as start:
                yield start
        else:
            snapshot = sources.from_array(board, self.rule(index), self.boundary)
            yield sources.with_noise(snapshot, noise, generation), self.options

    def run(self, index: int, generations: int | None = None) -> Run:
        with self.source(index) as (snapshot, options):
            run = Run(snapshot, options, generations)
        run.meter = self.meter
        return run

    def broadcast_to(self, leading: tuple[int, ...]) -> Ensemble:
        """The boards repeated. Each has the draws of its new index."""
        boards = self._boards.reshape(*self.leading, *self.shape)
        codes = np.broadcast_to(self.codes.reshape(self.leading), leading)
        originals = [self.originals[each] for each in self._places.tolist()] if self.originals else ()
        wider = Ensemble(boards, self.rules, self.options, codes, originals)
        if self.noise:
            wider.set_noise(self.noise, self.generation)
        return wider

    def later(self, indices: Integers, boards: NDArray[np.uint8], elapsed: Integers) -> Ensemble:
        """Some of the boards, which have become `boards` in `elapsed` generations."""
        part = Ensemble(boards, self.rules, self.options, self.codes[indices])
        part.noise, part.meter = self.noise, self.meter
        if draws := self.draws(indices):
            part._draws = draws._replace(generations=draws.generations + elapsed.astype(np.uint64))
        return part

    def cells(self, indices: Integers) -> NDArray[np.uint8]:
        """Boards that share an engine, as C-contiguous bytes. Under two states, nonzero is alive."""
        if self._boards.ndim == 3:
            boards = self._boards[place(indices)]
        else:
            boards = self._boards[np.unravel_index(indices, self._boards.shape[:-2])]
        if boards.itemsize == 1:
            return np.ascontiguousarray(boards).view(np.uint8)
        return as_states(boards, self.rule(indices[0]).states)

    def parts(self, generations: int | None = None) -> Iterator[tuple[Integers, StackEngine | None]]:
        """Rising indices of boards that can share an engine, or with None, of boards to run one by one."""
        if not self.count:
            return
        kinds = np.maximum(self.codes, LIFE_LIKE_RULES - 1)
        order = np.argsort(kinds, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            yield indices, self._engine_for(self.codes[indices], generations)

    def batches(self, indices: Integers, engine: StackEngine) -> Iterator[Integers]:
        """Load one of `parts` into its engine a batch at a time, and yield the indices of each."""
        for batch in engine.batches(len(indices)):
            engine.load(self.cells(indices[batch]), self.codes[indices[batch]], self.draws(indices[batch]))
            yield indices[batch]

    def _engine_for(self, codes: Integers, generations: int | None) -> StackEngine | None:
        transition = self.rules.rule(int(codes[0]))._transition
        many = codes[0] < LIFE_LIKE_RULES and self.rules.has_many_life_like
        problem = Problem(transition, self.boundary, self.shape, noise=self.noise)
        if self.originals or not steps_as_stack(problem, self.options.backend, generations, many):
            return None
        mixed = many or (codes != codes[0]).any()
        engine = StackEngine(
            self.shape, None if mixed else transition, self.boundary, self.options.workers, self.noise
        )
        engine.report = self.meter.add if self.meter else None
        return engine

    def _check(self, boards: NDArray[Any]) -> None:
        """Refuse now what any one board would refuse later."""
        for problem in self.rules.problems(self.shape):
            capable(problem, self.options.backend)
        if self.most_states > 2:
            highest = np.broadcast_to(boards.max(axis=(-2, -1)), self.leading).reshape(-1, 1, 1)
            states = np.array([2, *(rule.states for rule in self.rules.others)])
            states = states[np.maximum(self.codes - LIFE_LIKE_RULES + 1, 0)]
            for count in np.unique(states).tolist():
                as_board(highest[states == count], count)


def place(indices: Integers) -> slice | Integers:
    """Rising indices as a slice if they are consecutive, so that indexing with them gives a view."""
    first, last = int(indices[0]), int(indices[-1])
    return slice(first, last + 1) if last - first + 1 == len(indices) else indices

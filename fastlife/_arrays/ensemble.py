"""Boards paired with rules: checked once, numbered in reading order, and cut into batches."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.rules import RuleArray
from fastlife._base import memory
from fastlife._base.arguments import as_board, as_states
from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import BoardError
from fastlife._cells import ArrayBoard, Cells, Snapshot
from fastlife._engines import Job, Measure, Options, Problem, Stack
from fastlife._grid import sources
from fastlife._grid.grid import Grid
from fastlife._planning.planner import FEW_RULES, Plan, plan
from fastlife._planning.table import capable
from fastlife._rules import Rule
from fastlife._rules.model.noise import NO_NOISE, Noise, Place
from fastlife._rules.model.rule_bits import LIFE_LIKE_RULES
from fastlife._run.run import Run


class Batch(NamedTuple):
    """Boards that one run steps, by their rising places in an ensemble."""

    indices: Integers
    job: Job
    plan: Plan


class Ensemble:
    """An array of boards, each with a rule. The boards and the rules broadcast to the shape `leading`.

    `codes` picks each board's rule from `rules`, and defaults to `rules.codes`. If there are `originals`, the
    cells come from those grids and arrays, and `boards` only gives the shape and the dtype.
    """

    # One noise for all the boards, or an array of shape `leading` with a noise for each. None has no effect.
    noises: NDArray[Any] = np.array(None)
    noise: Noise | None = None  # one of the `noises` that has an effect, if any has
    generation = 0  # the generation of every board, which matters only under noise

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
        self.indices = np.arange(self.count)  # each board's place in the results
        self._draw_indices = self.indices  # each board's place in the user's stack, which decides its draws
        self._ages = np.zeros(self.count, np.int64)  # generations that each board is past `generation`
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
        where = index if self._boards.ndim == 3 else np.unravel_index(index, self._boards.shape[:-2])
        board: NDArray[Any] = self._boards[where]
        return board

    def original(self, index: int) -> Any:
        """The grid or array that one board starts from."""
        return self.originals[self._places[index]] if self.originals else self.board(index)

    def set_noise(self, noises: NDArray[Any], generation: int) -> None:
        """Give the boards their `noises`, and start them all at `generation`.

        With an array of noises, each board draws as it would alone, whatever its place in the stack.
        """
        self.noise, self.generation = next(filter(None, noises.flat), None), generation
        for problem in self.rules.problems(self.shape) if self.noise else ():
            capable(problem._replace(noise=self.noise), self.options.backend)
        self.noises = np.broadcast_to(noises, self.leading).copy() if noises.ndim else noises
        if noises.ndim:
            self._draw_indices = np.zeros(self.count, np.int64)

    def noise_of(self, index: int) -> Noise | None:
        noise: Noise | None = self.noises.flat[index if self.noises.ndim else 0]
        return noise

    def batches(self, measure: Measure, generations: int, every: int) -> Iterator[Batch]:
        """Yield the boards in batches of the sizes that the planner chooses."""
        for whole in self.parts(measure, generations, every):
            yield from self._cut(whole)

    def parts(self, measure: Measure, generations: int, every: int) -> Iterator[Batch]:
        """Group the boards that can share a kernel, by rule and chances of noise, and plan each group."""
        kinds = np.maximum(self.codes, LIFE_LIKE_RULES - 1)
        if self.noises.ndim:
            numbers: dict[object, int] = {}
            chances = [
                numbers.setdefault(each and each._thresholds, len(numbers)) for each in self.noises.flat
            ]
            kinds = kinds * len(numbers) + chances
        order = np.argsort(kinds, kind="stable")
        groups = (
            np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
            if self.rules.others or self.noises.ndim
            else [order]
        )
        for indices in groups if self.count else ():
            rules = self.rules.life_like_count if self.codes[indices[0]] < LIFE_LIKE_RULES else 1
            if 1 < rules <= FEW_RULES:
                rules = len(np.unique(self.codes[indices]))
            shape = None if self.boundary.unbounded else self.shape
            problem = Problem(
                self.rule(indices[0])._transition, self.boundary, shape, noise=self.noise_of(indices[0])
            )
            terms = {
                "measure": measure,
                "boards": len(indices),
                "rules": rules,
                "is_packed": bool(self.originals),
            }
            job = Job.of(problem, self.options, generations, every, **terms)
            yield Batch(indices, job, plan(job))

    def start(self, batch: Batch, partners: Cells | None = None, lead: int = 0) -> Run:
        """Return the run of a batch.

        A stack also holds any `partners`, which are `lead` generations ahead.
        """
        indices, job, chosen = batch
        if not chosen.as_stack:
            return self.run(indices[0], job)
        rule_bits = self.codes[indices] if job.rules > 1 else None
        stack = Stack(
            self._draw_indices[indices],
            self._ages[indices],
            rule_bits,
            partners,
            lead,
            job.measure is Measure.REPEATS,
        )
        if self.noises.ndim and job.problem.noise:
            stack = stack._replace(
                seeds=np.array([each.seed for each in self.noises.flat[indices]], np.uint64)
            )
        if len(indices) == 1:
            with self.source(indices[0]) as (snapshot, options):
                return Run(snapshot, options, job, (stack._replace(ages=np.zeros(1, np.int64)), chosen))
        cells = ArrayBoard(self.cells(indices).reshape(-1, self.shape[1]), job.problem.transition.layers)
        snapshot = Snapshot(
            cells, self.rule(indices[0]), self.boundary, self.generation, noise=job.problem.noise
        )
        return Run(snapshot, self.options, job, (stack, chosen))

    def run(self, index: int, job: Job | None = None) -> Run:
        """The run of one board."""
        with self.source(index) as (snapshot, options):
            return Run(snapshot, options, job)

    def broadcast_to(self, leading: tuple[int, ...]) -> Ensemble:
        """Return the boards repeated to the shape `leading`. Each draws its noise by its new index."""
        boards = self._boards.reshape(*self.leading, *self.shape)
        codes = np.broadcast_to(self.codes.reshape(self.leading), leading)
        originals = [self.originals[each] for each in self._places.tolist()] if self.originals else ()
        wider = Ensemble(boards, self.rules, self.options, codes, originals)
        wider.set_noise(self.noises, self.generation)
        return wider

    def later(
        self, indices: Integers, boards: Bytes, elapsed: Integers | int, renumbered: bool = False
    ) -> Ensemble:
        """Return the ensemble of the boards at `indices`, which became `boards` in `elapsed` generations.

        The boards keep their places in the results, unless they are `renumbered` from 0.
        """
        part = Ensemble(boards, self.rules, self.options, self.codes[indices])
        part.noise, part.generation = self.noise, self.generation
        part.noises = self.noises.reshape(-1)[indices] if self.noises.ndim else self.noises
        part.indices = part.indices if renumbered else self.indices[indices]
        part._draw_indices, part._ages = self._draw_indices[indices], self._ages[indices] + elapsed
        return part

    def cells(self, indices: Integers) -> Bytes:
        """Return some bounded boards as C-contiguous bytes. Under two states, any nonzero byte is alive."""
        if self.originals:
            boards = np.empty((len(indices), *self.shape), np.uint8)
            for index, board in zip(indices, boards, strict=True):
                with self.source(index) as (snapshot, _):
                    snapshot.cells.read_states(snapshot.cells.extent(), board)
        elif self._boards.ndim == 3:
            boards = self._boards[place(indices)]
        else:
            boards = self._boards[np.unravel_index(indices, self._boards.shape[:-2])]
        if boards.itemsize == 1:
            return np.ascontiguousarray(boards).view(np.uint8)
        return as_states(boards, self.rule(indices[0]).states)

    def _cut(self, batch: Batch) -> Iterator[Batch]:
        indices, job, chosen = batch
        if chosen.batch == len(indices):
            yield batch
            return
        for start in range(0, len(indices), chosen.batch):
            some = indices[start : start + chosen.batch]
            smaller = job._replace(boards=len(some), rules=job.rules if chosen.as_stack else 1)
            yield from self._cut(Batch(some, smaller, plan(smaller)))

    @contextlib.contextmanager
    def source(self, index: int) -> Iterator[tuple[Snapshot, Options]]:
        """Yield the snapshot and the options from which one board's run starts."""
        board = self.original(index)
        noise = self.noise_of(index)
        noise = noise and noise._at(Place(int(self._draw_indices[index])))
        generation = self.generation + int(self._ages[index])
        if isinstance(board, Grid):
            settings = noise or NO_NOISE, generation if noise else None
            with board._derived(self.rule(index), self.boundary, self.options, *settings) as start:
                yield start
        elif self.originals or self.boundary.unbounded:
            yield sources.from_array(board, self.rule(index), self.boundary), self.options
        else:
            rule = self.rule(index)
            cells = ArrayBoard(board, rule._transition.layers)
            yield Snapshot(cells, rule, self.boundary, generation, noise=noise), self.options

    def _check(self, boards: NDArray[Any]) -> None:
        """Raise now any error that the run of one of the boards would raise later."""
        for problem in self.rules.problems(self.shape):
            capable(problem, self.options.backend)
        if self.most_states > 2:
            highest = np.broadcast_to(boards.max(axis=(-2, -1)), self.leading).reshape(-1, 1, 1)
            states = np.array([2, *(rule.states for rule in self.rules.others)])
            states = states[np.maximum(self.codes - LIFE_LIKE_RULES + 1, 0)]
            for count in np.unique(states).tolist():
                as_board(highest[states == count], count, may_be_image=False)


def place(indices: Integers) -> slice | Integers:
    """Rising indices as a slice if they are consecutive, so that indexing with them gives a view."""
    first, last = int(indices[0]), int(indices[-1])
    return slice(first, last + 1) if last - first + 1 == len(indices) else indices

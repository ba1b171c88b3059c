"""Engines for tests, which get in as any engine does: through the table."""

import contextlib
from unittest import mock

from fastlife._arrays.direct import plan_array
from fastlife._cells import ArrayBoard, Box
from fastlife._engines import Options, Problem
from fastlife._engines.base.problem import BOARD, PLANE
from fastlife._planning import planner
from fastlife._planning import table as engine_table

# The back ends that run both on a board and on the plane.
BACKENDS = [
    name
    for name in engine_table.BACKENDS
    if {BOARD, PLANE}
    <= {space for kind in engine_table.ENGINES if kind.backend == name for space in kind.max_radius}
]


def forget_plans():
    planner.forget_plans()
    plan_array.cache_clear()


@contextlib.contextmanager
def table(*engines):
    """A context in which these are the only engines."""
    try:
        with mock.patch.object(engine_table, "ENGINES", list(engines)):
            forget_plans()
            yield
    finally:
        forget_plans()


@contextlib.contextmanager
def after_each_pass(action, stop_at=None):
    """Every engine calls `action(engine)` after a pass, and ends one at generation `stop_at`."""

    def fake(kind):
        class Fake(kind):
            def advance(self, limit):
                super().advance(self._shortened(limit))
                action(self)

            def observe(self, limit, tallies):
                super().observe(self._shortened(limit), tallies)
                action(self)

            def _shortened(self, limit):
                is_ahead = stop_at is not None and stop_at > self.generation
                return min(limit, stop_at - self.generation) if is_ahead else limit

        return Fake

    with table(*map(fake, engine_table.ENGINES)):
        yield


def at_generation(generation, action):
    """Calls `action()`, once, when an engine reaches `generation`."""
    pending = [action]
    return after_each_pass(
        lambda engine: pending and engine.generation == generation and pending.pop()(), generation
    )


def wrong_cell(row, column):
    """Every pass gets this cell wrong."""

    def spoil(engine):
        alive = engine.cells().read(Box(row, column, row + 1, column + 1)).to_states() != 0
        engine.write(row, column, ArrayBoard(~alive, 1))

    return after_each_pass(spoil)


class ExactWorkers(Options):
    """Options that give as many workers as `threads` says, however few cores there are."""

    @property
    def workers(self):
        return self.threads


def start_engine(kind, board, transition, boundary, workers=1, max_memory=None):
    problem, options = Problem(transition, boundary, board.shape), ExactWorkers("auto", workers, max_memory)
    return kind(problem, ArrayBoard(board, transition.layers), options)

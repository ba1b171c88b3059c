"""The table of engines, and which of them can run a problem."""

from __future__ import annotations

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._engines import Engine, Options, Problem
from fastlife._engines.dense.engine import DenseEngine
from fastlife._engines.dense.transposed import TransposedEngine
from fastlife._engines.hashlife.engine import HashLife
from fastlife._engines.plane.engine import PackedPlane, Uint8Plane
from fastlife._engines.reference.engine import ReferenceBoard, ReferencePlane
from fastlife._engines.sleep.engine import SleepingEngine
from fastlife._engines.stack.bands.engine import BandEngine
from fastlife._engines.stack.bands.paged import PagedEngine
from fastlife._engines.stack.engine import StackEngine
from fastlife._engines.uint8.engine import Uint8Engine
from fastlife._jit import DISABLED
from fastlife._rules.model.boundary import DEAD
from fastlife._rules.model.noise import require_fit

# Of two engines with equal estimates, the earlier is chosen.
ENGINES: list[type[Engine]] = [
    DenseEngine,
    TransposedEngine,
    BandEngine,
    PagedEngine,
    StackEngine,
    SleepingEngine,
    HashLife,
    PackedPlane,
    Uint8Engine,
    Uint8Plane,
    ReferenceBoard,
    ReferencePlane,
]
BACKENDS = ("auto", *dict.fromkeys(engine.backend for engine in ENGINES))


def capable(problem: Problem, backend: str) -> list[type[Engine]]:
    """Return the engines that can run `problem` for a user's `backend`, or raise if there is none."""
    require_fit(problem.noise, problem.transition, problem.boundary)
    named = _named(backend)
    if found := [engine for engine in named if engine.refusal(problem) is None]:
        return found
    closest = max(named, key=lambda engine: engine.max_radius.get(problem.space, 0))
    subject = "fastlife" if backend == "auto" else f"the {backend} back end"
    on_board = problem._replace(boundary=DEAD, shape=(1, 1))
    fits_a_board = any(engine.refusal(on_board) is None for engine in named)
    advice = "; a board size (shape= or --size) makes it run" if fits_a_board and not problem.shape else ""
    raise RuleError(f"on {problem.space} {subject} {closest.refusal(problem)}{advice}")


def inherit(given: Options, parent: Options, *problems: Problem) -> Options:
    """Fill in the options that were not `given` from those of a `parent` grid.

    The parent's back end is used only if it can run all the `problems`.
    """
    backend, engines = given.backend, _named(parent.backend)
    if backend == "auto" and all(any(not engine.refusal(each) for engine in engines) for each in problems):
        backend = parent.backend
    return Options(backend, given.threads or parent.threads, given.max_memory or parent.max_memory)


def _named(backend: str) -> list[type[Engine]]:
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise BoardError(f"unknown backend {quote(backend)}: use one of {', '.join(map(repr, BACKENDS))}")
    if DISABLED:
        if backend not in ("auto", ReferenceBoard.backend):
            raise BoardError(
                f"the {backend} back end must be compiled, and NUMBA_DISABLE_JIT is set: use 'auto'"
            )
        backend = ReferenceBoard.backend
    return [engine for engine in ENGINES if backend in ("auto", engine.backend)]

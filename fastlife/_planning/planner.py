"""The table of engines, and every choice among them."""

from __future__ import annotations

import math

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._engines.base.engine import BOARD, SURFACE, Engine, Options, Outlook, Problem
from fastlife._engines.dense.engine import DenseEngine
from fastlife._engines.dense.transposed import TransposedEngine
from fastlife._engines.hashlife.engine import HashLife
from fastlife._engines.plane.engine import PackedPlane, Uint8Plane
from fastlife._engines.reference.engine import ReferenceBoard, ReferencePlane
from fastlife._engines.sleep.engine import SleepingEngine
from fastlife._engines.stack.bands.engine import BandEngine
from fastlife._engines.uint8.engine import Uint8Engine
from fastlife._jit import DISABLED
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary
from fastlife._rules.model.noise import require_fit

# The quickest come first.
ENGINES: list[type[Engine]] = [
    BandEngine,
    SleepingEngine,
    TransposedEngine,
    DenseEngine,
    HashLife,
    PackedPlane,
    Uint8Engine,
    Uint8Plane,
    ReferenceBoard,
    ReferencePlane,
]
BACKENDS = ("auto", *dict.fromkeys(engine.backend for engine in ENGINES))

# Above this many cells the engine for one board is quicker, as it keeps its work in the first-level cache.
STACK_CELLS = 1 << 17
# That engine compiles each rule, so boards under many rules stay in a stack until a frame is 2 MB.
STACK_CELLS_MANY_RULES = 1 << 24
# For a single generation of boards this large, a call for each costs less than transposing them.
DIRECT_CELLS = 1 << 15
# The uint8 kernel does this many cell updates, in this many calls, while a stack would be set up. For one
# generation of wide boards it is always quicker, and the limit only keeps Ctrl-C prompt.
DIRECT_WORK, DIRECT_GENERATIONS, DIRECT_STEP_WORK = 1 << 20, 32, 1 << 28


def choose(problem: Problem, backend: str, outlook: Outlook) -> type[Engine]:
    """The engine for a run, at its start or between two passes."""
    *preferred, last = capable(problem, backend)
    return next((engine for engine in preferred if engine.suits(problem, outlook)), last)


def capable(problem: Problem, backend: str) -> list[type[Engine]]:
    """The engines that can run `problem` for a user's `backend`, or an error that says why there is none."""
    require_fit(problem.noise, problem.transition, problem.boundary)
    named = _named(backend)
    if found := [engine for engine in named if engine.refusal(problem) is None]:
        return found
    closest = max(named, key=lambda engine: engine.max_radius.get(problem.space, 0))
    subject = "fastlife" if backend == "auto" else f"the {backend} back end"
    fits_a_board = any(engine.max_radius.get(BOARD, 0) >= problem.transition.radius for engine in named)
    advice = "; a board size (shape= or --size) makes it run" if fits_a_board and not problem.shape else ""
    raise RuleError(f"on {problem.space} {subject} {closest.refusal(problem)}{advice}")


def steps_directly(
    backend: str, transition: Transition, boundary: Boundary, shape: tuple[int, ...], generations: int
) -> bool:
    """Whether an array goes straight to the uint8 kernel, as a run or a stack costs more to set up."""
    if DISABLED or boundary.unbounded or backend not in ("auto", Uint8Engine.backend):
        return False
    if len(shape) == 2:
        return (
            generations == 1
            and transition.radius <= Uint8Engine.max_radius[SURFACE if boundary.twisted else BOARD]
        )
    # The kernel takes a row in whole vectors of 64 cells.
    work = math.prod(shape[:-1]) * max(shape[-1], 64) * generations
    most = DIRECT_STEP_WORK if generations == 1 and shape[-1] >= 32 else DIRECT_WORK
    return transition.radius == 1 and 0 < generations <= DIRECT_GENERATIONS and work <= most


def steps_in_frames(problem: Problem, backend: str) -> bool:
    """Whether the stack's kernel can run such a board, whole or in bands."""
    return not (DISABLED or BandEngine.refusal(problem)) and backend in ("auto", BandEngine.backend)


def steps_as_stack(
    problem: Problem, backend: str, generations: int | None = None, many_rules: bool = False
) -> bool:
    """Whether boards like this one go to a StackEngine together, and not each to a run of its own."""
    if problem.shape is None or not steps_in_frames(problem, backend):
        return False
    height, width = problem.shape
    if generations == 1 and backend == "auto" and height * width >= DIRECT_CELLS and not problem.noise:
        return False
    return height * max(width, 64) <= (STACK_CELLS_MANY_RULES if many_rules else STACK_CELLS)


def inherit(given: Options, parent: Options, *problems: Problem) -> Options:
    """A grid's options, for what is made from it. Its back end passes on only if it can run `problems`."""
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

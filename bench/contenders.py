"""A workload, and the programs that can run it. Setting up and counting cells are never timed."""

from __future__ import annotations

import functools
import math
import re
import shutil
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastlife as fl
from bench import baselines
from fastlife._base.array_types import Bytes
from fastlife._cells import Bitmap

GOLLY_PATTERNS = Path(shutil.which("bgolly") or ".").parent.parent / "share/golly/Patterns"


@functools.lru_cache(maxsize=2)
def soup(shape: tuple[int, ...]) -> Bytes:
    """NumPy's soup and not fastlife's, so that any other program can start from the same cells."""
    return np.random.default_rng(1).integers(0, 2, shape, dtype=np.uint8)


class Workload(NamedTuple):
    """`start` is a soup's shape, a pattern's name or its path in Golly. `population` is the final one."""

    start: tuple[int, int] | str
    generations: int
    population: int | None = None
    rule: str = "B3/S23"
    boundary: str = "wrap"

    def board(self) -> Bytes:
        return fl.pattern(self.start).to_numpy() if isinstance(self.start, str) else soup(self.start)

    @property
    def path(self) -> Path | None:
        return GOLLY_PATTERNS / self.start if isinstance(self.start, str) and "/" in self.start else None

    def grid(self) -> fl.Grid:
        return fl.Grid(self.board(), rule=self.rule, boundary=self.boundary)

    @property
    def cells(self) -> int:
        """At the start. A pattern counts as one, so that its rate is in generations."""
        return 1 if isinstance(self.start, str) else math.prod(self.start)


class Result(NamedTuple):
    seconds: float
    population: int


class Trial(NamedTuple):
    """Work that is ready to be timed once, and how to count the cells in what it returns."""

    work: Callable[[], Any]
    count: Callable[[Any], int]


@dataclass(frozen=True)
class Contender(ABC):
    name: str
    workload: Workload

    @abstractmethod
    def measure(self) -> Result:
        """Set up and run once."""

    @property
    def available(self) -> bool:
        return True

    @property
    def updates(self) -> int:
        """Cell updates in a run, or cells if they are only converted."""
        return self.workload.cells * max(1, self.workload.generations)


@dataclass(frozen=True)
class InProcess(Contender):
    prepare: Callable[[Workload], Trial]

    def trial(self) -> Trial:
        return self.prepare(self.workload)

    def measure(self) -> Result:
        trial = self.trial()
        start = time.perf_counter()
        outcome = trial.work()
        return Result(time.perf_counter() - start, trial.count(outcome))


@dataclass(frozen=True)
class Golly(Contender):
    """`bgolly` on the plane or a torus, by its own clock. The name is that of its algorithm."""

    @property
    def available(self) -> bool:
        return shutil.which("bgolly") is not None

    def measure(self) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            first, last = Path(folder, "first.rle"), Path(folder, "last.rle")
            self.workload.grid().save(first)
            # Quiet, or it would count a torus's cells after every generation.
            command = ["bgolly", "--quiet", "--benchmark", "--algorithm", self.name, "--maxmemory", "4000"]
            command += ["--generation", str(self.workload.generations), "--output", str(last), str(first)]
            log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            stamps = re.findall(r"^([0-9][0-9.e+-]*) [0-9,]+$", log, re.MULTILINE)
            return Result(float(stamps[-1]) - float(stamps[0]), fl.load(last).population)


@dataclass(frozen=True)
class GollyHashLife(Golly):
    """The whole process, loading included."""

    def measure(self) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            generations, path = self.workload.generations, _file_for(self.workload, folder)
            command = ["bgolly", "-a", self.name, "-M", "4096", "-m", str(generations), str(path)]
            if self.workload.path and generations >= 2**20:
                command[1:1] = "-i", "16384"  # Golly's user picks the step, and this suits those patterns.
            start = time.perf_counter()
            log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            seconds = time.perf_counter() - start
        return Result(seconds, int(re.findall(r": ([0-9,]+)$", log, re.MULTILINE)[-1].replace(",", "")))


def _file_for(workload: Workload, folder: str) -> Path:
    if workload.path:
        return workload.path
    workload.grid().save(path := Path(folder, "first.rle"))
    return path


def named(name: str) -> Callable[[Callable[[Workload], Trial]], Callable[[Workload], InProcess]]:
    """Turn a function that sets up a trial into one that gives a contender."""
    return lambda prepare: lambda workload: InProcess(name, workload, prepare)


def quicklife(workload: Workload) -> Golly:
    return Golly("QuickLife", workload)


def golly_hashlife(workload: Workload) -> Golly:
    return GollyHashLife("HashLife", workload)


def larger_than_life(workload: Workload) -> Golly:
    return Golly("Larger than Life", workload)


def count_grid(grid: fl.Grid) -> int:
    return grid.population


def count_array(board: Bytes) -> int:
    return int(np.count_nonzero(board))


@named("fastlife")
def one_call(workload: Workload) -> Trial:
    """On a board, every cell is computed."""
    grid = workload.grid()
    grid._run.may_skip = False
    return Trial(lambda: grid.step(workload.generations), count_grid)


@named("fastlife, sleeping")
def sleeping(workload: Workload) -> Trial:
    """As a user's call is. Its rate counts the cells that it skips."""
    grid = workload.grid()
    return Trial(lambda: grid.step(workload.generations), count_grid)


@named("fastlife, with HashLife compiled")
def after_hashlife(workload: Workload) -> Trial:
    """A short run never waits for HashLife to compile, so this sees that it has."""
    fl.pattern("glider", backend="hashlife").step(1024)
    return sleeping(workload).trial()


@named("fastlife, from a file")
def load_and_step(workload: Workload) -> Trial:
    with tempfile.TemporaryDirectory() as folder:
        data = _file_for(workload, folder).read_bytes()
    return Trial(lambda: fl.loads(data).step(workload.generations), count_grid)


@named("fastlife, a call for each generation")
def single_steps(workload: Workload) -> Trial:
    return _repeated(fl.Grid.step, workload.grid(), workload.generations, count_grid)


@named("fastlife, a new array for each generation")
def new_arrays(workload: Workload) -> Trial:
    step = functools.partial(fl.step, boundary=workload.boundary)
    return _repeated(step, workload.board(), workload.generations, count_array)


@named("fastlife, between two arrays")
def two_arrays(workload: Workload) -> Trial:
    def step(old: Bytes, new: Bytes) -> None:
        fl.step(old, boundary=workload.boundary, out=new)

    return _double_buffered(step, workload.board(), workload.generations, count_array)


@named("fastlife, as a stack")
def stacked(workload: Workload) -> Trial:
    """The workload's soup, cut across into square boards."""
    cells = workload.board()
    boards = cells.reshape(-1, cells.shape[1], cells.shape[1])
    options: dict[str, Any] = {"rule": workload.rule, "boundary": workload.boundary}
    return Trial(lambda: fl.step(boards, workload.generations, **options), count_array)


# The side of the torus whose copies fill a huge one.
TILE_SIDE = 16384


@named("fastlife")
def tiled(workload: Workload) -> Trial:
    """A torus that is too large for bytes. It repeats a smaller one, so its population is known."""
    assert not isinstance(workload.start, str)
    height, width = workload.start
    grid = fl.Grid.random(workload.start, density=0, boundary="wrap")
    grid._run.may_skip = False
    tile = Bitmap.from_states(soup((TILE_SIDE, TILE_SIDE)))
    for top in range(0, height, TILE_SIDE):
        for left in range(0, width, TILE_SIDE):
            grid._run.write(top, left, tile)
    return Trial(lambda: grid.step(workload.generations), count_grid)


@named("NumPy")
def numpy_rolls(workload: Workload) -> Trial:
    return _repeated(baselines.numpy_step, workload.board(), workload.generations, count_array)


@named("SciPy")
def scipy_filter(workload: Workload) -> Trial:
    return _repeated(baselines.scipy_step, workload.board(), workload.generations, count_array)


@named("Numba, bytes")
def numba_bytes(workload: Workload) -> Trial:
    return _double_buffered(baselines.bytes_step, workload.board(), workload.generations, count_array)


@named("Numba, packed")
def numba_packed(workload: Workload) -> Trial:
    words = baselines.pack(workload.board())
    return _double_buffered(baselines.packed_step, words, workload.generations, baselines.packed_population)


def _repeated(step: Callable[[Any], Any], first: Any, generations: int, count: Callable[[Any], int]) -> Trial:
    def work() -> Any:
        cells = first
        for _ in range(generations):
            cells = step(cells)
        return cells

    return Trial(work, count)


def _double_buffered(
    step: Callable[[Any, Any], None], first: Any, generations: int, count: Callable[[Any], int]
) -> Trial:
    buffers = first.copy(), first.copy()
    step(*buffers)  # compiles

    def work() -> Any:
        old, new = buffers
        for _ in range(generations):
            step(old, new)
            old, new = new, old
        return old

    return Trial(work, count)

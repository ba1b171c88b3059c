"""The Grid: an engine, with the rule, edges and record of its run."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastlife import _formats, _pictures
from fastlife._api import indexing, pickles, sources
from fastlife._base.arguments import as_count
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot, Soup, Tiles, bands
from fastlife._engines import select, start_engine
from fastlife._jit import thread_count
from fastlife._rules import Rule
from fastlife._run.progress import progress_bar
from fastlife._run.verification import Verifier

if TYPE_CHECKING:
    from PIL.Image import Image

    from fastlife._pictures import Animation

RuleArgument = Rule | str | None
BoundaryArgument = str | tuple[str, str] | None


class Grid:
    """A board or an unbounded plane that keeps its cells packed between calls.

    Parameters
    ----------
    board : array_like or Grid
        The cells, which are copied. A grid also hands on its rule, edges, generation and metadata.
    rule : Rule or str, optional
        Life by default.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair of those, one of
        Golly's surfaces, or "expand" for the plane, where the board's first cell goes to (0, 0).
    backend : {"auto", "packed", "uint8", "reference"}
        All give the same cells.
    threads : int, optional
        At most this many; by default, as many as Numba has.
    max_memory : int, optional
        Bytes for the cells; by default, what the process can have.

    Attributes
    ----------
    metadata : dict
        Saved with the grid: name, comments, seed and density.

    Examples
    --------
    >>> grid = Grid([[0, 0, 0], [1, 1, 1], [0, 0, 0]]).step()
    >>> grid.generation, grid.population, grid.bbox
    (1, 3, (0, 1, 3, 2))
    >>> grid[0, 0:3]
    array([0, 1, 0], dtype=uint8)
    """

    metadata: dict[str, Any]
    __iter__ = None

    def __init__(
        self,
        board: ArrayLike | Grid,
        *,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> None:
        if isinstance(board, Grid):
            with board._lock:
                self._start(
                    sources.from_snapshot(board._snapshot(), rule, boundary), backend, threads, max_memory
                )
        else:
            self._start(sources.from_array(board, rule, boundary), backend, threads, max_memory)

    @classmethod
    def random(
        cls,
        shape: tuple[int, int],
        density: float = 0.5,
        *,
        seed: int | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> Self:
        """The cells of `fastlife.soup`, never unpacked. `metadata` records the seed.

        Examples
        --------
        >>> Grid.random((100, 200), seed=1, boundary="wrap").shape
        (100, 200)
        """
        snapshot = sources.from_soup(Soup(shape, density, seed), rule, boundary, _as_limit(max_memory))
        return cls._from_snapshot(snapshot, backend, threads, max_memory)

    @classmethod
    def from_packed(
        cls,
        bits: NDArray[np.uint8],
        width: int,
        *,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> Self:
        """A grid from ``np.packbits(board, axis=-1, bitorder="little")``, or from `to_packed`.

        Examples
        --------
        >>> Grid.from_packed(np.array([[0b011]], np.uint8), 3).to_numpy()
        array([[1, 1, 0]], dtype=uint8)
        """
        snapshot = sources.from_packed(bits, width, rule, boundary)
        return cls._from_snapshot(snapshot, backend, threads, max_memory)

    @classmethod
    def _from_snapshot(
        cls,
        snapshot: Snapshot,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> Self:
        grid = cls.__new__(cls)
        grid._start(snapshot, backend, threads, max_memory)
        return grid

    def _start(self, snapshot: Snapshot, backend: str, threads: int | None, max_memory: int | None) -> None:
        capability = select(backend, snapshot.rule._transition, snapshot.boundary)
        workers, max_memory = thread_count(threads), _as_limit(max_memory)
        self._engine = start_engine(capability, snapshot, workers, max_memory)
        self._options = capability.backend, None if threads is None else int(threads), max_memory
        self._shape = None if isinstance(snapshot.cells, Tiles) else snapshot.cells.shape
        self._rule, self._boundary = snapshot.rule, snapshot.boundary
        self._first_generation = snapshot.generation
        self._verified = 0
        # Kernels release the GIL, so two threads could otherwise work on these cells at once.
        self._lock = threading.RLock()
        self.metadata = snapshot.metadata

    def _snapshot(self) -> Snapshot:
        """The grid as plain data, valid until it next changes."""
        return Snapshot(self._engine.cells(), self._rule, self._boundary, self.generation, self.metadata)

    def step(self, generations: int = 1, *, verify: bool = False, progress: bool = False) -> Self:
        """Advance the grid and return it. Ctrl-C or a LimitError leaves it at a whole generation.

        Parameters
        ----------
        generations : int
        verify : bool
            Check the kernel against the reference for a few seconds at most: every cell of a small
            job, and samples of a large one. `verified` says how much. Raises VerificationError.
        progress : bool
            Show a progress bar on stderr if the run takes more than a second.
        """
        generations = as_count(generations, "generations")
        with self._lock, progress_bar(generations, progress) as report:
            engine, start = self._engine, self._engine.elapsed
            transition = self._rule._transition
            verifier = (
                Verifier(engine, transition, self._boundary, self.generation, generations) if verify else None
            )
            try:
                while (done := engine.elapsed - start) < generations:
                    report(done)
                    (verifier or engine).advance(generations - done)
            finally:
                self._verified += verifier.checked if verifier else 0
        return self

    @property
    def generation(self) -> int:
        """The number of the current generation."""
        return self._first_generation + self._engine.elapsed

    @property
    def population(self) -> int:
        """The number of cells whose state is not 0."""
        with self._lock:
            return self._engine.population()

    @property
    def rule(self) -> Rule:
        """The rule, without a grid suffix."""
        return self._rule

    @property
    def boundary(self) -> str | tuple[str, str]:
        """The edges, in the form that `boundary=` takes."""
        return self._boundary.public

    @property
    def backend(self) -> str:
        """The back end in use, never "auto"."""
        return self._options[0]

    @property
    def verified(self) -> int:
        """Cell updates that have been checked against the reference."""
        return self._verified

    @property
    def shape(self) -> tuple[int, int] | None:
        """(rows, columns), or None on the plane."""
        return self._shape

    @property
    def bbox(self) -> tuple[int, int, int, int] | None:
        """(top, left, bottom, right) round the live cells, half-open, or None if there are none."""
        with self._lock:
            box = self._engine.bbox()
        return box and (box.top, box.left, box.bottom, box.right)

    def coordinates(self) -> NDArray[np.int64]:
        """The [row, column] of each cell whose state is not 0, as (N, 2) int64 in reading order."""
        with self._lock:
            cells = self._engine.cells()
            return (
                cells if isinstance(cells, Tiles) else cells.read(indexing.extent(self._engine))
            ).coordinates()

    def to_numpy(self) -> NDArray[np.uint8]:
        """A uint8 copy of the board. On the plane, of the bounding box."""
        with self._lock:
            return indexing.read_box(self._engine, indexing.extent(self._engine))

    def to_packed(self) -> NDArray[np.uint8]:
        """`to_numpy` as ``np.packbits(..., axis=-1, bitorder="little")`` would pack it.

        Under a rule with more than two states, a first axis holds each bit of the state.
        """
        with self._lock:
            return indexing.read_packed(self._engine, indexing.extent(self._engine))

    def copy(self) -> Self:
        """An independent grid with the same cells, generation and settings."""
        with self._lock:
            return self._from_snapshot(sources.from_snapshot(self._snapshot(), None, None), *self._options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the grid atomically, as .npz (exact), .rle, .rle.gz, .cells, .lif or .npy."""
        with self._lock:
            _formats.save(self._snapshot(), path)

    def to_rle(self) -> str:
        """The grid as the text of an RLE file."""
        with self._lock:
            return _formats.to_rle(self._snapshot())

    def to_image(self, *, window: tuple[int, int, int, int] | None = None, size: int | None = None) -> Image:
        """A Pillow image, live cells black on white, shaded by density where cells are smaller than pixels.

        `window` is like `bbox`, and `size` is the longer side in pixels.

        Examples
        --------
        >>> Grid.random((4096, 2048), seed=1).to_image(size=256).size
        (128, 256)
        """
        with self._lock:
            return _pictures.image(self._snapshot(), window, size)

    def animate(
        self,
        generations: int,
        path: str | os.PathLike[str] | None = None,
        *,
        every: int = 1,
        fps: float = 15,
        window: tuple[int, int, int, int] | None = None,
        size: int | None = None,
    ) -> Animation:
        """A looping GIF of the next `generations`, written to `path` if given. The grid is unchanged.

        It has a frame `every` so many generations, and plays inline in Jupyter. Without a `window`
        the view holds the whole run.
        """
        return _pictures.animate(self._replay, generations, path, every, fps, window, size)

    def _replay(self, generations: Iterable[int]) -> Iterator[Snapshot]:
        """The future at each of the rising `generations`, counted from now, on a copy."""
        grid = self.copy()
        start = grid.generation
        for generation in generations:
            yield grid.step(start + generation - grid.generation)._snapshot()

    def _repr_html_(self) -> str:
        with self._lock:
            return _pictures.html(self._snapshot(), self.population)

    def __str__(self) -> str:
        with self._lock:
            return _pictures.text(self._snapshot()) or repr(self)

    def __getitem__(self, key: Any) -> Any:
        with self._lock:
            return indexing.read_window(self._engine, key)

    def __setitem__(self, key: Any, value: ArrayLike | Grid) -> None:
        values = indexing.as_values(value, self._rule.states)
        with self._lock:
            indexing.write_window(self._engine, key, values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise BoardError("a grid keeps its cells packed, so an array of them is always a copy")
        return self.to_numpy().astype(dtype or np.uint8, copy=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grid):
            return NotImplemented
        if (self._rule, self._boundary, self._shape) != (other._rule, other._boundary, other._shape):
            return False
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            ours, theirs = self._engine, other._engine
            if self._shape is None:
                return ours.cells() == theirs.cells()
            return all(ours.read(band) == theirs.read(band) for band in bands(self._shape, ours.layers))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        kind = pickles.PublicName("Grid") if type(self) is Grid else type(self)
        with self._lock:
            return object.__new__, (kind,), pickles.to_state(self._snapshot(), self._options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        snapshot, options = pickles.from_state(state)
        self._start(snapshot, *options)

    def __repr__(self) -> str:
        place = "the plane" if self._shape is None else f"shape {self._shape}, boundary {self.boundary!r}"
        return f"<Grid {self._rule}, {place}, generation {self.generation}, population {self.population}>"


def _as_limit(max_memory: Any) -> int | None:
    return None if max_memory is None else as_count(max_memory, "max_memory", 1)

"""Grid, the public class round a run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastlife import _formats, _pictures
from fastlife._base import memory
from fastlife._base.arguments import as_count
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot, Soup
from fastlife._engines import Options, Problem
from fastlife._grid import indexing, pickles, sources
from fastlife._grid.algebra import Algebra
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._grid.shading import changes_for
from fastlife._planning.table import inherit
from fastlife._rules import BoundaryArgument, Noise, RuleArgument
from fastlife._run.run import Run
from fastlife._run.verification import Verifier
from fastlife._run.watching import watching

if TYPE_CHECKING:
    from PIL.Image import Image

    from fastlife._pictures import Animation


class Grid(Algebra):
    """A board or an unbounded plane that keeps its cells packed between calls.

    Parameters
    ----------
    board : array_like or Grid
        The cells, which are copied. A grid also hands on its rule, edges, noise, generation and
        metadata, and the options below.
    rule : Rule or str, optional
        Life by default.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair of those, one of
        Golly's surfaces, or "expand" for the plane, where the board's first cell goes to (0, 0).
    noise : Noise, optional
        Random dynamics. ``Noise()`` changes nothing, and so takes a grid's noise away.
    first_generation : int, optional
        The number of the board's generation; 0 for an array.
    backend : {"auto", "packed", "hashlife", "uint8", "reference"}
        All give the same cells. On the plane, "auto" moves between the first two as it measures them.
    threads : int, optional
        At most this many; by default, as many as Numba has.
    max_memory : int, optional
        Bytes for the cells; by default, what the process can have.

    Examples
    --------
    >>> grid = Grid([[0, 0, 0], [1, 1, 1], [0, 0, 0]]).step()
    >>> grid.generation, grid.population, grid.bbox
    (1, 3, (0, 1, 3, 2))
    >>> grid[0, 0:3]
    array([0, 1, 0], dtype=uint8)
    """

    __iter__ = None

    @keeps_to_max_memory
    def __init__(
        self,
        board: ArrayLike | Grid,
        *,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
        first_generation: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> None:
        options = Options.checked(backend, threads, max_memory)
        if isinstance(board, Grid):
            with board._derived(rule, boundary, options, noise, first_generation) as (snapshot, options):
                self._run = Run(snapshot, options)
        else:
            snapshot = sources.from_array(board, rule, boundary)
            self._run = Run(sources.with_noise(snapshot, noise, first_generation), options)

    @classmethod
    @keeps_to_max_memory
    def random(
        cls,
        shape: tuple[int, int],
        density: float = 0.5,
        *,
        seed: int | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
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
        options = Options.checked(backend, threads, max_memory)
        snapshot = sources.from_soup(Soup(shape, density, seed), rule, boundary, options.max_memory)
        return cls._of(Run(sources.with_noise(snapshot, noise), options))

    @classmethod
    @keeps_to_max_memory
    def from_packed(
        cls,
        bits: NDArray[np.uint8],
        width: int,
        *,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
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
        return cls._start(snapshot, noise, backend, threads, max_memory)

    @classmethod
    @keeps_to_max_memory
    def from_coordinates(
        cls,
        cells: Iterable[Sequence[int]] | NDArray[np.integer],
        *,
        shape: tuple[int, int] | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
    ) -> Self:
        """A grid whose live cells are these (row, column) pairs: the inverse of `coordinates`.

        The grid is on the plane, unless `shape` gives it a board, on which all the cells must lie.

        Examples
        --------
        >>> Grid.from_coordinates({(0, -1), (0, 0), (0, 1)}).step().bbox
        (-1, 0, 2, 1)
        """
        snapshot = sources.from_coordinates(cells, shape, rule, boundary)
        return cls._start(snapshot, noise, backend, threads, max_memory)

    @classmethod
    def _start(cls, snapshot: Snapshot, noise: Any, backend: str, threads: Any, max_memory: Any) -> Self:
        """A grid of these cells, under the user's unchecked arguments."""
        return cls._of(
            Run(sources.with_noise(snapshot, noise), Options.checked(backend, threads, max_memory))
        )

    @contextlib.contextmanager
    def _derived(
        self, rule: Any, boundary: Any, options: Options, noise: Any = None, first_generation: Any = None
    ) -> Iterator[tuple[Snapshot, Options]]:
        """Yield the snapshot and options of a new run, made from this grid and the user's arguments."""
        with self._run.lock:
            snapshot = sources.from_snapshot(self._run.snapshot(), rule, boundary)
            snapshot = sources.with_noise(snapshot, noise, first_generation)
            yield snapshot, inherit(options, self._run.options, Problem.of(snapshot))

    def step(
        self,
        generations: int = 1,
        *,
        verify: bool = False,
        progress: bool = False,
        timeout: float | None = None,
    ) -> Self:
        """Advance the grid and return it. Ctrl-C or a LimitError leaves it at a whole generation.

        Parameters
        ----------
        generations : int
        verify : bool
            Check the kernel against the reference for a few seconds at most: every cell of a small
            job, and samples of a large one. `verified` says how much. Raises VerificationError.
        progress : bool
            Show a progress bar on stderr if the run takes more than a second.
        timeout : float, optional
            Seconds after which the call raises a LimitError that is also a TimeoutError. The grid
            keeps the generations that it completed. Compiling does not count.

        Examples
        --------
        >>> Grid.from_coordinates({(0, 0), (0, 1), (0, 2)}).step(3, verify=True).bbox
        (-1, 1, 2, 2)
        """
        run, count = self._run, as_count(generations, "generations")
        if not (verify or progress) and timeout is None:
            run.step(count)
            return self
        with watching(count, progress, timeout) as hooks, run.lock:
            run.step(count, *hooks, *([Verifier(run.generation, count)] if verify else []))
        return self

    def coordinates(self) -> NDArray[np.int64]:
        """The [row, column] of each cell whose state is not 0, as (N, 2) int64 in reading order.

        Examples
        --------
        >>> Grid([[0, 1], [1, 0]]).coordinates().tolist()
        [[0, 1], [1, 0]]
        """
        with self._run.lock:
            return self._run.cells().coordinates()

    def to_numpy(self) -> NDArray[np.uint8]:
        """A uint8 copy of the board. On the plane, of the bounding box.

        Examples
        --------
        >>> Grid([[0, 1, 1, 0]], boundary="expand").to_numpy()
        array([[1, 1]], dtype=uint8)
        """
        with self._run.lock:
            return indexing.read_whole(self._run.cells())

    def to_packed(self) -> NDArray[np.uint8]:
        """`to_numpy` as ``np.packbits(..., axis=-1, bitorder="little")`` would pack it.

        Under a rule with more than two states, a first axis holds each bit of the state.

        Examples
        --------
        >>> Grid([[1, 0, 1]]).to_packed()
        array([[5]], dtype=uint8)
        """
        with self._run.lock:
            return indexing.read_packed(self._run.cells())

    def copy(self) -> Self:
        """An independent grid with the same cells, generation and settings.

        Examples
        --------
        >>> grid = Grid([[1]])
        >>> grid.copy().step().population, grid.population
        (0, 1)
        """
        return self._of(self._run.copy())

    def to_rle(self) -> str:
        """The grid as the text of an RLE file.

        Examples
        --------
        >>> Grid([[1, 1, 1]], boundary="expand").to_rle().splitlines()[-2:]
        ['x = 3, y = 1, rule = B3/S23', '3o!']
        """
        return self._run.export(_formats.to_rle)

    def to_image(
        self,
        *,
        window: tuple[int, int, int, int] | None = None,
        size: int | None = None,
        shade: Literal["density", "activity"] = "density",
    ) -> Image:
        """A Pillow image, live cells black on white, shaded by density where cells are smaller than pixels.

        `window` is like `bbox`, and `size` is the longer side in pixels. With ``shade="activity"``, cells
        that will differ in six generations are blue.

        Examples
        --------
        >>> Grid.random((4096, 2048), seed=1).to_image(size=256).size
        (128, 256)
        """
        with self._run.lock:
            return _pictures.image(self._run.snapshot(), window, size, changes_for(shade, self._run.options))

    @keeps_to_max_memory
    def animate(
        self,
        generations: int,
        path: str | os.PathLike[str] | None = None,
        *,
        every: int = 1,
        fps: float = 15,
        window: tuple[int, int, int, int] | None = None,
        size: int | None = None,
        shade: Literal["density", "activity"] = "density",
    ) -> Animation:
        """A looping GIF of the next `generations`, written to `path` if given. The grid is unchanged.

        The GIF has a frame `every` so many generations, and plays inline in Jupyter. Without a `window`
        the view holds the whole run. `size` and `shade` are those of `to_image`.

        Examples
        --------
        >>> Grid.random((32, 32), seed=1).animate(20, every=2)
        <Animation of B3/S23, generations 0 to 20>
        """
        changes = changes_for(shade, self._run.options)
        return _pictures.animate(self._run.replay, generations, path, every, fps, window, size, changes)

    def _repr_html_(self) -> str:
        with self._run.lock:
            return _pictures.html(self._run.snapshot(), self.population)

    def __str__(self) -> str:
        with self._run.lock:
            return _pictures.text(self._run.snapshot()) or repr(self)

    def __getitem__(self, key: Any) -> Any:
        with self._run.lock:
            return indexing.read(self._run.cells(), key)

    def __setitem__(self, key: Any, value: ArrayLike | Grid) -> None:
        run = self._run
        if indexing.is_one_cell(run, key, value):
            with run.lock:
                run.write_cell(int(key[0]), int(key[1]), int(value))  # type: ignore[arg-type]
            return
        values = indexing.as_values(value, run.rule.states)
        with run.lock:
            indexing.write(run, key, values)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("a grid keeps its cells packed, so a tensor of them is always a copy")
        with self._run.lock:
            states = self.to_numpy()
            if copy:  # NumPy says that a tensor is a copy only if it makes one more itself.
                memory.require(states.size, "a second copy of the cells")
            return states.__dlpack__(copy=copy, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise BoardError("a grid keeps its cells packed, so an array of them is always a copy")
        with self._run.lock:
            states, wanted = self.to_numpy(), np.dtype(dtype or np.uint8)
            if wanted != states.dtype:
                memory.require(states.size * wanted.itemsize, f"an array of {wanted}")
            return states.astype(wanted, copy=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grid):
            return NotImplemented
        if (self.rule, self._run.boundary, self.shape) != (other.rule, other._run.boundary, other.shape):
            return False
        first, second = sorted((self._run, other._run), key=id)
        with first.lock, second.lock:
            return first.cells() == second.cells()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        kind = pickles.PublicName("Grid") if type(self) is Grid else type(self)
        with self._run.lock:
            return object.__new__, (kind,), pickles.to_state(self._run.snapshot(), self._run.options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._run = Run(*pickles.from_state(state))

    def __repr__(self) -> str:
        place = "the plane" if self.shape is None else f"shape {self.shape}, boundary {self.boundary!r}"
        generation = Decimal(self.generation)  # Python refuses to print an int of over 4,300 digits.
        noise = f", {self.noise}" if self.noise else ""
        return f"<Grid {self.rule}, {place}, generation {generation}, population {self.population}{noise}>"

"""A grid as a value: the calls that give a new grid from one or two others, or compare them."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_count, as_integer, quote
from fastlife._base.errors import BoardError
from fastlife._cells import Box, Cells
from fastlife._cells.algebra import boards, plane, search
from fastlife._cells.algebra.terms import ADDING, AND, OR, ROTATIONS, SUBTRACT, XOR, Operation, Turn
from fastlife._cells.tiles import tiles_under
from fastlife._grid import surfaces
from fastlife._grid.base_grid import BaseGrid
from fastlife._pictures.view import as_window
from fastlife._run.run import Run

# Editing any window of the plane costs as much as joining this many tiles.
EDIT_TILES = 2000
# Each tile under the window adds the cost of joining this many tiles.
EDIT_TILES_EACH = 8


class Algebra(BaseGrid):
    """The methods that give a new grid from others, or compare grids.

    A new grid has the rule, edges, noise, options and metadata of the grid that it is made from.
    """

    @classmethod
    def _of(cls, run: Run) -> Self:
        grid = cls.__new__(cls)
        grid._run = run
        return grid

    def stepped(self, generations: int = 1) -> Self:
        """A new grid that is so many generations later.

        Examples
        --------
        >>> import fastlife as fl
        >>> glider = fl.pattern("glider")
        >>> glider.stepped(4) == glider.shifted(1, 1), glider.generation
        (True, 0)
        """
        count = as_count(generations, "generations")
        return self._of(self._run.copy().step(count))

    def shifted(self, rows: int, columns: int) -> Self:
        """A new grid whose cells are so many rows down and columns to the right.

        On a board they go round an axis that wraps. A cell that would leave by another edge is an error.

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.Grid([[0, 1, 1]], boundary="wrap").shifted(0, 1).to_numpy()
        array([[1, 0, 1]], dtype=uint8)
        """
        return self._shifted(_as_whole(rows, "rows"), _as_whole(columns, "columns"))

    def moved_to(self, top: int, left: int) -> Self:
        """A new grid, shifted so that the corner of its bounding box is at (top, left).

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.pattern("glider").moved_to(10, -20).bbox
        (10, -20, 13, -17)
        """
        top, left = _as_whole(top, "top"), _as_whole(left, "left")
        with self._run.lock:
            box = _bbox(self._run.cells()) or Box(top, left, top, left)
            return self._shifted(top - box.top, left - box.left)

    def rotated(self, turns: int = 1) -> Self:
        """A new grid, turned anticlockwise by so many right angles, as `np.rot90` turns an array.

        On the plane, one turn takes cell (r, c) to (-c, r). A board's edges turn too; the rule does not.

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.Grid.from_coordinates([(1, 5)]).rotated().coordinates().tolist()
        [[-5, 1]]
        """
        return self._turned(ROTATIONS[_as_whole(turns, "turns") % 4])

    def flipped(self, axis: int) -> Self:
        """A new grid with its rows (axis 0) or columns (axis 1) in reverse order, as `np.flip` gives.

        On the plane, ``flipped(0)`` takes cell (r, c) to (-r, c).

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.Grid([[1, 1, 0]]).flipped(1).to_numpy()
        array([[0, 1, 1]], dtype=uint8)
        """
        if (number := as_integer(axis)) not in (-2, -1, 0, 1):
            raise BoardError(f"axis must be 0 for the rows or 1 for the columns, not {quote(axis)}")
        return self._turned(Turn(flips_rows=number in (-2, 0), flips_columns=number in (-1, 1)))

    def transposed(self) -> Self:
        """A new grid in which cell (r, c) has gone to (c, r).

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.Grid([[1, 1, 0]], boundary=("wrap", "dead")).transposed()
        <Grid B3/S23, shape (3, 1), boundary ('dead', 'wrap'), generation 0, population 2>
        """
        return self._turned(Turn(transposes=True))

    def cropped(self, window: tuple[int, int, int, int]) -> Self:
        """A new grid with only the cells in (top, left, bottom, right), which is half-open. They do not move.

        Examples
        --------
        >>> import fastlife as fl
        >>> fl.Grid([[1, 1, 1]]).cropped((0, 1, 1, 2)).to_numpy()
        array([[0, 1, 0]], dtype=uint8)
        """
        run, box = self._run, as_window(window)
        with run.lock:
            if run.shape:
                return self._of(run.with_cells(boards.Cropped(run.cells(), box, run.shape)))
            return self._of(run.with_cells(plane.cropped(plane.as_pattern(run.cells()), box)))

    def find(self, pattern: Self, *, margin: int = 1) -> NDArray[np.int64]:
        """Each (rows, columns) for which ``pattern.shifted(rows, columns)`` is in the grid, as (N, 2) int64.

        The pattern's whole bounding box must match, state for state, with `margin` dead cells round it. The
        search goes across edges that wrap. The matches are in reading order.

        Examples
        --------
        >>> import fastlife as fl
        >>> block = fl.pattern("block")
        >>> (block | block.shifted(5, -7)).find(block).tolist()
        [[0, 0], [5, -7]]
        """
        if not isinstance(pattern, Algebra):
            raise BoardError(f"the pattern to find must be a Grid, not {quote(pattern)}")
        run, margin = self._run, as_count(margin, "margin")
        if run.boundary.twisted:
            raise BoardError(
                f"find cannot look across the twisted edges of {self.boundary!r}; "
                "search Grid(grid, boundary='dead') for the copies that lie within them"
            )
        with pattern._run.lock:
            wanted = plane.as_pattern(pattern._run.cells())
        if plane.bbox(wanted) is None:
            raise BoardError("the pattern to find is empty")
        with run.lock:
            return search.find(run.cells(), wanted, margin, surfaces.wraps(run.boundary))

    def fingerprint(self, *, oriented: bool = True) -> bytes:
        """32 bytes that are equal for grids with the same cells and states, wherever those lie.

        With ``oriented=False`` they are equal after a turn or a flip too.

        Examples
        --------
        >>> import fastlife as fl
        >>> phases = [fl.pattern("glider").stepped(n) for n in range(8)]
        >>> len({each.fingerprint() for each in phases})
        4
        >>> len({each.fingerprint(oriented=False) for each in phases})
        2
        """
        with self._run.lock:
            return plane.fingerprint(self._run.cells(), oriented)

    def __or__(self, other: Self) -> Self:
        return self._join(other, OR)

    def __and__(self, other: Self) -> Self:
        return self._join(other, AND)

    def __sub__(self, other: Self) -> Self:
        return self._join(other, SUBTRACT)

    def __xor__(self, other: Self) -> Self:
        return self._join(other, XOR)

    def __ior__(self, other: Self) -> Self:
        return self._join(other, OR, in_place=True)

    def __iand__(self, other: Self) -> Self:
        return self._join(other, AND, in_place=True)

    def __isub__(self, other: Self) -> Self:
        return self._join(other, SUBTRACT, in_place=True)

    def __ixor__(self, other: Self) -> Self:
        return self._join(other, XOR, in_place=True)

    def _shifted(self, down: int, across: int) -> Self:
        run = self._run
        with run.lock:
            cells = run.cells()
            if run.shape is None:
                return self._of(run.with_cells(plane.shifted(plane.as_pattern(cells), down, across)))
            if not all(surfaces.wraps(run.boundary)) and (box := cells.bbox()):
                surfaces.check_stays(box.moved(down, across), run.boundary, run.shape)
            return self._of(run.with_cells(boards.Repeated(cells, cells.extent().moved(-down, -across))))

    def _turned(self, turn: Turn) -> Self:
        run = self._run
        with run.lock:
            if run.shape is None:
                return self._of(run.with_cells(plane.turned(plane.as_pattern(run.cells()), turn)))
            edges = surfaces.turned(run.boundary, turn)
            return self._of(run.with_cells(boards.Turned(run.cells(), turn), edges))

    def _join(self, other: Any, code: int, in_place: bool = False) -> Self:
        if not isinstance(other, Algebra):
            if in_place:  # Python would next try the array's operator, and put an array in the grid's place.
                raise TypeError(f"a grid is joined with another Grid, not with {quote(other)}")
            return NotImplemented  # type: ignore[no-any-return]
        run = self._run
        first, second = (run, other._run) if id(run) < id(other._run) else (other._run, run)
        with memory.limited(run.options.max_memory), first.lock, second.lock:
            ours, theirs = run.cells(), other._run.cells()
            if code in ADDING:
                _check_fits(run, theirs, other._run.rule.states)
            if in_place and (box := _window_to_edit(ours, theirs, code)):
                if box.height:
                    run.write(box.top, box.left, boards.Joined(ours, theirs, code, box).frozen())
                return self
            if run.shape:
                cells: Cells = boards.Joined(ours, theirs, code, ours.extent())
            else:
                cells = plane.joined(plane.as_pattern(ours), plane.as_pattern(theirs), Operation(code))
            if not in_place:
                return self._of(run.with_cells(cells))
            run.replace_cells(cells)
            return self


def _as_whole(value: Any, name: str) -> int:
    if (number := value if type(value) is int else as_integer(value)) is None:
        raise BoardError(f"{name} must be an integer, not {quote(value)}")
    return number


def _bbox(cells: Cells) -> Box | None:
    return cells.bbox() if cells.shape else plane.bbox(plane.as_pattern(cells))


def _check_fits(run: Run, cells: Cells, their_states: int) -> None:
    """Refuse to add cells that lie off the run's board, or whose states its rule lacks."""
    states = run.rule.states
    box = _bbox(cells) if run.shape and cells.shape != run.shape else None
    if box and box.intersection(run.cells().extent()) != box:
        raise BoardError(
            f"the cells to add lie in {tuple(box)}, which is not all on a board of shape {run.shape}"
        )
    if their_states > states and (state := cells.highest_state()) >= states:
        raise BoardError(f"cannot add a cell in state {state}: the rule's states are 0 to {states - 1}")


def _window_to_edit(ours: Cells, theirs: Cells, code: int) -> Box | None:
    """The box in which an operation can change cells, or None if making all the cells anew is quicker.

    The box is empty if no cell can change.
    """
    nothing = Box(0, 0, 0, 0)
    if ours.shape:
        box = ours.extent() if code == AND else _bbox(theirs)
        return (box and box.intersection(ours.extent())) or nothing
    if code == AND or ours.is_tree or ours.tile_count() < EDIT_TILES:
        return None
    if (box := _bbox(theirs)) is None:
        return nothing
    cover = tiles_under(box)
    return box if EDIT_TILES + EDIT_TILES_EACH * cover.height * cover.width < ours.tile_count() else None

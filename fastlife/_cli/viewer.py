"""What `fastlife watch` shows, and what its keys do. Nothing here touches a terminal."""

from __future__ import annotations

import time

from fastlife._cells import Box, Cells
from fastlife._cells.box import WHOLE_PLANE
from fastlife._grid.grid import Grid
from fastlife._grid.shading import changes_for
from fastlife._pictures import glyphs
from fastlife._pictures.display import title
from fastlife._pictures.view import whole

KEYS = "space pause  n step  [ ] speed  arrows pan  + - zoom  f fit  q quit"
PANS = {
    **dict.fromkeys(["KEY_UP", "k"], (-1, 0)),
    **dict.fromkeys(["KEY_DOWN", "j"], (1, 0)),
    **dict.fromkeys(["KEY_LEFT", "h"], (0, -1)),
    **dict.fromkeys(["KEY_RIGHT", "l"], (0, 1)),
}
ZOOMS = {"+": -1, "=": -1, "-": 1, "_": 1}
# Key presses that move the view by a whole screen.
PAN_STEPS = 8
# A character is 2**zoom cells wide, so at the closest zoom a cell is four characters wide.
MIN_ZOOM = -2
# Fitting a pattern to the screen zooms in no further than this, where a cell is two characters wide.
CLOSEST_FIT = -1
# At the farthest zoom, a screen's coordinates still fit in 64 bits.
MAX_ZOOM = 48
# Generations a second at the start. Each press of ] doubles the speed.
FIRST_SPEED = 16
# The most generations a second that ] can ask for.
MAX_SPEED = 1 << 20


class Viewer:
    """The state of `fastlife watch`: a grid, its speed, and the part of it that is on the screen."""

    def __init__(self, grid: Grid, letters: glyphs.Alphabet, paused: bool, shade: str = "density") -> None:
        self.grid, self.paused = grid, paused
        self._find_changes = changes_for(shade, grid._run.options)
        self._letters, self._first = letters, grid.generation
        self._speed, self._owed = FIRST_SPEED, 0.0
        self._centre, self._zoom = (0, 0), CLOSEST_FIT
        self._size = 0, 0  # lines and columns of the picture
        self._following, self._fitted = True, False

    def press(self, key: str) -> None:
        """Act on a character, or on a key's name such as KEY_UP. Other keys are ignored."""
        if key == " ":
            self.paused = not self.paused
        elif key == "n":
            self.paused = True
            self.grid.step()
        elif key == "]":
            self._speed = min(2 * self._speed, MAX_SPEED)
        elif key == "[":
            self._speed = max(self._speed // 2, 1)
        elif key == "f":
            self._following, self._fitted = True, False
        elif key in ZOOMS:
            self._following = False
            self._zoom = min(max(self._zoom + ZOOMS[key], MIN_ZOOM), MAX_ZOOM)
        elif key in PANS:
            self._following = False
            self._pan(*PANS[key])

    def advance(self, seconds: float, budget: float) -> bool:
        """Step the generations that are due after `seconds`, and return whether there were any.

        Stepping ends early once it has taken about `budget` seconds.
        """
        if self.paused:
            return False
        due, self._owed = divmod(self._owed + seconds * self._speed, 1)
        deadline, done = time.monotonic() + budget, 0
        # Doubling finds how much fits, however the cost of a generation changes.
        while done < due and (done == 0 or time.monotonic() < deadline):
            batch = min(done + 1, int(due) - done)
            self.grid.step(batch)
            done += batch
        return done > 0

    def render(self, lines: int, columns: int) -> tuple[list[str], list[str]]:
        """The picture, exactly `columns` wide, and the lines of status that go under it, uncut."""
        status_lines = min(lines - 1, 2)
        size = lines - status_lines, columns
        snapshot = self.grid._run.snapshot()
        if size != self._size:
            self._size, self._fitted = size, False
        if self._following:
            self._follow(snapshot.cells)
        changes = self._find_changes(snapshot) if self._find_changes else None
        picture = glyphs.screen(snapshot.cells, self._box(), self._zoom, *size, self._letters, changes)
        return picture, [f"{self._status()}  {title(snapshot)}", KEYS][:status_lines]

    def _status(self) -> str:
        # The first step compiles or loads the kernel, and the screen stands still meanwhile.
        state = "paused " if self.paused else "" if self.grid.generation > self._first else "compiling "
        scale = f"1:{1 << self._zoom:,}" if self._zoom >= 0 else f"{1 << -self._zoom}:1"
        row, column = self._centre
        return (
            f"generation {self.grid.generation:,}  population {self.grid.population:,}  "
            f"{state}{self._speed:,}/s  zoom {scale} at ({row}, {column})"
        )

    def _box(self) -> Box:
        return glyphs.box_at(self._centre, self._zoom, *self._size)

    def _shows(self, box: Box) -> bool:
        return self._box().intersection(box) == box

    def _follow(self, cells: Cells) -> None:
        """Fit the board or the pattern on the screen, but hold still while all of it is in sight."""
        if self._fitted and (cells.shape or (box := cells.bbox()) is None or self._shows(box)):
            return
        box = whole(cells)
        self._centre = (box.top + box.bottom) // 2, (box.left + box.right) // 2
        self._zoom, self._fitted = CLOSEST_FIT, True
        while self._zoom < MAX_ZOOM and not self._shows(box):
            self._zoom += 1

    def _pan(self, down: int, across: int) -> None:
        box, (row, column) = self._box(), self._centre
        limits = Box(0, 0, *self.grid.shape) if self.grid.shape else WHOLE_PLANE
        row += down * max(1, box.height // PAN_STEPS)
        column += across * max(1, box.width // PAN_STEPS)
        self._centre = min(max(row, limits.top), limits.bottom), min(max(column, limits.left), limits.right)

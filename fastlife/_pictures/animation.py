"""Looping GIFs of a run."""

from __future__ import annotations

import io
import itertools
import numbers
import os
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlife._base import memory
from fastlife._base.arguments import as_count, quote
from fastlife._base.atomic import atomic_write, check_path
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Bitmap, Box, Snapshot, enclosing
from fastlife._pictures.display import figure, title
from fastlife._pictures.drawing import FindChanges, draw
from fastlife._pictures.view import View, as_size, as_window, view_of, whole, with_margin

if TYPE_CHECKING:
    from PIL.Image import Image

Replay = Callable[[Iterable[int]], Iterator[Snapshot]]

# The most frames of a GIF: about ten minutes at the default rate.
MAX_FRAMES = 10_000
# The most pixels in all frames together: about two gigabytes of file if every frame is noise.
MAX_TOTAL_PIXELS = 2_000_000_000
# The fewest frames a second, since a GIF stores each delay as 16 bits, in hundredths of a second.
MIN_FPS = 0.01
# The most frames a second, since browsers lengthen any delay under two hundredths of a second.
MAX_FPS = 50


class Animation:
    """A looping GIF that plays inline in Jupyter. `Grid.animate` makes one."""

    def __init__(self, gif: bytes, caption: str) -> None:
        self._gif, self._caption = gif, caption

    def _repr_html_(self) -> str:
        return figure(self._gif, "gif", self._caption)

    def __repr__(self) -> str:
        return f"<Animation of {self._caption}>"


def animate(
    replay: Replay,
    generations: Any,
    path: Any,
    every: Any,
    fps: Any,
    window: Any,
    size: Any,
    find_changes: FindChanges | None = None,
) -> Animation:
    """Animate a run, from the user's unchecked arguments.

    `replay` takes numbers of generations from now, and yields a snapshot at each.
    """
    moments = _moments(as_count(generations, "generations"), as_count(every, "every", 1))
    fps, size = _as_fps(fps), as_size(size)
    box = None if window is None else as_window(window)
    if path is not None:
        _check_gif_path(path)
    view = view_of(box or _box_around(replay(moments)), size)
    _check_total(len(moments), view)
    snapshots = replay(moments)
    first = next(snapshots)
    start, end = Decimal(first.generation), Decimal(first.generation + moments[-1])  # of any length
    caption = f"{title(first)}, generations {start:,} to {end:,}"
    gif = _encode((draw(each, view, find_changes) for each in itertools.chain([first], snapshots)), fps)
    if path is not None:
        with atomic_write(path) as file:
            file.write(gif)
    return Animation(gif, caption)


def _moments(generations: int, every: int) -> range:
    if (frames := generations // every + 1) > MAX_FRAMES:
        raise LimitError(
            f"an animation has at most {MAX_FRAMES:,} frames, not {quote(frames)}; "
            f"set the stride (every= or --stride) to {quote(generations // MAX_FRAMES + 1)} or more"
        )
    return range(0, generations + 1, every)


def _as_fps(fps: Any) -> float:
    if isinstance(fps, bool) or not isinstance(fps, numbers.Real) or not MIN_FPS <= fps <= MAX_FPS:  # type: ignore[operator]
        raise BoardError(f"fps must be a number from {MIN_FPS} to {MAX_FPS}, a GIF's range, not {quote(fps)}")
    return float(fps)


def _check_gif_path(path: Any) -> None:
    if not isinstance(path, str | os.PathLike) or not os.fsdecode(path).lower().endswith(".gif"):
        raise BoardError(f"an animation is a GIF, so path must be a name ending in .gif, not {quote(path)}")
    check_path(path)


def _check_total(frames: int, view: View) -> None:
    if frames * view.height * view.width > MAX_TOTAL_PIXELS:
        raise LimitError(
            f"{frames:,} frames of {view.width:,} x {view.height:,} pixels are past the limit of "
            f"{MAX_TOTAL_PIXELS:,} pixels in all; choose a smaller size or a longer stride"
        )


def _box_around(snapshots: Iterator[Snapshot]) -> Box:
    """A box that holds every frame. For a board that is the board itself, so nothing is stepped."""
    box = None
    for snapshot in snapshots:
        if snapshot.cells.shape:
            return whole(snapshot.cells)
        box = enclosing([box, snapshot.cells.bbox()])
    return with_margin(box)


def _encode(frames: Iterable[Image], fps: float) -> bytes:
    """A GIF of palette images, each cropped to what changed.

    Image.save would hold every frame in memory, and merge equal ones until their delay overflows.
    """
    from PIL import GifImagePlugin

    gif, shown = io.BytesIO(), None
    for index, frame in enumerate(frames):
        pixels = np.asarray(frame)
        if shown is None:
            gif.writelines(GifImagePlugin.getheader(frame.copy(), info={"loop": 0})[0])
            top, left, bottom, right = 0, 0, *pixels.shape
        else:
            # A frame cannot be empty, so without any change it is one pixel.
            top, left, bottom, right = Bitmap.from_states(pixels != shown).bbox() or Box(0, 0, 1, 1)
        # Rounding the clock, not each delay, keeps the average rate exact.
        hundredths = round(100 * (index + 1) / fps) - round(100 * index / fps)
        patch = frame.crop((left, top, right, bottom))
        gif.writelines(GifImagePlugin.getdata(patch, (left, top), duration=10 * hundredths, disposal=1))
        shown = pixels
        memory.require(gif.tell() * 5 // 4, "the animation", held=gif.tell())
    gif.write(b";")
    return gif.getvalue()

"""Choosing a writer by the file's extension, and saying what its format cannot keep."""

from __future__ import annotations

import gzip
import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple, cast

from fastlife._base import memory
from fastlife._base.arguments import printable, quote
from fastlife._base.atomic import PathLike, atomic_write, check_path
from fastlife._base.errors import PatternError, warn
from fastlife._cells import Snapshot
from fastlife._formats.arrays import checkpoint, npy
from fastlife._formats.common.contents import located
from fastlife._formats.patterns import life, macrocell, plaintext, rle
from fastlife._formats.patterns.record import setting_lines
from fastlife._rules import LIFE, Rule
from fastlife._rules.model.boundary import DEAD, PLANE, Boundary
from fastlife._rules.model.noise import effective

# On a soup, gzip's usual level takes six times as long, for a file a fifth smaller.
GZIP_LEVEL = 1


class Format(NamedTuple):
    write: Callable[[Snapshot, BinaryIO], None]
    implied_edges: Boundary | None = None  # what it loads back with; None if it keeps the whole record
    multi_state: bool = True
    keeps: tuple[str, ...] = ()


def _gzipped(write: Callable[[Snapshot, BinaryIO], None]) -> Format:
    def write_gzipped(snapshot: Snapshot, file: BinaryIO) -> None:
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
            write(snapshot, cast(BinaryIO, packed))

    return Format(write_gzipped)


_LIFE_106 = Format(life.write, PLANE, multi_state=False, keeps=("position",))
_FORMATS = {
    ".npz": Format(checkpoint.write),
    ".rle": Format(rle.write),
    ".rle.gz": _gzipped(rle.write),
    ".mc": Format(macrocell.write),
    ".mc.gz": _gzipped(macrocell.write),
    ".cells": Format(plaintext.write, PLANE, multi_state=False, keeps=("name", "author", "comments")),
    ".lif": _LIFE_106,
    ".life": _LIFE_106,
    ".npy": Format(npy.write, DEAD),
}
EXTENSIONS = tuple(_FORMATS)
_PICTURE_ADVICE = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "; for a picture, use grid.to_image().save(path)"),
    ".gif": "; for an animation, use grid.animate(generations, path)",
}


def save(snapshot: Snapshot, path: PathLike) -> None:
    """Write atomically, in the format that the extension names."""
    chosen = _format_for(path, snapshot.rule)
    label = printable(os.fsdecode(path))
    if dropped := _dropped(snapshot, chosen):
        warn(f"{label}: this format does not keep the {', '.join(dropped)}; .rle and .npz keep everything")
    with located(label), atomic_write(path) as file:
        chosen.write(snapshot, file)


def to_rle(snapshot: Snapshot) -> str:
    file = _GrowingText()
    rle.write(snapshot, file)
    return file.getvalue().decode()


class _GrowingText(io.BytesIO):
    def write(self, data: Any, /) -> int:
        length = self.tell() + len(data)
        # The buffer has an eighth to spare, and is then copied into a string.
        memory.require(length * 17 // 8, "the text, unlike a file from grid.save,", held=self.tell())
        return super().write(data)


def check_writable(path: PathLike, rule: Rule = LIFE) -> None:
    """Raise now what `save` would raise for this path and rule after a long run. Nothing is changed."""
    _format_for(path, rule)
    check_path(path)


def _format_for(path: PathLike, rule: Rule) -> Format:
    if not isinstance(path, str | os.PathLike):
        raise PatternError(f"a grid is saved to a path, not to {quote(path)}")
    name = os.fsdecode(path)
    for extension, candidate in _FORMATS.items():
        if name.lower().endswith(extension):
            if rule.states > 2 and not candidate.multi_state:
                raise PatternError(
                    f"{printable(name)}: {extension} holds two states, and the rule has {rule.states}; "
                    "use .rle or .npz"
                )
            return candidate
    advice = _PICTURE_ADVICE.get(os.path.splitext(name)[1].lower(), "")
    raise PatternError(f"{printable(name)}: the extension must be one of {', '.join(EXTENSIONS)}{advice}")


def _dropped(snapshot: Snapshot, chosen: Format) -> list[str]:
    """The names of the parts of the grid that would be different after loading the file again."""
    if chosen.implied_edges is None:
        return []
    box = None if snapshot.cells.shape else snapshot.cells.bbox()
    differs = {
        "rule": snapshot.rule != LIFE,
        "edges": snapshot.boundary != chosen.implied_edges,
        "position": box is not None and (box.top, box.left) != (0, 0),
        "generation": snapshot.generation != 0,
        "noise": effective(snapshot.noise) is not None,
    }
    if not chosen.multi_state and setting_lines(snapshot):
        differs = {"position": differs["position"]}
    parts = [part for part, lost in differs.items() if lost] + list(snapshot.metadata)
    return [printable(str(part)) for part in parts if part not in chosen.keeps]

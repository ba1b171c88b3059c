"""The one table of which engine can do what. Selection and refusals both read it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._cells import Snapshot, Tiles
from fastlife._engines.dense.transposed import packed_board
from fastlife._engines.engine import Engine
from fastlife._engines.plane.counted import MAX_TILE_RADIUS
from fastlife._engines.plane.engine import PackedPlane, Uint8Plane
from fastlife._engines.reference.engine import ReferenceBoard, ReferencePlane
from fastlife._engines.uint8.engine import Uint8Engine
from fastlife._rules import Transition
from fastlife._rules.boundary import Boundary
from fastlife._rules.transition import MAX_RADIUS

BOARD, SURFACE, PLANE = "a board", "a twisted surface", "the plane"


class Capability(NamedTuple):
    backend: str
    space: str
    max_radius: int
    engine: Callable[..., Engine]


CAPABILITIES = (
    # Fastest first: "auto" takes the first row that fits.
    Capability("packed", BOARD, 1, packed_board),
    Capability("packed", SURFACE, 1, packed_board),
    Capability("packed", PLANE, 1, PackedPlane),
    Capability("uint8", BOARD, MAX_RADIUS, Uint8Engine),
    Capability("uint8", SURFACE, 1, Uint8Engine),
    Capability("uint8", PLANE, MAX_TILE_RADIUS, Uint8Plane),
    Capability("reference", BOARD, MAX_RADIUS, ReferenceBoard),
    Capability("reference", SURFACE, 1, ReferenceBoard),
    Capability("reference", PLANE, MAX_TILE_RADIUS, ReferencePlane),
)
BACKENDS = ("auto", *dict.fromkeys(row.backend for row in CAPABILITIES))


def select(backend: str, transition: Transition, boundary: Boundary) -> Capability:
    """The row for a user's `backend` argument, or an error that says why there is none."""
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise BoardError(f"unknown backend {quote(backend)}: use one of {', '.join(map(repr, BACKENDS))}")
    space = PLANE if boundary.unbounded else SURFACE if boundary.twisted else BOARD
    return _first_row(backend, space, transition.radius)


@functools.cache
def _first_row(backend: str, space: str, radius: int) -> Capability:
    rows = [row for row in CAPABILITIES if row.space == space and backend in ("auto", row.backend)]
    for row in rows:
        if radius <= row.max_radius:
            return row
    subject = "fastlife" if backend == "auto" else f"the {backend} back end"
    most = max(row.max_radius for row in rows)
    raise RuleError(f"on {space} {subject} runs rules up to radius {most}, and this rule has radius {radius}")


def start_engine(row: Capability, snapshot: Snapshot, workers: int, max_memory: int | None) -> Engine:
    """An engine of the kind in `row` that holds the snapshot's cells."""
    cells, transition = snapshot.cells, snapshot.rule._transition
    if isinstance(cells, Tiles):
        engine = row.engine(transition, snapshot.generation, workers, max_memory)
    else:
        engine = row.engine(cells.shape, transition, snapshot.boundary, workers, max_memory)
    engine.fill(cells)
    return engine

"""A grid's pickled state: built-in values and arrays only, so that it outlives any change of engine."""

from __future__ import annotations

from typing import Any

from fastlife._cells import Bitmap, Box, Snapshot, Tiles
from fastlife._errors import PatternError
from fastlife._rules import resolve

_VERSION = 1


def to_state(snapshot: Snapshot, backend: str, threads: int | None, max_memory: int | None) -> dict[str, Any]:
    cells = snapshot.cells
    if isinstance(cells, Tiles):
        arrays: dict[str, Any] = {"keys": cells.keys, "bits": cells.bits}
    else:
        arrays = {"words": cells.read(Box(0, 0, *cells.shape)).words, "width": cells.shape[1]}
    return {
        "version": _VERSION,
        "rule": str(snapshot.rule),
        "boundary": snapshot.boundary.public,
        "generation": snapshot.generation,
        "metadata": snapshot.metadata,
        "options": (backend, threads, max_memory),
        **arrays,
    }


def from_state(state: dict[str, Any]) -> tuple[Snapshot, str, int | None, int | None]:
    if state["version"] > _VERSION:
        raise PatternError("this grid was pickled by a newer fastlife; upgrade to read it")
    cells = Tiles(state["keys"], state["bits"]) if "keys" in state else Bitmap(state["words"], state["width"])
    rule, boundary, _ = resolve(state["rule"], state["boundary"])
    backend, threads, max_memory = state["options"]
    return (
        Snapshot(cells, rule, boundary, state["generation"], state["metadata"]),
        backend,
        threads,
        max_memory,
    )

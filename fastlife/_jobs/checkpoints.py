"""Checkpoints of jobs: saved grids that record which job they belong to."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fastlife import _formats
from fastlife._base.arguments import as_seed
from fastlife._base.errors import PatternError, UsageError
from fastlife._cells import Snapshot, Tiles
from fastlife._formats.common.builder import MAX_TILES
from fastlife._jobs.hosts import Host
from fastlife._rules.notations import maps

# Keys in a checkpoint's metadata: for the digest of where its job started, for the checksum of each series
# file so far, and for how far a search for the fate has got.
KEYS = JOB, SERIES, SEARCH = "checkpoint_job", "checkpoint_series", "checkpoint_search"
# Without --every, a job is saved this often, in seconds, so that a kill loses little.
SAVE_SECONDS = 180.0
# The time between saves grows if saving would otherwise take more than this share of the job's time.
SAVING_SHARE = 0.05


def seed_for_soup(path: str | None) -> int:
    """The seed that an unseeded soup drew the first time, or a new one if it has no checkpoint."""
    seed = _load(path).metadata.get("seed") if path and os.path.exists(path) else None
    return as_seed(seed if type(seed) is int else None)


def seed_for_noise(path: str | None) -> int:
    """The seed of the noise in the checkpoint, or a new one if there is none."""
    noise = _load(path).noise if path and os.path.exists(path) else None
    return as_seed(noise.seed if noise else None)


class Checkpoint(NamedTuple):
    path: str
    digest: str  # of where its job started
    generation: int | None = None  # that the file holds, if it exists
    notes: Mapping[str, Any] = {}  # what the file holds under SERIES and SEARCH

    @classmethod
    def of_job(cls, source: Snapshot, path: str, is_source: bool) -> Checkpoint:
        """The checkpoint at `path` of the job that starts from `source`. Any other file there is refused.

        With `is_source`, the source was read from `path` itself, and the job goes on from there.
        """
        if not path.lower().endswith(".npz"):
            raise UsageError(f"a checkpoint's name must end in .npz, and {path} does not")
        _formats.check_path(path)
        if not os.path.exists(path):
            return cls(path, _digest(source))
        saved = _load(path)
        ours, theirs = (_terms(each) | {"noise": each.noise} for each in (source, saved))
        for name in ours:
            if ours[name] != theirs.get(name):
                raise _refusal(
                    path,
                    f"it is from a different job, whose {name} is {theirs.get(name)} and not {ours[name]}",
                )
        notes = {key: note for key in (SERIES, SEARCH) if isinstance(note := saved.metadata.get(key), dict)}
        if is_source:
            return cls(path, str(saved.metadata.get(JOB) or _digest(source)), saved.generation, notes)
        digest, job = _digest(source), saved.metadata.get(JOB)
        if job != digest and job != _digest(_as_first_released(source)):
            cause = "it is from a different job, which started from other cells or had no --checkpoint"
            raise _refusal(path, cause)
        return cls(path, digest, saved.generation, notes)

    def resume(self, source: Snapshot, last: int) -> Snapshot:
        """The snapshot that the job has reached, on its way from `source` to generation `last`."""
        if self.generation is None:
            return source
        self.require_before(last)
        return dataclasses.replace(_formats.load(self.path), metadata=source.metadata)

    def require_before(self, last: int) -> None:
        if self.generation is not None and self.generation > last:
            raise UsageError(
                f"{self.path} is at generation {self.generation}, already past this run's end at {last}"
            )

    def save(self, snapshot: Snapshot, notes: Mapping[str, Any]) -> None:
        metadata = {**snapshot.metadata, JOB: self.digest, **notes}
        _formats.save(dataclasses.replace(snapshot, metadata=metadata), self.path)


class SaveTimes:
    """Says when to save a run that is at `generation`: at each multiple of `every`, or else by the clock."""

    def __init__(self, every: int | None, generation: int, host: Host) -> None:
        self._every, self._generation, self._host = every, generation, host
        self._next_save = time.monotonic() + SAVE_SECONDS

    def room(self, generation: int, limit: int) -> int:
        """The most generations that a pass may take from `generation`, up to `limit`."""
        return min(limit, self._every - generation % self._every) if self._every else limit

    def is_due(self, generation: int) -> bool:
        if self._every:
            return generation // self._every != self._generation // self._every
        return bool(self._host.highest(time.monotonic() >= self._next_save))

    @contextlib.contextmanager
    def saving(self, generation: int) -> Iterator[None]:
        began = time.monotonic()
        yield
        ended, self._generation = time.monotonic(), generation
        self._next_save = ended + max(SAVE_SECONDS, (ended - began) / SAVING_SHARE)


def rescue(snapshot: Snapshot) -> str | None:
    """Save cells that would otherwise be lost, here or in the temporary folder. Returns the path, if any."""
    for folder in ("", tempfile.gettempdir()):
        with contextlib.suppress(OSError):
            path = os.path.join(folder, f"fastlife-{secrets.token_hex(4)}.npz")
            _formats.save(snapshot, path)
            return path
    return None


def _load(path: str) -> Snapshot:
    try:
        return _formats.load(path)
    except PatternError as error:
        raise _refusal(path, str(error).removeprefix(f"{path}: ")) from None


def _refusal(path: str, cause: str) -> UsageError:
    return UsageError(f"cannot resume from {path}: {cause}; remove it, or name another checkpoint")


def _terms(snapshot: Snapshot) -> dict[str, object]:
    """The settings that stay the same throughout a job."""
    shape = snapshot.cells.shape
    return {
        "rule": str(snapshot.rule),
        "boundary": snapshot.boundary.public,
        "size": shape and f"{shape[1]}x{shape[0]}",
        "seed": snapshot.metadata.get("seed"),
        "density": snapshot.metadata.get("density"),
        **({"rule table": table.diagram.digest[:16]} if (table := snapshot.rule._table) else {}),
    }


def _as_first_released(source: Snapshot) -> Snapshot:
    """The source as the first release would have read it, so that its checkpoints' digests still match.

    That release expanded every tree that it could read, and made its digests from the tiles.
    """
    cells = source.cells
    was_expanded = cells.is_vast and cells.tile_count() * cells.layers <= MAX_TILES
    return dataclasses.replace(source, cells=Tiles.of(cells)) if was_expanded else source


def _digest(source: Snapshot) -> str:
    """A digest of the source's settings, generation and cells.

    The file's own bytes do not count, since the file may be annotated or piped in.
    """
    # The first release's spelling of the rule, so that the digests in its checkpoints still match.
    terms = _terms(source) | {"rule": maps.to_version_1(str(source.rule))}
    digest = hashlib.sha256(f"{list(terms.values())} {source.generation}".encode())
    for piece in source.cells.identity():
        digest.update(piece)
    return digest.hexdigest()

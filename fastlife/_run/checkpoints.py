"""`--checkpoint`: a saved grid that knows which job it belongs to."""

from __future__ import annotations

import argparse
import dataclasses
import hashlib
import os

from fastlife import _formats
from fastlife._base.errors import PatternError
from fastlife._cells import Snapshot, Soup, Tiles, bands
from fastlife._cells.soup import as_seed
from fastlife._cli.messages import UsageError
from fastlife._cli.source import is_file

# The key in a checkpoint's metadata for the digest of where its job started.
JOB = "checkpoint_job"


def seed_for_soup(path: str | None) -> int:
    """The seed that an unseeded soup drew the first time, or a new one if it has no checkpoint."""
    seed = _load(path).metadata.get("seed") if path and os.path.exists(path) else None
    return as_seed(seed if type(seed) is int else None)


def identify_job(source: Snapshot, args: argparse.Namespace) -> tuple[str, bool]:
    """The job's digest, and whether it has a checkpoint. Refuses any other file in that place."""
    path = args.checkpoint
    if not path.lower().endswith(".npz"):
        raise UsageError(f"a checkpoint's name must end in .npz, and {path} does not")
    _formats.check_path(path)
    if not os.path.exists(path):
        return _digest(source), False
    saved = _load(path)
    for (name, ours), theirs in zip(_terms(source).items(), _terms(saved).values(), strict=True):
        if ours != theirs:
            raise _refusal(path, f"it is from a different job, whose {name} is {theirs} and not {ours}")
    if is_source(args):
        return str(saved.metadata.get(JOB) or _digest(source)), True
    if saved.metadata.get(JOB) != (job := _digest(source)):
        raise _refusal(
            path, "it is from a different job, which started from other cells or had no --checkpoint"
        )
    return job, True


def is_source(args: argparse.Namespace) -> bool:
    """Whether the run goes on from its own checkpoint, which must exist."""
    return is_file(args.source) and os.path.samefile(args.source, args.checkpoint)


def save_checkpoint(snapshot: Snapshot, path: str, job: str) -> None:
    _formats.save(dataclasses.replace(snapshot, metadata={**snapshot.metadata, JOB: job}), path)


def _load(path: str) -> Snapshot:
    try:
        return _formats.load(path)
    except PatternError as error:
        raise _refusal(path, str(error).removeprefix(f"{path}: ")) from None


def _refusal(path: str, cause: str) -> UsageError:
    return UsageError(f"cannot resume from {path}: {cause}; remove it, or name another checkpoint")


def _terms(snapshot: Snapshot) -> dict[str, object]:
    """What stays the same throughout a job."""
    cells = snapshot.cells
    return {
        "rule": str(snapshot.rule),
        "boundary": snapshot.boundary.public,
        "size": None if isinstance(cells, Tiles) else f"{cells.shape[1]}x{cells.shape[0]}",
        "seed": snapshot.metadata.get("seed"),
        "density": snapshot.metadata.get("density"),
    }


def _digest(source: Snapshot) -> str:
    """Of the cells and not their file, which may be renamed, annotated or piped in."""
    cells = source.cells
    digest = hashlib.sha256(f"{list(_terms(source).values())} {source.generation}".encode())
    if isinstance(cells, Tiles):
        digest.update(cells.keys.astype("<i8").tobytes())
        digest.update(cells.bits.astype("<u4").tobytes())
    elif not isinstance(cells, Soup):  # A soup's terms say it all.
        for band in bands(cells.shape, cells.layers):
            digest.update(cells.read(band).words.swapaxes(0, 1).astype("<u8").tobytes())
    return digest.hexdigest()

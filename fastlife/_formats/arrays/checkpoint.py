"""The native .npz format. docs/checkpoint-format.md is its specification."""

from __future__ import annotations

import io
import struct
import threading
import weakref
import zipfile
import zlib
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_count, as_shape, quote
from fastlife._base.errors import FastlifeError, PatternError
from fastlife._cells import LIMIT, TILE, Bitmap, Box, Cells, Snapshot, Tiles, Tree, bands
from fastlife._cells.words import highest_state
from fastlife._formats.arrays import npy
from fastlife._formats.arrays.trees import StoredTree
from fastlife._formats.common import archives
from fastlife._formats.common.contents import Contents, located, read_generation, write_generation
from fastlife._formats.common.notes import from_json, to_json
from fastlife._rules import Rule, versions
from fastlife._rules.model import noise
from fastlife._rules.model.boundary import Shape, parse_boundary
from fastlife._version import __version__

FORMAT = "fastlife"

# The fixed part of a zip member's local header, of which only the lengths of what follows are needed.
_LOCAL_HEADER = struct.Struct("<26xHH")


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    cells, rule, layers = snapshot.cells, snapshot.rule, snapshot.rule._transition.layers
    shape = cells.shape
    neighborhood = "table" if rule._table else rule.neighborhood
    record = {
        "format": FORMAT,
        "version": versions.NEWEST,
        "fastlife": __version__,
        **rule._record(),
        "neighborhood": neighborhood if isinstance(neighborhood, str) else "custom",
        "radius": rule.radius,
        "states": rule.states,
        "boundary": snapshot.boundary.public,
        "shape": shape,
        "generation": write_generation(snapshot.generation),
        "band_rows": shape and next(bands(shape, layers)).height,
        "metadata": snapshot.metadata,
        **noise.to_record(snapshot.noise),
    }
    if tree := StoredTree.of(Tree.of(cells)) if cells.is_vast else None:
        record |= {"tree_corner": tree.corner, "tree_sizes": tree.sizes}
    with zipfile.ZipFile(file, "w") as archive:
        _write_array(archive, "record", np.array(to_json(record)))
        if tree:
            _write_array(archive, "tree_leaves", tree.leaves)
            _write_array(archive, "tree_branches", tree.branches)
        elif shape is None:
            tiles = Tiles.union([Tiles.of(cells)], layers)
            _write_array(archive, "tile_keys", tiles.keys)
            _write_array(archive, "tiles", tiles.bits)
        else:
            _write_array(archive, "checksums", _write_board(archive, cells, layers))


def _new_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    info = zipfile.ZipInfo(name + ".npy")  # ZipInfo's fixed date makes equal runs give equal files.
    return archive.open(info, "w", force_zip64=True)


def _write_array(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    with _new_member(archive, name) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def _write_board(archive: zipfile.ZipFile, board: Cells, layers: int) -> NDArray[np.uint32]:
    shape, checksums = board.extent().shape, []
    with _new_member(archive, "cells") as member:
        npy.write_header(member, _packed_shape(shape, layers))
        for band in bands(shape, layers):
            data = np.zeros(_packed_shape(band.shape, layers), np.uint8)
            data.swapaxes(0, 1)[: board.layers] = board.read(band).to_packed()
            checksums.append(zlib.crc32(data.data))
            member.write(data.reshape(-1).data)
    return np.array(checksums, np.uint32)


def _packed_shape(shape: Shape, layers: int) -> tuple[int, int, int]:
    return shape[0], layers, -(-shape[1] // 8)


def is_checkpoint(archive: zipfile.ZipFile) -> bool:
    return "record.npy" in archive.namelist()


def metadata_in(path: str) -> dict[str, Any]:
    """The metadata of a checkpoint, whose cells are not read. Any other file has none."""
    try:
        with open(path, "rb") as file, archives.opened(file) as archive:
            metadata = from_json(str(_read_array(archive, "record", "U", 0))).get("metadata")
    except FastlifeError:
        return {}
    return metadata if isinstance(metadata, dict) else {}


def read(archive: zipfile.ZipFile, file: BinaryIO, contents: Contents, label: str) -> None:
    """Read a checkpoint into `contents`. A board stays in the archive's `file` until its cells are needed."""
    record = from_json(str(_read_array(archive, "record", "U", 0)))
    if record.get("format") != FORMAT:
        raise PatternError("the archive is not a fastlife checkpoint")
    if (version := as_count(record.get("version"), "its version", 1)) > versions.NEWEST:
        raise PatternError(
            f"this checkpoint is in format version {version}, from fastlife "
            f"{quote(record.get('fastlife'))}, but this one reads up to {versions.NEWEST}: upgrade fastlife"
        )
    contents.rule = Rule._from_record(record, version)
    contents.file_states = contents.rule.states
    contents.generation = read_generation(str(record.get("generation")))
    contents.metadata = record.get("metadata", {})
    contents.noise = noise.from_record(record) if version > 1 else None
    boundary, _ = parse_boundary(record.get("boundary"))
    if boundary.unbounded:
        rule, is_tree = contents.rule, version > 1 and "tree_sizes" in record
        contents.cells = _read_tree(archive, record, rule) if is_tree else _read_tiles(archive, rule)
        contents.positioned = True
        return
    shape = as_shape(record.get("shape"))
    band_rows = as_count(record.get("band_rows"), "band_rows", 1)
    checksums = _read_array(archive, "checksums", "u", 1)
    if len(checksums) != -(-shape[0] // band_rows) or boundary.shape not in (None, shape):
        raise ValueError("its record contradicts its arrays")
    source, start = _locate_cells(archive, file, _packed_shape(shape, contents.rule._transition.layers))
    contents.boundary = boundary
    contents.cells = SavedBoard(source, start, shape, contents.rule, band_rows, checksums, label)


def _read_array(archive: zipfile.ZipFile, name: str, kind: str, dimensions: int) -> NDArray[Any]:
    info = archives.info(archive, name + ".npy")
    with archive.open(info) as stream:  # Check the header before unpacking the member.
        npy.read_header(stream, info.file_size)
    member = archives.unpacked(archive, name + ".npy")
    shape, fortran_order, dtype = npy.read_header(member, len(member.getbuffer()))
    if dtype.kind != kind or len(shape) != dimensions:
        raise ValueError(f"{name} has the wrong type or shape")
    data = member.getbuffer()[member.tell() :]
    if kind == "U":  # NumPy does not check that the characters exist.
        return np.array(bytes(data).decode("utf-32-be" if dtype.str[0] == ">" else "utf-32-le"))
    return np.frombuffer(data, dtype).reshape(shape, order="F" if fortran_order else "C")


def _read_tiles(archive: zipfile.ZipFile, rule: Rule) -> Tiles:
    keys = np.require(_read_array(archive, "tile_keys", "i", 2), np.int64, ["C", "A"])
    bits = np.require(_read_array(archive, "tiles", "u", 3), np.uint32, ["C", "A"])
    if keys.shape[1] != 2 or bits.shape != (len(keys), rule._transition.layers, TILE):
        raise ValueError("its record contradicts its arrays")
    in_range = ((keys >= -LIMIT // TILE) & (keys < LIMIT // TILE)).all()
    down, across = np.diff(keys, axis=0).T
    if not (in_range and ((down > 0) | ((down == 0) & (across > 0))).all() and bits.any(axis=(1, 2)).all()):
        raise ValueError("its tiles are out of order, out of range or empty")
    return Tiles(keys, bits)


def _read_tree(archive: zipfile.ZipFile, record: Any, rule: Rule) -> Tree:
    leaves = _read_array(archive, "tree_leaves", "u", 3)
    branches = _read_array(archive, "tree_branches", "i", 2)
    stored = StoredTree(record.get("tree_corner"), record["tree_sizes"], leaves, branches)
    return stored.tree(rule._transition.layers)


def _locate_cells(archive: zipfile.ZipFile, file: BinaryIO, shape: tuple[int, ...]) -> tuple[BinaryIO, int]:
    """A seekable file that holds the packed cells, and their offset in it."""
    info = archives.info(archive, "cells.npy")
    if info.compress_type == zipfile.ZIP_STORED:
        size = file.seek(0, io.SEEK_END)
        file.seek(info.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        end = min(size, file.tell() + info.file_size)
    else:  # Someone has compressed the checkpoint since.
        file = archives.unpacked(archive, "cells.npy")
        end = len(file.getbuffer())
    if npy.read_header(file, end) != npy.Header(shape, False, np.dtype(np.uint8)):
        raise ValueError("its record contradicts its arrays")
    return file, file.tell()


class SavedBoard(Cells):
    """A board in an open checkpoint. It reads and checks only the bands that are asked for."""

    shape: Shape

    def __init__(
        self,
        file: BinaryIO,
        start: int,
        shape: Shape,
        rule: Rule,
        band_rows: int,
        checksums: NDArray[np.uint32],
        label: str,
    ) -> None:
        self.shape = shape
        self.layers = rule._transition.layers
        self._states = rule.states
        self._file, self._start, self._label = file, start, label
        self._band_rows, self._checksums = band_rows, checksums
        self._last_band: tuple[int, Bitmap] | None = None  # Consecutive reads often share one.
        self._lock = threading.Lock()
        weakref.finalize(self, file.close)

    def reads_from(self, file: BinaryIO) -> bool:
        """Whether this board reads from `file`. If it does, it closes `file` when it is no longer used."""
        return file is self._file

    def read(self, box: Box) -> Bitmap:
        window = Bitmap.empty(box.shape, self.layers)
        with self._lock, located(self._label):
            for index in range(box.top // self._band_rows, -(-box.bottom // self._band_rows)):
                if self._last_band is None or self._last_band[0] != index:
                    self._last_band = index, self._read_band(index)
                top = index * self._band_rows
                if part := box.intersection(Box(top, 0, top + self._band_rows, self.shape[1])):
                    window.write(part.top - box.top, 0, self._last_band[1].read(part.moved(-top, 0)))
        return window

    def _read_band(self, index: int) -> Bitmap:
        top = index * self._band_rows
        rows = min(self._band_rows, self.shape[0] - top)
        _, layers, row_bytes = _packed_shape(self.shape, self.layers)
        memory.require(2 * rows * layers * row_bytes, "a band of the checkpoint")
        self._file.seek(self._start + top * layers * row_bytes)
        data = self._file.read(rows * layers * row_bytes)
        if len(data) != rows * layers * row_bytes or zlib.crc32(data) != self._checksums[index]:
            raise PatternError(
                f"the checkpoint is damaged: rows {top} to {top + rows - 1} fail their checksum"
            )
        packed = np.frombuffer(data, np.uint8).reshape(rows, layers, row_bytes)
        band = Bitmap.from_packed(packed.swapaxes(0, 1), self.shape[1])
        if self._states < 1 << layers and highest_state(band.words) >= self._states:
            raise PatternError(f"the checkpoint has cells beyond the rule's {self._states} states")
        return band

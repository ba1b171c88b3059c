"""NumPy's .npy files, read and written in bands."""

from __future__ import annotations

import math
from tokenize import TokenError
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as numpy_format

from fastlife._base import memory
from fastlife._base.arguments import as_board
from fastlife._base.errors import BoardError, PatternError
from fastlife._cells import Bitmap, Snapshot, bands
from fastlife._formats.common.contents import Contents
from fastlife._formats.common.placement import extent

# Bytes of the file that are read at a time, so that a large array is never held unpacked.
_BAND_BYTES = 1 << 22


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read_header(file: IO[bytes], size: int) -> Header:
    """Read the header of an array file of `size` bytes, and check that the data has the declared length."""
    try:
        is_first_version = numpy_format.read_magic(file) == (1, 0)
        reader = (
            numpy_format.read_array_header_1_0 if is_first_version else numpy_format.read_array_header_2_0
        )
        header = Header(*reader(file))
    except (ValueError, TypeError, SyntaxError, LookupError, MemoryError, RecursionError, TokenError):
        raise PatternError("an array's header is damaged") from None
    if header.dtype.hasobject:
        raise PatternError("the array holds pickled objects, which are never loaded")
    if min(header.shape, default=0) < 0 or header.nbytes > size - file.tell():
        raise PatternError("the file was cut short: it has less data than its header declares")
    if header.nbytes < size - file.tell():
        raise PatternError("more data follows the array; a file holds one board")
    return header


def write_header(file: IO[bytes], shape: tuple[int, ...]) -> None:
    numpy_format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})


def read(file: IO[bytes], contents: Contents) -> None:
    size = file.seek(0, 2)
    file.seek(0)
    shape, fortran_order, dtype = read_header(file, size)
    if len(shape) != 2 or 0 in shape or dtype.kind not in "biuf":
        raise PatternError(
            f"a board is a 2-D array of numbers, not one of shape {shape} and type {dtype.str}"
        )
    layers = (contents.states - 1).bit_length()
    bitmap = Bitmap.empty((shape[0], shape[1]), layers)
    lines, length = shape[::-1] if fortran_order else shape
    step = max(1, _BAND_BYTES // (length * dtype.itemsize))
    memory.require(3 * length * dtype.itemsize, "a row of the array")
    for start in range(0, lines, step):
        part = np.frombuffer(file.read(step * length * dtype.itemsize), dtype).reshape(-1, length)
        try:
            as_board(part.view(np.uint8) if dtype.kind == "b" else part, contents.states)
        except BoardError as error:
            raise PatternError(str(error)) from None
        if fortran_order:
            bitmap.write(0, start, Bitmap.from_states(part.T, layers))
        else:
            bitmap.write(start, 0, Bitmap.from_states(part, layers))
    contents.cells = bitmap


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    box = extent(snapshot.cells)
    write_header(file, box.shape)
    for band in bands(box.shape, snapshot.cells.layers):
        file.write(snapshot.cells.read(band.moved(box.top, box.left)).to_states().data)

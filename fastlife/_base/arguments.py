"""Checks on the boards, counts and shapes that users pass in."""

from __future__ import annotations

import numbers
import operator
import reprlib
import secrets
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import BoardError

# Float boards are checked this many cells at a time, so that the check never copies a large board.
_CHUNK_CELLS = 1 << 16

# A drawn seed has at most 15 decimal digits, so it survives JSON readers and spreadsheets.
DRAWN_SEED_BITS = 48

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 60


class SupportsDLPack(Protocol):
    """A tensor of PyTorch, JAX or another framework."""

    def __dlpack_device__(self) -> Any: ...


def quote(value: object) -> str:
    """A user's value for an error message: short, on one line and without control characters."""
    try:
        text = _BRIEF.repr(value)
    except ValueError:  # Python refuses to print integers of thousands of digits.
        return "a huge number"
    return printable(text)


def printable(text: str) -> str:
    """`text` with its control characters written as escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def as_integer(value: Any) -> int | None:
    """`value` as an int, or None if it is a float, a bool or no number at all."""
    if isinstance(value, bool | np.bool_):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def as_count(value: Any, name: str, minimum: int = 0) -> int:
    """`value` as an int of at least `minimum`; errors call it `name`."""
    count = value if type(value) is int else _as_whole_number(value)
    if count is None:
        raise BoardError(f"{name} must be an integer, not {quote(value)}")
    if count < minimum:
        raise BoardError(f"{name} must be at least {minimum}, not {quote(count)}")
    return count


def _as_whole_number(value: Any) -> int | None:
    """`value` as an int, or None. A float such as 1e9 counts if it is exactly the number written."""
    if isinstance(value, float | np.floating):
        return int(value) if float(value).is_integer() and Decimal(str(value)) == int(value) else None
    return as_integer(value)


def as_probability(value: object, name: str) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and 0 <= cast(float, value) <= 1:
        return float(value)
    raise BoardError(f"{name} must be a number from 0 to 1, not {quote(value)}")


def as_seed(seed: object) -> int:
    """The validated seed, or a fresh one for None."""
    if seed is None:
        return secrets.randbits(DRAWN_SEED_BITS)
    value = as_count(seed, "seed")
    if value >> 64:
        raise BoardError("seed must be below 2^64")
    return value


def as_shape(value: Any) -> tuple[int, int]:
    """`value` as (rows, columns), each at least 1."""
    try:
        rows, columns = value
    except (TypeError, ValueError):
        raise BoardError(f"shape must be a pair (rows, columns), not {quote(value)}") from None
    return as_count(rows, "the number of rows", 1), as_count(columns, "the number of columns", 1)


def as_board(board: Any, states: int, *, may_be_image: bool = True) -> NDArray[Any]:
    """Check the cells of a board or a stack, and return them as an array. An array is not copied.

    With `may_be_image`, a stack whose last axis has length 1 is refused, as that axis could be a channel.
    """
    array = as_array(board)
    kind = array.dtype.kind
    if kind not in "biuf":
        found = f"{array.dtype} cells" if array.ndim else quote(board)
        raise BoardError(f"a board is an array of integers, booleans or whole floats, not {found}")
    if array.ndim < 2:
        raise BoardError(f"a board needs two dimensions, rows and columns, but its shape is {array.shape}")
    if 0 in array.shape[-2:]:
        raise BoardError(f"a board needs at least one row and one column, but its shape is {array.shape}")
    if states > 2 and not holds_states(array.dtype, states):
        raise BoardError(f"dtype {array.dtype} is too small for a rule with {states} states; use uint8")
    if may_be_image and array.ndim > 2 and array.shape[-1] == 1:
        raise BoardError(
            f"the last axis of shape {array.shape} may be a channel: pass board[..., 0], or pass boards "
            "that are one cell wide as a list of grids"
        )
    if array.size:
        _check_cells(array, states)
    return array


def holds_states(dtype: np.dtype[Any], states: int) -> bool:
    """Whether a boolean, integer or float dtype has room for every state."""
    return dtype.kind == "f" or states - 1 <= (1 if dtype.kind == "b" else int(np.iinfo(dtype).max))


def as_states(array: NDArray[Any], states: int) -> NDArray[np.uint8]:
    """A new C-contiguous uint8 copy of a board that `as_board` has passed."""
    if states > 2:
        return array.astype(np.uint8, order="C")
    if array.dtype == np.bool_:
        array = array.view(np.uint8)  # Pillow's booleans store True as 255.
    alive: NDArray[np.uint8] = np.not_equal(array, 0, order="C").view(np.uint8)
    return alive


def as_writable(tensor: Any) -> Any:
    """A framework's tensor as an array that shares its memory. Anything else is returned as it is.

    PyTorch is told that the tensor changes, so that autograd refuses a gradient from its old values.
    """
    array = tensor
    if not isinstance(tensor, np.ndarray) and hasattr(tensor, "__dlpack__"):
        try:
            is_pytorch = hasattr(tensor, "is_inference")
            # Up to version 2.8, PyTorch lacks DLPack 1.0, without which NumPy gives a read-only array.
            array = tensor.numpy() if is_pytorch else np.from_dlpack(tensor, copy=False)
            if is_pytorch and not tensor.is_inference():
                tensor[None][:0].zero_()  # An empty view shares the tensor's count of changes.
        except (ValueError, TypeError, RuntimeError, BufferError) as error:
            raise BoardError(
                f"{type(tensor).__name__} cannot be written in main memory: {error}"
                + (_dtype_advice(tensor) or "; pass a NumPy array instead, and copy the result")
            ) from error
    if isinstance(array, np.ndarray) and _has_overlap(array):
        raise BoardError("the cells overlap in memory, as those of a broadcast array do: write to a copy")
    return array


def _has_overlap(array: NDArray[Any]) -> bool:
    """Whether cells of `array` may share memory, as those of a broadcast array do."""
    if array.flags.c_contiguous:
        return False
    # No two cells overlap if each axis's stride is at least the span of all the axes with smaller strides.
    span = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < span:
            return True
        span += stride * (length - 1)
    return False


def as_array(board: Any) -> NDArray[Any]:
    """An array-like or a tensor as an array, with its cells unchecked."""
    if type(board) is np.ndarray:
        return board
    if isinstance(board, np.ndarray) and np.any(getattr(board, "mask", False)):
        raise BoardError("the board has masked cells; give them a value with board.filled(0)")
    try:
        if hasattr(board, "__dlpack__") and not hasattr(board, "__array__"):
            return np.from_dlpack(board)
        return np.asarray(board)
    except (ValueError, TypeError, RuntimeError, BufferError) as error:
        if isinstance(board, list | tuple) and isinstance(error, ValueError):
            raise BoardError("the board is ragged: its rows must all have the same length") from None
        raise BoardError(
            f"the board cannot be read as an array in main memory: {error}{_dtype_advice(board)}"
        ) from error


def _dtype_advice(tensor: Any) -> str:
    is_foreign = any(name in str(getattr(tensor, "dtype", "")) for name in ("bfloat", "float8"))
    return "; NumPy lacks its dtype, so convert it first, as with tensor.float()" if is_foreign else ""


def _check_cells(array: NDArray[Any], states: int) -> None:
    kind = array.dtype.kind
    if kind == "f" and all(_is_binary(chunk) for chunk in _chunks(array)):
        return
    if kind in "if":
        least = array.min()
        if least != least:
            raise BoardError("the board has NaN cells; a cell is 0 (dead) or a positive whole number")
        if least < 0:
            raise BoardError(f"the board has negative cells, such as {least}; for -1/+1 cells pass board > 0")
    if kind == "f":
        for cells in _chunks(array):
            wrong = (cells != np.floor(cells)) | np.isinf(cells)
            if wrong.any():
                raise BoardError(
                    f"the board has fractional or infinite cells, such as {cells[wrong][0]}; "
                    "threshold it first, as in board > 0.5"
                )
    if states > 2 and (most := int(array.max())) >= states:
        raise BoardError(f"the board has a cell in state {most}, but the rule's states are 0 to {states - 1}")


def _chunks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return map(np.asarray, np.nditer(array, ["external_loop", "buffered"], buffersize=_CHUNK_CELLS))


def _is_binary(cells: NDArray[Any]) -> bool:
    """Whether every cell is 0 or 1, as on most boards. That is far quicker to check than being whole."""
    return bool(np.count_nonzero(cells == 0) + np.count_nonzero(cells == 1) == cells.size)

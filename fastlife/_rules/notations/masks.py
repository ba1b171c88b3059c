"""The hexadecimal neighbourhoods of HROT strings, both in reading order.

N@ has one bit a cell and leaves out the centre. NW has one or two digits a cell, whose top bit is a sign.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._rules.notations.cursor import Cursor


def read_mask(cursor: Cursor, radius: int) -> NDArray[np.int32]:
    side = 2 * radius + 1
    neighbors = side * side - 1  # always a multiple of 8
    digits = _read_digits(cursor, f"N@ of radius {radius}", neighbors // 4)
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(digits), np.uint8))
    return np.insert(bits, neighbors // 2, 0).astype(np.int32).reshape(side, side)


def read_weights(cursor: Cursor, radius: int) -> NDArray[np.int32]:
    side = 2 * radius + 1
    digits = _read_digits(cursor, f"NW of radius {radius}", side * side, 2 * side * side)
    sign = 0x80
    if len(digits) == side * side:
        digits, sign = "0" + "0".join(digits), 0x8
    values = np.frombuffer(bytes.fromhex(digits), np.uint8).astype(np.int32)
    return np.where(values & sign, sign - values, values).reshape(side, side)


def _read_digits(cursor: Cursor, what: str, *lengths: int) -> str:
    start = cursor.position
    digits = cursor.take("[0-9a-f]*")
    if len(digits) not in lengths:
        wanted = " or ".join(map(str, lengths))
        raise cursor.error(f"{what} takes {wanted} hexadecimal digits, but has {len(digits)}", start)
    return digits


def write_mask(weights: NDArray[np.int32]) -> str:
    return np.packbits(np.delete(weights, weights.size // 2)).tobytes().hex()


def write_weights(weights: NDArray[np.int32]) -> str:
    sign = 0x8 if abs(weights).max() < 0x8 else 0x80
    digits = np.where(weights < 0, sign - weights, weights).astype(np.uint8).tobytes().hex()
    return digits[1::2] if sign == 0x8 else digits

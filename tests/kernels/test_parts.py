"""Partial loads and stores, both ways. Without AVX-512, LLVM does the masked way a byte at a time."""

from unittest import mock

import numba
import numpy as np
import pytest

from fastlife._kernels import parts
from fastlife._kernels.vectors import LANES, store

GUARD = 0xEE


@pytest.mark.parametrize("vector_bytes", [32, 64])
def test_every_count_moves_just_its_bytes(vector_bytes):
    @numba.njit
    def move(source, count, whole, target):
        vector = parts.load_part(source, count)
        store(whole, 0, vector)
        parts.store_part(target, vector, count)

    source = np.arange(1, LANES + 1, dtype=np.uint8)
    for count in range(LANES):
        whole, target = np.full(LANES, GUARD, np.uint8), np.full(LANES + 1, GUARD, np.uint8)
        with mock.patch.object(parts, "vector_bytes", return_value=vector_bytes):
            move(source.ctypes.data, count, whole.ctypes.data, target.ctypes.data + 1)
        assert whole.tolist() == [*source[:count], *[0] * (LANES - count)]
        assert target.tolist() == [GUARD, *source[:count], *[GUARD] * (LANES - count)]

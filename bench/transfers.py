"""Contenders that only move cells, and the plain reads and copies of memory to hold them against."""

from __future__ import annotations

import numpy as np

import fastlife as fl
from bench.contenders import Trial, Workload, count_array, count_grid, named


@named("fastlife.Grid(board)")
def packing(workload: Workload) -> Trial:
    board = workload.board()
    return Trial(lambda: fl.Grid(board), count_grid)


@named("grid.to_numpy()")
def unpacking(workload: Workload) -> Trial:
    return Trial(workload.grid().to_numpy, count_array)


@named("fastlife.Grid.random")
def random_grid(workload: Workload) -> Trial:
    shape = workload.board().shape
    return Trial(lambda: fl.Grid.random(shape, seed=1), count_grid)


@named("grid.population")
def counting(workload: Workload) -> Trial:
    grid = workload.grid()
    return Trial(lambda: grid.population, int)


@named("a read of the bytes")
def read_bytes(workload: Workload) -> Trial:
    board = workload.board()
    return Trial(board.max, lambda _: count_array(board))


@named("a copy of the bytes")
def copy_bytes(workload: Workload) -> Trial:
    return Trial(workload.board().copy, count_array)


@named("a read of the bits")
def read_bits(workload: Workload) -> Trial:
    bits = np.packbits(workload.board())
    return Trial(bits.max, lambda _: count_array(np.unpackbits(bits)))


@named("a copy of the bits")
def copy_bits(workload: Workload) -> Trial:
    return Trial(np.packbits(workload.board()).copy, lambda bits: count_array(np.unpackbits(bits)))

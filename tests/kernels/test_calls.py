"""Calls by address, on one thread and on several."""

import concurrent.futures

import numba
import numpy as np
import pytest
from numba.core import event

from fastlife._jit import callee, inline, lean_kernel
from fastlife._kernels import native
from fastlife._kernels.calls import call, coordinator, kernel_address, parallel, share
from fastlife._kernels.pointers import fence


@parallel
def add_rows(worker, workers, rows, amounts):
    for row in range(worker, len(rows), workers):
        if amounts[0] < 0:
            raise ValueError("negative")
        rows[row] += amounts[0] * row + amounts[1]


@inline
def copy_neighbour(worker, workers, old, new):
    new[worker] = old[(worker + 1) % workers]


@coordinator
def rotate(team, workers, cells, rounds):
    for done in range(rounds):
        share(team, workers, copy_neighbour, (cells[done & 1], cells[~done & 1]))
    return rounds & 1


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_every_worker_runs_once(workers):
    rows = np.zeros(11, np.int64)
    add_rows(workers, rows, (3, 1))
    assert rows.tolist() == [3 * row + 1 for row in range(11)]


def test_threads_need_no_second_compilation():
    cells, rows = np.zeros((2, 2), np.int64), np.zeros(4, np.int32)
    rotate(2, cells, 1)
    add_rows(1, rows, (3, 1))
    with event.install_recorder("numba:compile") as compiles:
        add_rows(2, rows, (3, 1))
    assert not compiles.buffer


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_in_a_worker_is_not_lost(workers):
    with pytest.raises(RuntimeError, match="a worker raised"):
        add_rows(workers, np.zeros(4, np.int64), (-1, 0))


def test_each_round_waits_for_the_last_while_other_callers_want_the_threads():
    def rotated(rounds):
        cells = np.tile(np.arange(3), (2, 1))
        return cells[rotate(3, cells, rounds)].tolist()

    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        results = list(threads.map(rotated, range(40, 52)))
    assert results == [np.roll(np.arange(3), -rounds).tolist() for rounds in range(40, 52)]


def test_a_callee_takes_integers_tuples_and_arrays():
    @callee
    def weigh(scale, pair, numbers):
        return scale * (pair[0] * numbers[0] + pair[1] * numbers[1])

    @lean_kernel
    def caller(address, numbers):
        return call(address, np.uint8(2), (numbers[2], numbers[3]), numbers)

    numbers = np.array([1, 10, 3, -4])
    assert caller(kernel_address(weigh, 0, (0, 0), numbers), numbers) == 2 * (3 - 40)


@pytest.mark.skipif(not native.host().triple.startswith("x86"), reason="only x86 has this instruction")
def test_the_fence_orders_streamed_stores():
    fenced = numba.njit(lambda: fence())
    fenced()
    assert "sfence" in fenced.inspect_asm(())

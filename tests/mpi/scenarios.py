"""Checks that run on every rank of one job, since starting a job takes longer than they do.

As a script, this prints the name of each one that passes. The first failure ends the job.
"""

import contextlib
import itertools
import os
import random
import signal
from unittest import mock

import numpy as np
import pytest

import fastlife as fl
from fastlife._cells import Bitmap, Soup
from fastlife._formats.arrays.checkpoint import SavedBoard
from fastlife._run.deadline import Deadline
from fastlife.mpi import DistributedGrid
from fastlife.mpi._team import team_of
from fastlife.reference._arrays import step_board
from tests import fakes

RANKS = 4
EDGES = ("dead", "wrap", "reflect", "mirror")
LOPSIDED = fl.Rule(birth=[2, 3], survival=[1, 2], neighborhood=np.triu(np.ones((5, 5), int), 1))
RULES = [
    "B0123478/S34678",
    "B2/S34H",
    "B2-a/S12",
    "B2/S345/C5",
    "Bosco",
    "R2,C3,S3-8,B4-6,NN",
    LOPSIDED,
    "WireWorld",
]


def teams(world):
    """This rank's part of each way to split the world: 4, then 3 and 1, then 2 and 2."""
    for cut in (0, 1, 2):
        comm = world.Split(world.rank < cut)
        yield comm
        comm.Free()


def saved(grid, comm, extension="npz"):
    """The grid as it loads from its file, on rank 0 only, which is enough to judge it."""
    grid.save(path := f"{os.getpid()}.{extension}")
    return None if comm.rank else fl.load(path, threads=1)


def alone(shape, **options):
    return fl.Grid.random(shape, threads=1, **options)


def check_against_reference(comm, shape, rule, boundary, steps, backend="auto"):
    options = {"rule": rule, "boundary": boundary}
    grid = DistributedGrid.random(shape, seed=7, backend=backend, comm=comm, **options)
    for generations in steps:
        grid.step(generations)
    found = grid.generation, grid.population, grid.bbox, saved(grid, comm)
    if comm.rank == 0:
        cells = fl.soup(shape, seed=7)
        for _ in range(sum(steps)):
            cells = step_board(cells, grid.rule._transition, grid._run.boundary)
        expected = fl.Grid(cells, **options)
        assert found == (sum(steps), expected.population, expected.bbox, expected), (
            comm.size,
            shape,
            options,
        )


def every_edge_on_uneven_thin_and_missing_slabs(world):
    for comm in teams(world):
        for rows, height in itertools.product(EDGES, (1, 2, 3, 9, 43)):
            check_against_reference(comm, (height, 13), None, (rows, EDGES[height % 4]), (3, 0, 15))


def every_rule_family(world):
    pick = random.Random(1)
    for rule, rows in itertools.product(RULES, EDGES):
        shape = pick.choice((3, 14, 41)), pick.choice((7, 20))
        check_against_reference(world, shape, rule, (rows, pick.choice(EDGES)), (2, 7))


def the_uint8_engine(world):
    for rows in EDGES:
        check_against_reference(world, (37, 20), None, rows, (20,), backend="uint8")


def deep_halos_and_the_largest_radius(world):
    stripes = "R500,C2,S0-500000,B0-500000,NM"
    jobs = [
        ((2101, 200), "Life", 200),
        ((5000, 3), "Life", 140),
        ((1300, 9), stripes, 2),
        ((61, 9), stripes, 2),
    ]
    for (shape, rule, generations), boundary in itertools.product(jobs, ("wrap", "mirror")):
        options = {"seed": 2, "rule": rule, "boundary": boundary}
        end = saved(DistributedGrid.random(shape, **options).step(generations), world)
        assert world.rank or end == alone(shape, **options).step(generations)


def a_checkpoint_resumes_under_any_rank_count(world):
    first = DistributedGrid.random((50, 70), rule="B2/S345/C5", boundary="wrap").step(11)
    first.save("c.npz")
    seed = first.metadata["seed"]
    assert world.allgather(seed) == [seed] * RANKS
    expected = alone((50, 70), seed=seed, rule="B2/S345/C5", boundary="wrap").step(31)
    for comm in teams(world):
        grid = DistributedGrid.load("c.npz", comm=comm).step(20)
        assert (grid.generation, grid.metadata) == (31, expected.metadata)
        assert saved(grid, comm, "rle") == (None if comm.rank else expected)


def a_glider_crosses_every_slab(world):
    team_of(world).once(lambda: fl.pattern("glider").save("glider.rle"))
    grid = DistributedGrid.load("glider.rle", shape=(40, 40), boundary="wrap")
    before = grid.bbox
    assert (grid.step(160).bbox, grid.population) == (before, 5)


def no_rank_touches_the_whole_board(world):
    rows, boxes = 4096, []

    def spy(kind):
        read = kind.read
        return mock.patch.object(kind, "read", lambda self, box: boxes.append(box) or read(self, box))

    with spy(Soup), spy(SavedBoard):
        DistributedGrid.random((rows, 16384), seed=1).save("large.npz")
        grid = DistributedGrid.load("large.npz")
    assert sum(box.height for box in boxes) == 2 * rows // RANKS
    assert grid._run.engine.local.shape[0] <= rows // RANKS + 128
    assert grid.population == alone((rows, 16384), seed=1).population


def ranks_do_not_oversubscribe_their_host(world):
    workers = DistributedGrid.random((40, 40))._run.engine.local.options.workers
    assert sum(world.allgather(workers)) <= max(RANKS, os.cpu_count())


def refusals_are_raised_on_every_rank(world):
    grid = DistributedGrid.random((9, 9), seed=1)
    memory = 10 if world.rank == 2 else None
    for call, kind, cause in [
        (lambda: DistributedGrid([[1]]), fl.BoardError, "random"),
        (lambda: DistributedGrid.random((9, 9), boundary="expand"), fl.BoardError, "plane"),
        (lambda: DistributedGrid.random((9, 9), boundary="K9*,9"), fl.BoardError, r"surface K9\*,9"),
        (lambda: DistributedGrid.random((9, 9), rule="Bosco", backend="packed"), fl.RuleError, "radius"),
        (lambda: DistributedGrid.random((9, 9), comm="world"), fl.BoardError, "communicator"),
        (lambda: DistributedGrid.random((9, 9), seed=world.rank), fl.BoardError, "differ in the seed"),
        (lambda: DistributedGrid.random((9, 9 + world.rank)), fl.BoardError, "differ in the board"),
        (lambda: DistributedGrid.random((9, 9), max_memory=memory), fl.LimitError, "on rank 2"),
        (lambda: DistributedGrid.random((10**8, 10**8)), fl.LimitError, "4 ranks on this host"),
        (lambda: DistributedGrid.load("absent.npz"), FileNotFoundError, "absent"),
        (lambda: grid.step(world.rank), fl.BoardError, "differ in generations"),
        (lambda: grid.step(-1), fl.BoardError, "at least 0"),
        (lambda: grid.save("absent/a.npz"), FileNotFoundError, "absent"),
    ]:
        with pytest.raises(kind, match=cause):
            call()
    assert grid.step(3).population == alone((9, 9), seed=1).step(3).population


def on_rank(world, rank, context):
    return context if world.rank == rank else contextlib.nullcontext()


def a_failure_while_saving_keeps_the_old_file(world):
    grid = DistributedGrid.random((40, 40), seed=1)
    grid.save("old.npz")
    grid.step()
    with (
        on_rank(world, 3, mock.patch.object(Bitmap, "read", side_effect=MemoryError)),
        pytest.raises(MemoryError),
    ):
        grid.save("old.npz")
    assert fl.load("old.npz").generation == 0


def verify_finds_one_ranks_wrong_kernel(world):
    grid = DistributedGrid.random((80, 20), 0, seed=1).step(4, verify=True)
    assert grid.verified >= 80 * 20 * 4
    with on_rank(world, 2, fakes.wrong_cell(8, 3)):  # the first row after the ghosts
        grid = DistributedGrid.random((80, 20), 0, seed=1)
        with pytest.raises(fl.VerificationError) as caught:
            grid.step(5, verify=True)
    assert (caught.value.generation, caught.value.cell) == (5, (40, 3))
    with pytest.raises(fl.FastlifeError, match="load a checkpoint"):
        grid.save("torn.npz")


def ctrl_c_on_one_rank_stops_all_at_a_whole_generation(world):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with on_rank(world, 1, fakes.after_each_pass(lambda _: signal.raise_signal(signal.SIGINT))):
        grid = DistributedGrid.random((40, 40), seed=1)
        with pytest.raises(KeyboardInterrupt):
            grid.step(10**15)
    assert grid.generation > 0
    assert grid.population == alone((40, 40), seed=1).step(grid.generation).population


def a_timeout_on_one_rank_stops_all_at_a_whole_generation(world):
    grid = DistributedGrid.random((40, 40), seed=1)
    with (
        on_rank(world, 1, mock.patch.object(Deadline, "has_passed", side_effect=[False, False, True])),
        pytest.raises(TimeoutError),
    ):
        grid.step(10**15, timeout=1e6)
    assert grid.generation > 0
    assert grid.step(1).population == alone((40, 40), seed=1).step(grid.generation).population


SCENARIOS = [
    every_edge_on_uneven_thin_and_missing_slabs,
    every_rule_family,
    the_uint8_engine,
    deep_halos_and_the_largest_radius,
    a_checkpoint_resumes_under_any_rank_count,
    a_glider_crosses_every_slab,
    no_rank_touches_the_whole_board,
    ranks_do_not_oversubscribe_their_host,
    refusals_are_raised_on_every_rank,
    a_failure_while_saving_keeps_the_old_file,
    verify_finds_one_ranks_wrong_kernel,
    ctrl_c_on_one_rank_stops_all_at_a_whole_generation,
    a_timeout_on_one_rank_stops_all_at_a_whole_generation,
]

if __name__ == "__main__":
    from mpi4py.MPI import COMM_WORLD

    for scenario in SCENARIOS:
        scenario(COMM_WORLD)
        team_of(COMM_WORLD).each(lambda: None)
        if COMM_WORLD.rank == 0:
            print(scenario.__name__, flush=True)

"""Two ranks of one thread beside one process: pytest bench/test_mpi.py -s."""

import json
import re
import subprocess
import sys
import time

import pytest

from fastlife.mpi._layout import Layout
from tests.mpi.launch import finish, needs_mpi, start

SIDE, GENERATIONS, ROUNDS = 32768, 256, 3
TARGET = 0.85
COMMAND = (
    f"-m fastlife run soup --size {SIDE}x{SIDE} --seed 1 --boundary wrap -g {GENERATIONS} --json".split()
)


def two_threads():
    return json.loads(subprocess.check_output([sys.executable, *COMMAND, "--threads", "2"]))


def two_ranks():
    status, out, errors = finish(start(2, ".", *COMMAND, "--threads", "1", "--mpi"))
    assert status == 0, errors
    return json.loads(out)


@needs_mpi
def test_two_ranks_keep_up_with_two_threads(benchmark):
    # The table shows whole commands. The target is for stepping, which each command times for itself,
    # and the two take turns. Other load on the machine only adds time, so the best of each is compared.
    threads, ranks = [], []
    benchmark.pedantic(
        lambda: ranks.append(two_ranks()), setup=lambda: threads.append(two_threads()), rounds=ROUNDS
    )
    assert len({record["population"] for record in threads + ranks}) == 1
    alone, shared = (min(record["seconds"] for record in runs) for runs in (threads, ranks))
    layout = Layout(SIDE, 2, radius=1, wraps=True)
    benchmark.extra_info.update(
        share_of_threads=alone / shared,
        threads_updates_per_second=SIDE * SIDE * GENERATIONS / alone,
        ranks_updates_per_second=SIDE * SIDE * GENERATIONS / shared,
        bytes_sent_per_exchange=2 * layout.halo * SIDE // 8,
        seconds_between_exchanges=shared * layout.generations / GENERATIONS,
    )
    print(benchmark.extra_info)
    assert alone / shared >= TARGET


SHARED = {
    "sweep": "sweep --size 64 --update 0.9 --count 12000 -g 1000",
    "search": "census --soups 150000 --root bench",
}
SHARED_TARGET = 1.8


@needs_mpi
@pytest.mark.parametrize("name", SHARED)
def test_two_ranks_share_a_study(name, benchmark):
    """Whole commands are timed, less the time that the same command takes for one soup."""

    def timed(ranks, command):
        began = time.perf_counter()
        status, out, errors = finish(
            start(ranks, ".", "-m", "fastlife", *command.split(), "--threads", "1", "--mpi")
        )
        assert status == 0, errors
        return time.perf_counter() - began, out

    smallest = re.sub(r"(--count|--soups) \d+", r"\1 1", SHARED[name])
    one_start, two_start = (min(timed(ranks, smallest)[0] for _ in range(2)) for ranks in (1, 2))
    alone, expected = timed(1, SHARED[name])
    shared, out = benchmark.pedantic(timed, (2, SHARED[name]))
    assert out == expected
    speed_up = (alone - one_start) / (shared - two_start)
    benchmark.extra_info.update(speed_up=speed_up, with_start_up=alone / shared, one_rank_seconds=alone)
    print(benchmark.extra_info)
    assert speed_up >= SHARED_TARGET

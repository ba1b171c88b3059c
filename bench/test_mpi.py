"""Two ranks of one thread beside one process of two threads: pytest bench/test_mpi.py -s."""

import json
import subprocess
import sys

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

"""Whole processes with an empty cache, beside a script that compiles the plain packed Numba kernel."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bench.rounds import in_turns, seconds_of

BOARD = "import numpy as np; board = np.random.default_rng(1).integers(0, 2, (1024, 1024), dtype=np.uint8)"
PLAIN = """
from bench.baselines import pack, packed_population, packed_step
old, new = pack(board), pack(board)
for _ in range(1000):
    packed_step(old, new)
    old, new = new, old
print(packed_population(old))
"""


def process(code, cache):
    settings = os.environ | {"FASTLIFE_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", f"{BOARD}\n{code}"]
    return int(subprocess.check_output(command, env=settings, cwd=Path(__file__).parent.parent))


@pytest.mark.parametrize(
    ("call", "population", "target"),
    [
        pytest.param("fl.step(board, 1000, boundary='wrap').sum()", 45_380, 0.5, id="torus"),
        pytest.param("fl.pattern('acorn').step(5206).population", 633, 0.6, id="acorn"),
        pytest.param("fl.step([[0, 0, 0], [1, 1, 1], [0, 0, 0]]).sum()", 3, 1.0, id="blinker"),
    ],
)
def test_a_first_call(benchmark, tmp_path, call, population, target):
    code = f"import fastlife as fl; print({call})"
    result, ratio = in_turns(
        benchmark, lambda: process(code, tempfile.mkdtemp(dir=tmp_path)), lambda: process(PLAIN, tmp_path), 3
    )
    assert result == population
    cached = min(seconds_of(lambda: process(code, tmp_path / "kept")) for _ in range(4))
    benchmark.extra_info.update(rival="Numba, packed", ratio=ratio, target=target, cached_seconds=cached)

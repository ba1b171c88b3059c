"""The tools beside the suite, on boards so small that their figures mean nothing."""

import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastlife as fl
from bench import baselines, collection, compare, gate_limit
from bench.contenders import GOLLY_PATTERNS, Workload, numba_bytes, numba_packed, numpy_rolls, scipy_filter
from fastlife._kernels.native import host


@pytest.mark.parametrize("baseline", [numpy_rolls, scipy_filter, numba_bytes, numba_packed])
def test_a_baseline_matches_the_reference_cell_for_cell(baseline):
    workload = Workload((7, 192), 5)
    expected = fl.reference.step(workload.board(), 5, boundary="wrap")
    cells = baseline(workload).trial().work()
    np.testing.assert_array_equal(cells, baselines.pack(expected) if baseline is numba_packed else expected)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 assembly")
@pytest.mark.parametrize(
    ("cpu", "gate"), [("icelake-server", r"vpternlog.*%zmm\d+"), ("haswell", r"vp?xor.*%ymm\d+")]
)
def test_the_gate_loop_is_independent_logic_in_registers(cpu, gate):
    target = host()._replace(cpu=cpu, features="")
    loop = re.search(
        r"^(\S+):\n((?:\t.*\n)*?)\tj\w+\t\1$", target.assembly(gate_limit.emit_loop(target)), re.M
    )
    lines = [line.strip() for line in loop[2].splitlines()]
    gates = [line for line in lines if re.fullmatch(gate, line)]
    assert "(" not in loop[2]  # no memory operand
    assert len({line.split()[-1] for line in gates}) == len(gates) == gate_limit.CHAINS
    assert len(lines) == len(gates) + 1  # the counter


def test_compare_prints_a_table_and_draws_the_chart(tmp_path, capsys):
    compare.main(["--sides", "64", "128", "--rounds", "1", "--chart", str(tmp_path / "chart.png")])
    table = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    assert {len(cells) for cells in table} == {4}
    names = {cells[0].removeprefix("| ") for cells in table}
    assert names >= {"Gate limit", "fastlife", "NumPy", "SciPy", "Numba, bytes", "Numba, packed"}
    with Image.open(tmp_path / "chart.png") as picture:
        assert picture.size == (800, 320)


def test_compare_stops_when_populations_differ(monkeypatch):
    monkeypatch.setattr(baselines, "numpy_step", np.zeros_like)
    with pytest.raises(SystemExit, match="NumPy has 0 cells"):
        compare.main(["--sides", "64", "--rounds", "1"])


@pytest.mark.skipif(not GOLLY_PATTERNS.exists(), reason="needs Golly's patterns")
def test_the_collection_has_a_line_for_each_pattern_and_a_summary(capsys):
    collection.main(["Methuselahs/rabbits.lif", "Loops/Byl-Loop.rle"])
    *jobs, summary = capsys.readouterr().out.splitlines()
    assert [job.split("\t")[1] for job in jobs] == ["HashLife", "RuleLoader"]
    assert summary.endswith("of 2 jobs lost")


def test_memory_reports_the_peak_and_the_allowance():
    command = [sys.executable, "-m", "bench.memory", "--side", "4000"]
    out = subprocess.check_output(command, text=True, cwd=Path(__file__).parent.parent)
    assert re.search(r"^peak +[1-9][0-9]+ MB", out, re.M)
    assert re.search(r"^allowed +504 MB", out, re.M)

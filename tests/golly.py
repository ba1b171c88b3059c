"""Golly's command-line program as an oracle. Mark every test that uses it with `needs_bgolly`.

Cells are {(row, column): state} in Golly's own coordinates. Under a B0 rule they are what Golly
stores: the difference from the background.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from fastlife._rules import Rule

# In CI a missing oracle must fail the tests, so that they cannot silently stop running.
needs_bgolly = pytest.mark.skipif(
    shutil.which("bgolly") is None and not os.environ.get("CI"), reason="bgolly is not installed"
)


def algorithm_for(rule):
    """The name of the Golly algorithm that runs a rule as it is spelled."""
    if re.match(r"R[0-9]|[0-9]+,", str(rule)):
        return "Larger than Life"
    return "Generations" if Rule(rule).states > 2 else "QuickLife"


def run_table(cells, name, text, generations):
    """Step cells under the rule file `text`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{name}.rule").write_text(text, encoding="utf-8")
        path = Path(folder, "in.rle")
        path.write_text(_rle(cells, name, 0), encoding="utf-8")
        return run_file(path, generations, "RuleLoader")


def run_file(path, generations=0, algorithm="QuickLife"):
    """The cells of a pattern file after some more generations."""
    steps = "step 1\n" * generations
    box = re.search(r"Bounding box (.*)", _execute(path, algorithm, steps + "edges\n"))[1]
    left, top, right, bottom = (int(number.replace(",", "")) for number in re.findall(r"-?[0-9,]+", box))
    if left > right:
        return {}
    output = _execute(path, algorithm, f"{steps}copy {left} {top} {right} {bottom}\nshowcut\n")
    places = sorted(
        (top + int(y), left + int(x)) for x, y in re.findall(r"(?:^|> )(\d+) (\d+)$", output, re.M)
    )
    if algorithm == "QuickLife":
        return dict.fromkeys(places, 1)
    questions = "".join(f"get {column} {row}\n" for row, column in places)
    states = re.findall(r"-> (\d+)", _execute(path, algorithm, steps + questions))
    return dict(zip(places, map(int, states), strict=True))


def run_cells(cells, rule, generations, *, generation=0):
    """Step cells that are at `generation`, under a rule that may have a grid suffix."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.rle")
        path.write_text(_rle(cells, rule, generation), encoding="utf-8")
        return run_file(path, generations, algorithm_for(rule))


def run_board(board, rule, generations):
    """Step an array that fills the bounded grid named by the rule's suffix."""
    top, left = (-(side // 2) for side in board.shape)
    result = np.zeros_like(board)
    for (row, column), state in run_cells(cells_of(board, top, left), rule, generations).items():
        assert row >= top
        assert column >= left
        result[row - top, column - left] = state
    return result


def cells_of(board, top=0, left=0):
    return {
        (top + row, left + column): int(board[row, column]) for row, column in np.argwhere(board).tolist()
    }


def _execute(path, algorithm, commands):
    command = ["bgolly", "-a", algorithm, "-s", f"{Path(path).parent}/", "--exec", "-", str(path)]
    done = subprocess.run(command, input=commands, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _rle(cells, rule, generation):
    top, left = (min((cell[axis] for cell in cells), default=0) for axis in (0, 1))
    lines = [f"#CXRLE Pos={left},{top} Gen={generation}", f"x = 0, y = 0, rule = {rule}"]
    y, x = top, left
    for (row, column), state in sorted(cells.items()):
        if row > y:
            lines.append(f"{row - y}$")
            y, x = row, left
        high, low = divmod(state - 1, 24)
        gap = f"{column - x}." if column > x else ""
        lines.append(gap + (chr(ord("o") + high) if high else "") + chr(ord("A") + low))
        x = column + 1
    return "\n".join(lines) + "\n!\n"

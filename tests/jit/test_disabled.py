"""Under NUMBA_DISABLE_JIT, which people set to debug their own code or measure its coverage."""

from tests.processes import finish, start

USES = """
import io, warnings, contextlib
import numpy as np
import fastlife as fl
from fastlife._cli import main

warnings.simplefilter("error")
board = fl.soup((12, 70), 0.4, seed=1)
stack = np.stack([board, board[::-1]])
in_place, flags, target = stack.copy(), board.astype(bool), np.empty_like(board)
fl.step_inplace(in_place, 2, boundary="wrap")
fl.step_inplace(flags)
fl.kernel("highlife", "mirror")(board, target)
results = [
    board, in_place, flags, target, fl.step(board), fl.step(stack, 3, verify=True),
    fl.step(board, 2, rule=["B3/S23", "B2/S"]), fl.populations(stack, 4), fl.settle(stack, 50).period,
    fl.loads(fl.pattern("acorn").step(20).to_rle()).coordinates(),
    fl.Grid.random((9, 9), seed=2, rule="345/2/4", boundary="K9*,9").step(3),
]
print(*(np.asarray(result).astype(int).tobytes().hex() for result in results))
with contextlib.redirect_stdout(io.StringIO()):
    assert main("run soup --size 16x16 --seed 1 -g 3".split()) == 0
"""


def test_the_reference_stands_in_and_gives_the_same_cells(capsys):
    process = start(USES, NUMBA_DISABLE_JIT=1)
    exec(USES.replace('warnings.simplefilter("error")', ""), {})
    assert finish(process) == capsys.readouterr().out.split()


def test_a_compiled_back_end_is_refused_by_name():
    code = """
        import pytest, fastlife as fl
        with pytest.raises(fl.BoardError, match="NUMBA_DISABLE_JIT"):
            fl.pattern("glider", backend="packed")
        print(fl.pattern("glider").backend)
    """
    assert finish(start(code, NUMBA_DISABLE_JIT=1)) == ["reference"]

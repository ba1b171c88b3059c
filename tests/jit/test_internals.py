"""Each use of a private part of Numba has its effect. A new release of Numba could silently end one."""

import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from numba.core import event

from fastlife._jit import inline, internals, kernel, lean_kernel, plain_loops
from fastlife._kernels import edges
from tests.processes import ROOT


def code(dispatcher):
    (text,) = dispatcher.inspect_llvm().values()
    return text


def test_no_other_module_imports_them():
    private = re.compile(
        r"numba\.(?!extending\b|core import event$)\w+(\.\w+)* import|\bnumba\.(np|core)\.", re.M
    )
    users = [
        path.name
        for path in (ROOT / "fastlife").rglob("*.py")
        if private.search(path.read_text(encoding="utf-8"))
    ]
    assert users == ["internals.py"]


def test_a_second_dispatcher_loads_from_our_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path))
    assert kernel(edges.fold.py_func)(7, 5, edges.WRAP) == 2
    with event.install_recorder("numba:compile") as compiles:
        assert kernel(edges.fold.py_func)(7, 5, edges.REFLECT) == 2
    assert not compiles.buffer
    assert len(list(tmp_path.iterdir())) == 1


def test_a_lean_kernel_has_no_runtime_for_memory():
    with pytest.raises(Exception, match="NRT required but not enabled"):
        lean_kernel(lambda count: len(np.empty(count)))(3)
    assert kernel(lambda count: len(np.empty(count)))(3) == 3


def test_a_helper_is_optimised_only_within_its_lean_caller(monkeypatch):
    helper = inline(lambda number: number * 3)
    caller = lean_kernel(lambda number: helper(number) + 1)
    rounds, run = [], llvm.newpassmanagers.ModulePassManager.run
    lean_kernel(lambda number: number)(1)  # Numba's own start-up compiles too
    monkeypatch.setattr(
        llvm.newpassmanagers.ModulePassManager, "run", lambda *given: (rounds.append(1), run(*given))
    )
    monkeypatch.setattr(llvm.FunctionPassManager, "run", lambda *given: rounds.append(1))
    assert caller(2) == 7
    assert len(rounds) == 1
    assert "define" not in code(helper)


def test_a_helper_can_print_and_raise(capsys):
    @inline
    def complain(number):
        print(number)
        raise ValueError(number)

    with pytest.raises(ValueError, match="5"):
        kernel(lambda number: complain(number))(5)
    assert capsys.readouterr().out == "5\n"


@pytest.mark.skipif(numba.config.OPT < 2 or not numba.config.LOOP_VECTORIZE, reason="nothing is vectorised")
@pytest.mark.parametrize("plain", [False, True])
def test_plain_loops_are_not_vectorised(plain):
    def double(numbers):
        for index in range(len(numbers)):
            numbers[index] *= 2

    compiled = lean_kernel(plain_loops(double) if plain else double)
    compiled(np.ones(3, np.int32))
    assert bool(re.search(r"<\d+ x i32>", code(compiled))) != plain


def test_the_lock_is_the_one_that_numba_compiles_under():
    held = []

    @numba.extending.intrinsic
    def look(_):
        held.append(internals.compiler_lock.is_locked())
        return numba.types.void(), lambda *_: None

    numba.njit(lambda: look())()
    assert held
    assert all(held)


def test_the_host_is_the_processor_that_numba_compiles_for():
    triple, name, _ = internals.host_processor()
    assert (triple, name) == (llvm.get_process_triple(), numba.config.CPU_NAME or llvm.get_host_cpu_name())

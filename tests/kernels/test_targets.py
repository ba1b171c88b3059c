"""The generated code on processors other than this one."""

import os
import platform
import re
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

from fastlife._engines.dense.strips.weaving import emit_weaver
from fastlife._engines.hashlife.base_case import emit_base_case
from fastlife._engines.plane.packed import emit_waking_loop
from fastlife._kernels.native import Target, host, vector_bytes
from fastlife._kernels.stencil import emit_stencil
from fastlife._kernels.woven import Woven
from fastlife._rules import LIFE

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
needs_llvm_16 = pytest.mark.skipif(llvm.llvm_version_info < (16,), reason="this LLVM lacks the processor")


@pytest.mark.parametrize(
    ("target", "width", "instruction"),
    [
        (Target(X86, "skylake-avx512", ""), 64, r"vpternlog.*zmm"),
        pytest.param(Target(X86, "znver4", ""), 64, r"vpternlog.*zmm", marks=needs_llvm_16),
        (Target(X86, "icelake-server", "-avx512f"), 32, r"v(pxor|xorps).*ymm"),
        (Target(X86, "haswell", ""), 32, r"v(pxor|xorps).*ymm"),
        (Target(X86, "x86-64", ""), 16, r"(pxor|xorps).*xmm"),
        (Target(ARM, "neoverse-n1", ""), 16, r"eor\s+v\d+\.16b"),
    ],
)
def test_generated_loops_use_the_widest_vectors(target, width, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target.machine()
    except RuntimeError:
        pytest.skip("this build of LLVM lacks the target")
    life = LIFE._transition
    assert vector_bytes(target) == width
    for module in (
        emit_stencil(target, life, "board"),
        emit_stencil(target, life, Woven(8, 72, ring=True)),
        emit_stencil(target, None, "stack"),
        emit_waking_loop(target, life, 1, True, False),
        emit_base_case(target, life),
    ):
        assert re.search(instruction, target.assembly(module))
    assert target.object_code(emit_weaver(target, 8, False))


# Routines for AVX-512, but with gates that any processor has. LLVM splits their vectors.
PRETEND_WIDE = """
from fastlife._kernels import vector_logic

def gate(self, table, inputs, plain=vector_logic.VectorLogic.gate):
    if len(inputs) < 3:
        return plain(self, table, inputs)
    if_set, if_clear = plain(self, table >> 4, inputs[1:]), plain(self, table & 15, inputs[1:])
    halves = plain(self, 0b1000, [inputs[0], if_set]), plain(self, 0b0010, [inputs[0], if_clear])
    return plain(self, 0b1110, halves)

vector_logic.vector_bytes, vector_logic.VectorLogic.gate = lambda target: 64, gate
"""

CHECK = """
import fastlife as fl

boards = (70, "mirror"), (1024, "wrap"), (2000, "reflect"), (4096, "wrap"), (9001, "dead"), (50, "expand")
for rule in ("B3/S23", "345/2/4"):
    for width, boundary in boards:
        board = fl.soup((40, width), seed=width)
        grid = fl.Grid(board, rule=rule, boundary=boundary)
        reference = fl.Grid(grid, backend="reference")
        assert all(grid.step(count) == reference.step(count) for count in (1, 9)), (rule, width)
    assert fl.Grid(grid, backend="hashlife").step(43) == grid.step(43), rule
print("agreed")
"""


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor")
@pytest.mark.parametrize(("cpu", "width"), [("haswell", 32), ("x86-64", 16)])
@pytest.mark.slow
def test_narrower_vectors_give_the_same_cells(cpu, width):
    """16 bytes and two-input gates is also what Arm gets."""
    if width > vector_bytes(host()):
        pytest.skip("this processor cannot run that code")
    settings = {**os.environ, "NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NUMBA_NUM_THREADS": "1"}
    check(f"from fastlife._kernels.native import *; assert vector_bytes(host()) == {width}", settings)


@pytest.mark.slow
def test_the_widest_vectors_give_the_same_cells_on_any_processor(tmp_path):
    check(PRETEND_WIDE, {**os.environ, "FASTLIFE_CACHE_DIR": str(tmp_path)})


def check(first, settings):
    done = subprocess.run([sys.executable, "-c", first + CHECK], env=settings, capture_output=True, text=True)
    assert done.stdout == "agreed\n", done.stderr

"""The most cell updates a second that the processor's vector logic allows.

A loop of independent logic instructions runs from registers alone, on all threads at once. A real
kernel must also load, shift and store its cells, so it can reach only a share of this.
"""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, prange
from numpy.typing import NDArray

from fastlife._jit import thread_count
from fastlife._kernels.calls import call
from fastlife._kernels.native import WORD, Routine, Target, host, new_function, vector_bytes
from fastlife._kernels.pointers import pointer
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._kernels.vectors import LINE_WORDS
from fastlife._rules.circuits.circuit import PARITY, XOR

# Enough to keep four pipes busy at a latency of three cycles, and few enough for 16 registers.
CHAINS = 12
# Bursts of about 10 ms. A longer one is rarely left alone, and a low limit would flatter fastlife.
ITERATIONS, BURSTS = 1 << 22, 16
# Gates of three inputs or of two for a generation of Life, when a row's sums serve three rows.
TERNARY_GATES, BINARY_GATES = 8, 19


class GateLimit:
    """The micro-benchmark, for the processor that Numba compiles for."""

    def __init__(self) -> None:
        target = host()
        self.cells_in_vector = 8 * vector_bytes(target)
        self.gates = TERNARY_GATES if self.cells_in_vector == 512 else BINARY_GATES
        # Not the package's disk cache, which would miss an edit to this file.
        self._routine = Routine(target, target.object_code(emit_loop(target)))
        # Random bits, since a processor that switches fewer of them may hold a higher clock.
        shape = thread_count(None), (CHAINS + 2) * LINE_WORDS
        self._vectors = np.random.default_rng(1).integers(0, 1 << 64, shape, dtype=np.uint64)
        _on_every_thread(self._routine.address, self._vectors, 1)

    def measure(self) -> float:
        """Cell updates a second."""
        return max(self._burst() for _ in range(BURSTS))

    def _burst(self) -> float:
        start = time.perf_counter()
        _on_every_thread(self._routine.address, self._vectors, ITERATIONS)
        instructions = len(self._vectors) * CHAINS * ITERATIONS / (time.perf_counter() - start)
        return instructions * self.cells_in_vector / self.gates


def emit_loop(target: Target) -> Any:
    """The module of `f(vectors, iterations)`. The chains are loaded and stored, so none can be dropped."""
    builder, (vectors, iterations) = new_function(target, WORD.as_pointer(), WORD)
    logic = VectorLogic(builder, target, 64)
    places = [builder.gep(vectors, [ir.Constant(WORD, index * LINE_WORDS)]) for index in range(CHAINS + 2)]
    starts = [logic.load(place) for place in places[:CHAINS]]
    fixed = [logic.load(place) for place in places[CHAINS : CHAINS + logic.fan_in - 1]]
    entry, loop, done = builder.block, builder.append_basic_block("loop"), builder.append_basic_block("done")
    builder.branch(loop)

    builder.position_at_end(loop)
    left, *chains = (builder.phi(value.type) for value in (iterations, *starts))
    results = [logic.gate(PARITY if logic.fan_in == 3 else XOR, [chain, *fixed]) for chain in chains]
    remaining = builder.sub(left, WORD(1))
    for phi, first, then in zip((left, *chains), (iterations, *starts), (remaining, *results), strict=True):
        phi.add_incoming(first, entry)
        phi.add_incoming(then, loop)
    builder.cbranch(builder.icmp_unsigned("!=", remaining, WORD(0)), loop, done)

    builder.position_at_end(done)
    for place, result in zip(places[:CHAINS], results, strict=True):
        logic.store(place, result)
    builder.ret(WORD(0))
    return builder.module


@njit(parallel=True)
def _on_every_thread(address: int, vectors: NDArray[np.uint64], iterations: int) -> None:
    for thread in prange(len(vectors)):
        call(address, pointer(vectors[thread]), iterations)

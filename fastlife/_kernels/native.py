"""Machine code made straight from LLVM IR, for the loops that depend on the rule.

A Numba function per rule would take seconds to compile. These take milliseconds, and the kernels,
which are compiled once for all rules, call them by address. The processor is the one that Numba
compiles for, so NUMBA_CPU_NAME and NUMBA_CPU_FEATURES are honoured.
"""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir

from fastlife._jit import interrupts, store
from fastlife._jit.internals import cgutils, compiler_lock, host_processor
from fastlife._jit.notice import notice

ENTRY = "entry"
BYTE, INT, WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Target(NamedTuple):
    """A processor, as LLVM names it."""

    triple: str
    cpu: str
    features: str

    def machine(self) -> Any:
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.cpu, self.features, opt=2, jit=True)

    def assembly(self, module: Any) -> str:
        return str(self.machine().emit_assembly(llvm.parse_assembly(str(module))))

    def object_code(self, module: Any) -> bytes:
        return bytes(self.machine().emit_object(llvm.parse_assembly(str(module))))


def host() -> Target:
    """The processor that Numba compiles for."""
    return Target(*host_processor())


@functools.cache
def vector_bytes(target: Target) -> int:
    """The width of the target's integer vectors. A CPU's name implies features, so LLVM is asked."""
    builder, (first, second) = new_function(target, *[ir.VectorType(WORD, 8).as_pointer()] * 2)
    builder.store(builder.add(builder.load(first), builder.load(second)), first)
    builder.ret(WORD(0))
    additions = "".join(line for line in target.assembly(builder.module).splitlines() if "vpaddq" in line)
    return 64 if "zmm" in additions else 32 if "ymm" in additions else 16


class Routine:
    """A loaded function. Its address is valid while this object lives."""

    def __init__(self, target: Target, object_code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(ENTRY)


@functools.lru_cache(maxsize=256)
def routine(emit: Callable[..., Any], *arguments: Hashable) -> Routine:
    """The function in the module `emit(target, *arguments)`, from the disk cache if it is there."""
    with interrupts.held(), compiler_lock:
        target = host()
        digest = hashlib.sha256(repr(arguments).encode()).hexdigest()
        key = f"{emit.__name__} {digest} {target}"
        object_code = store.read(emit.__module__, key)
        if object_code is None:
            with notice.compiling():
                object_code = target.object_code(emit(target, *arguments))
            store.write(emit.__module__, key, object_code)
        return Routine(target, object_code)


def new_function(target: Target, *parameters: Any) -> tuple[Any, tuple[Any, ...]]:
    """A builder inside a new module's entry function, which returns a word, and its arguments."""
    module = ir.Module()
    module.triple = target.triple
    function = ir.Function(module, ir.FunctionType(WORD, parameters), ENTRY)
    function.attributes.add("nounwind")
    return ir.IRBuilder(function.append_basic_block()), function.args


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    """Emit the lanes `order` of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(list(order)))


def emit_prefetch(builder: Any, place: Any) -> None:
    place = builder.bitcast(place, BYTE.as_pointer())
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, INT(0), INT(2), INT(1))

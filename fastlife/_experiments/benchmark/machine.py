"""The processor and the software that a benchmark ran on."""

from __future__ import annotations

import contextlib
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from fastlife._jit import thread_count
from fastlife._kernels.native import host, vector_bytes
from fastlife._version import __version__


def machine_record() -> dict[str, Any]:
    """Describe the machine for the results.

    The target and the vector width are what Numba compiles for, which may be less than the processor has.
    """
    target = host()
    return {
        "processor": _processor_name(),
        "target": target.cpu or "generic",
        "vector_bits": 8 * vector_bytes(target),
        "threads": thread_count(None),
        "system": f"{platform.system()} {platform.machine()}",
    }


def versions() -> dict[str, str]:
    return {
        "fastlife": __version__,
        "Python": platform.python_version(),
        "Numba": numba.__version__,
        "llvmlite": llvmlite.__version__,
        "NumPy": np.__version__,
    }


def describe_machine(machine: dict[str, Any]) -> str:
    threads = describe_threads(machine["threads"])
    return f"{machine['processor']}, {threads}, {machine['vector_bits']}-bit vectors ({machine['target']})"


def describe_threads(count: int) -> str:
    return f"{count} thread{'' if count == 1 else 's'}"


def describe_versions(numbers: dict[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in numbers.items())


def _processor_name() -> str:
    """Return the processor's model. `platform.processor` gives only the architecture on Linux and macOS."""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
        for line in Path("/proc/cpuinfo").read_text(errors="replace", encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return " ".join(line.partition(":")[2].split())
    return platform.processor() or platform.machine() or "unknown"

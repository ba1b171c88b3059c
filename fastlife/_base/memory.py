"""How much memory this process and this call can have, and how to get large zeroed arrays.

Any size that grows with the input is passed to `require` before it is allocated. Under `max_memory` a call
has a budget. An array from `zeros` or `counted` is charged to that budget until the array is freed.
"""

from __future__ import annotations

import contextlib
import math
import mmap
import sys
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlife._base import cgroups
from fastlife._base.errors import LimitError

PAGE = 4096
# Bytes that are granted without asking the system. Asking takes about as long as clearing this many, and
# Python itself needs more.
ALWAYS_AVAILABLE = 8 << 20
# Bytes from which an array gets its own mapping: two huge pages. A smaller array gains nothing from huge
# pages, and malloc is quicker.
MAP_FROM = 4 << 20
# A call may pass its budget by this many bytes, so that a tiny grid's limit forbids no picture or file.
LEEWAY = 8 << 20
# An array of fewer bytes is not worth taking from a budget.
COUNTED_FROM = 1 << 14

Array = TypeVar("Array", bound=NDArray[Any])


class _Budget:
    def __init__(self, max_memory: int | None) -> None:
        self.max_memory, self.taken = max_memory, 0


_BUDGET: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextlib.contextmanager
def limited(max_memory: int | None) -> Iterator[None]:
    """Give the block a budget, or with None no limit. Within another such block, the outer one holds."""
    token = _BUDGET.set(_BUDGET.get() or _Budget(max_memory))
    try:
        yield
    finally:
        _BUDGET.reset(token)


def counted(array: Array) -> Array:
    """Charge a newly made `array` to the present call's budget, and return it.

    The bytes go back to the budget of the call that frees the array, so a grid may replace its own cells.
    """
    if array.nbytes >= COUNTED_FROM and (budget := _BUDGET.get()) and budget.max_memory:
        budget.taken += array.nbytes
        owner = array if array.base is None else array.base
        weakref.finalize(owner, _give_back, array.nbytes).atexit = False
    return array


def _give_back(nbytes: int) -> None:
    if budget := _BUDGET.get():
        budget.taken -= nbytes


def require(nbytes: int, what: str, max_memory: int | None = None, held: int = 0, advice: str = "") -> None:
    """Raise LimitError unless `nbytes` more bytes fit. `what` is the message's subject, and `advice` ends it.

    The caller may have `held` some of those bytes already, in objects that are not `counted`.
    """
    budget = _BUDGET.get()
    if max_memory is not None and nbytes > max_memory:
        cause = f", but max_memory is {describe(max_memory)}"
    elif budget and budget.max_memory and budget.taken + nbytes > budget.max_memory + LEEWAY:
        more = f" beside the {describe(budget.taken)} in use" if nbytes <= budget.max_memory else ""
        cause = f"{more}, but max_memory is {describe(budget.max_memory)}"
    elif nbytes - held > ALWAYS_AVAILABLE and nbytes > (free := held + available()):
        cause = f", but only {describe(free)} of memory is available"
    else:
        return
    raise LimitError(f"{what} needs {describe(nbytes)}{cause}" + (advice and f"; {advice}"))


def available() -> int:
    """Bytes that can still be allocated, under the machine's, the container's and the process's limits."""
    return max(0, min([shared_room(), *_rlimit_room()]))


def shared_room() -> int:
    """The bytes that the machine and the container have left, for all their processes together."""
    import psutil

    return int(min([psutil.virtual_memory().available, *cgroups.memory_room()]))


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A page-aligned array of zeros whose pages cost nothing until they are touched."""
    nbytes = int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    if nbytes < MAP_FROM:
        spare = counted(np.zeros(nbytes + PAGE, np.uint8))
        return np.ndarray(shape, dtype, spare, -spare.ctypes.data % PAGE)
    try:
        # A private mapping, so that a forked child does not step its parent's cells.
        pages = mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY)
    except (OSError, OverflowError, MemoryError) as error:
        raise LimitError(f"the system refused {describe(nbytes)} of memory") from error
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a kernel built without huge pages
            pages.madvise(mmap.MADV_HUGEPAGE)
    return counted(np.ndarray(shape, dtype, pages))


def describe(nbytes: int) -> str:
    """Return a size for a message, such as '1.50GB'."""
    from tqdm import tqdm  # tqdm is slow to import, and most programs meet no limit.

    return tqdm.format_sizeof(nbytes, "B") if nbytes < 10**21 else "more than 1000EB"


def _rlimit_room() -> Iterator[int]:
    """The bytes that are left under `ulimit -v` and `ulimit -d`, which batch schedulers set."""
    if sys.platform != "linux":
        return
    import resource

    import psutil

    for kind, usage in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit - getattr(psutil.Process().memory_info(), usage)

"""Ctrl-C at the worst moments of compiling, and of starting the threads."""

import itertools
import signal
import sys

import numba
import numpy as np
import pytest

from fastlife._jit import inline, kernel, threads
from fastlife._kernels import calls, edges
from tests.processes import finish, start


@pytest.fixture(autouse=True)
def default_handler(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def is_interrupted(work, chosen, moment=0):
    """Call `work`, with Ctrl-C at one line among those in `chosen` code. False if there are too few."""
    lines, pressed = itertools.count(), []

    def trace(frame, event, _):
        if event == "line" and next(lines) == moment:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        return trace if chosen(frame.f_code) else None

    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    assert not pressed
    return False


@pytest.mark.parametrize("function", ["_raw_object_cache_notify", "compile_extra"])
def test_ctrl_c_while_compiling_is_raised_and_the_kernel_still_works(function):
    double = kernel(lambda number: 2 * number)
    assert is_interrupted(lambda: double(4), lambda code: code.co_name == function)
    assert double(4) == 8


def test_ctrl_c_does_not_wait_for_the_whole_of_a_kernel():
    helper = inline(lambda number: number + 1)
    whole = kernel(lambda number: helper(number))
    assert is_interrupted(lambda: whole(4), lambda code: code.co_name == "type_inference_stage")
    assert not whole.signatures
    assert whole(4) == 5


@pytest.mark.slow
def test_ctrl_c_at_each_line_of_the_registries_leaves_numba_working():
    def load():
        return kernel(edges.fold.py_func)(7, 5, edges.WRAP)

    load()
    for moment in itertools.count():
        if not is_interrupted(load, lambda code: code.co_name in ("stream_list", "sublist_iterator"), moment):
            break
    assert moment > 10
    assert load() == numba.njit(lambda: 2)()


@pytest.mark.slow
def test_ctrl_c_while_the_first_call_fills_the_registries():
    code = """
        import numba, fastlife as fl
        from tests.jit.test_interrupts import is_interrupted
        blinker = [[0, 1, 0]] * 3
        print(is_interrupted(lambda: fl.step(blinker), lambda code: code.co_name == "stream_list", 5))
        print(fl.step(blinker).sum(), numba.njit(lambda: min(4, 5))())
    """
    assert finish(start(code)) == ["True", "3", "4"]


@calls.parallel
def note_threads(worker, workers, seen):
    seen[worker] = numba.get_thread_id()


@pytest.mark.skipif(threads.thread_count(None) < 2, reason="needs two threads")
def test_ctrl_c_at_each_line_of_the_thread_guard_leaves_the_threads_usable():
    def threads_used():
        calls._team.cache_clear()
        seen = np.zeros(2, np.int64)
        note_threads(2, seen)
        return len(set(seen))

    threads_used()
    for moment in itertools.count():
        if not is_interrupted(threads_used, lambda code: "fastlife" in code.co_filename, moment):
            break
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert any(threads_used() == 2 for _ in range(1000))  # TBB may give both shares to one thread
    assert moment > 10

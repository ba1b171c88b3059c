"""fastlife inside other programs: their threads, forks, settings and signals."""

import ctypes
import ctypes.util
import importlib
import os
import signal
import sys
import textwrap
import threading

import numpy as np
import pytest

import fastlife as fl
from tests import fakes
from tests.processes import ROOT, finish, start

HOST = """
import concurrent.futures, multiprocessing, os, random, signal, warnings
import numba, numpy as np

def settings():
    config = {name: value for name, value in vars(numba.config).items() if name.isupper()}
    return (
        config, dict(os.environ), signal.getsignal(signal.SIGINT), random.getstate(), np.geterr(),
        np.random.get_state()[1].tolist(), multiprocessing.get_start_method(allow_none=True),
    )

before = settings()
import fastlife as fl

def work(threads):
    grids = [
        fl.Grid.random((1600, 1600), seed=1, boundary=boundary, backend=backend, threads=threads)
        for boundary, backend in [("wrap", "packed"), ("wrap", "uint8"), ("expand", "packed")]
    ]
    return [grid.step(20).population for grid in grids]

want = work(1)
assert work(None) == want
print(numba.threading_layer())
assert numba.get_num_threads() == 2
assert settings() == before

numba.set_num_threads(1)
assert work(None) == want
assert numba.get_num_threads() == 1
numba.set_num_threads(2)

with concurrent.futures.ThreadPoolExecutor(4) as threads:
    jobs = threads.map(work, [None] * 8)
    if hasattr(os, "fork"):  # while those threads are at work
        with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as children:
            assert list(children.map(work, [None] * 2)) == [want] * 2
    assert list(jobs) == [want] * 8
assert work(None) == want
"""


@pytest.mark.parametrize("layer", ["omp", "workqueue", "tbb"])
@pytest.mark.slow
def test_threads_and_forks_work_and_the_hosts_settings_stay(layer):
    try:
        importlib.import_module("numba.np.ufunc." + (layer if layer == "workqueue" else layer + "pool"))
    except ImportError:
        pytest.skip(f"the {layer} library is not installed")
    assert layer in finish(start(HOST, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS=2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_forked_worker_may_be_the_first_to_import_fastlife_and_has_its_own_cells():
    code = """
        import concurrent.futures, multiprocessing, numba

        def in_a_child(work):
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as children:
                return children.submit(work).result()

        def soup():
            import fastlife as fl
            return fl.Grid.random((8192, 8192), seed=1)

        def step_a_soup():
            return soup().step(8).population

        def step_the_parents():
            return grid.step(4).step(4).population

        numba.get_num_threads()  # starts the host's threads
        want, grid = in_a_child(step_a_soup), soup()
        print(in_a_child(step_the_parents) == want, grid == soup(), grid.step(8).population == want)
    """
    assert finish(start(code, NUMBA_NUM_THREADS=2)) == ["True"] * 3


def test_importing_compiles_nothing_and_starts_nothing(tmp_path):
    code = """
        import sys, numba.core.event
        with numba.core.event.install_recorder("numba:compile") as compiler:
            import fastlife
        assert not compiler.buffer
        assert not numba.np.ufunc.parallel._is_initialized
        print(*{"PIL", "tqdm", "matplotlib", "mpi4py", "blessed"} & set(sys.modules))
    """
    assert finish(start(code, FASTLIFE_CACHE_DIR=tmp_path)) == []
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("verify", [False, True])
@pytest.mark.parametrize("backend", ["packed", "uint8"])
@pytest.mark.parametrize("boundary", ["wrap", "expand"])
def test_ctrl_c_leaves_a_whole_generation(boundary, backend, verify):
    grid = fl.Grid(np.pad(fl.pattern("acorn"), 40), boundary=boundary, backend=backend).step(2)
    grid._run.may_skip = False  # or the board might settle, and the run end, before the key is pressed
    twin, finished = grid.copy(), threading.Event()

    def press_ctrl_c(since):
        while not finished.wait(0.002):
            if grid.generation > since:
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(3):
            threading.Thread(target=press_ctrl_c, args=[grid.generation]).start()
            with pytest.raises(KeyboardInterrupt):
                grid.step(10**15, verify=verify)
    finally:
        finished.set()
        signal.signal(signal.SIGINT, previous)
    assert grid == twin.step(grid.generation - twin.generation)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_is_refused_only_the_grid_that_another_thread_was_stepping():
    stepping, forked = threading.Event(), threading.Event()
    resting = fl.pattern("glider", backend="reference")
    with fakes.at_generation(1, lambda: (stepping.set(), forked.wait())):
        busy = fl.pattern("glider", backend="reference").copy()
        thread = threading.Thread(target=busy.step, args=[4])
        thread.start()
        stepping.wait()
        if not (child := os.fork()):
            signal.alarm(60)  # only so that a deadlock fails
            try:
                assert resting.step(4).population == 5
                with pytest.raises(fl.FastlifeError, match="another thread was using this grid"):
                    busy.to_numpy()
                os._exit(0)
            finally:
                os._exit(1)
        forked.set()
        thread.join()
    assert os.waitpid(child, 0)[1] == 0
    assert busy == resting.step(4)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how a process began")
def test_a_late_import_tells_a_forked_child_from_a_spawned_one(tmp_path):
    (tmp_path / "host.py").write_text(
        textwrap.dedent("""
        import multiprocessing, os, sys, numba

        def child():
            numba.get_num_threads()
            import fastlife as fl
            from fastlife._jit import threads
            print(fl.Grid.random((2048, 2048), seed=1).step(64).population, threads.usable(), flush=True)

        if __name__ == "__main__":
            numba.get_num_threads()
            spawned = multiprocessing.get_context("spawn").Process(target=child)
            spawned.start()
            spawned.join()
            if not os.fork():
                child()
                os._exit(0)
            assert os.wait()[1] == 0
        """),
        encoding="utf-8",
    )
    code = (
        f"import subprocess, sys; subprocess.run([sys.executable, {str(tmp_path / 'host.py')!r}], check=True)"
    )
    population = str(fl.Grid.random((2048, 2048), seed=1).step(64).population)
    assert finish(start(code, NUMBA_NUM_THREADS=2, PYTHONPATH=ROOT)) == [
        population,
        "True",
        population,
        "False",
    ]


def test_progress_needs_no_stderr_and_leaves_multiprocessing_and_threads_alone():
    code = """
        import multiprocessing, sys, threading
        import fastlife as fl
        from fastlife._base import progress
        progress._DELAY_SECONDS = 0
        grid = fl.pattern("glider", backend="reference").step(4, progress=True)
        sys.stderr = None
        grid.step(4, progress=True)
        print(grid.generation, multiprocessing.get_start_method(allow_none=True), threading.active_count())
    """
    assert finish(start(code)) == ["8", "None", "1"]


@pytest.mark.slow
@pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="needs GNU OpenMP")
def test_another_user_of_openmp_keeps_its_threads_and_may_fork():
    code = """
        import ctypes, os, signal
        import fastlife as fl

        def work():
            return fl.Grid.random((4096, 4096), seed=1).step(8).population

        openmp = ctypes.CDLL("libgomp.so.1")
        openmp.GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None), None, 2, 0)
        openmp.omp_set_num_threads(1)
        if not os.fork():
            signal.alarm(200)  # only so that a deadlock fails
            print(work(), flush=True)
            os._exit(0)
        print(os.wait()[1], work(), openmp.omp_get_max_threads())
    """
    child, status, parent, threads = finish(start(code, NUMBA_NUM_THREADS=2, NUMBA_THREADING_LAYER="omp"))
    assert (child, status, threads) == (parent, "0", "1")


@pytest.mark.slow
@pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="needs GNU OpenMP")
def test_only_the_threads_that_are_asked_for_wake():
    code = """
        import numba, psutil
        import fastlife as fl
        fl.Grid.random((4096, 4096), seed=1, threads=1).step(8)  # Numba's imports may start threads too.
        before = psutil.Process().num_threads()
        fl.Grid.random((4096, 4096), seed=1, threads=2).step(8)
        print(psutil.Process().num_threads() - before, numba.get_num_threads())
    """
    assert finish(start(code, NUMBA_NUM_THREADS=16, NUMBA_THREADING_LAYER="omp")) == ["1", "16"]


class OlderTensor:
    """A tensor whose `__dlpack__` is from before DLPack 1.0."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class OlderPyTorchTensor(OlderTensor):
    def is_inference(self):
        return True

    def numpy(self):
        return self.array


class BrainFloats(OlderPyTorchTensor):
    dtype = "torch.bfloat16"

    def numpy(self, *_, **__):
        raise TypeError("Got unsupported ScalarType BFloat16")

    __array__ = numpy


def test_a_tensor_is_written_or_the_error_says_what_to_do():
    board, out = fl.soup((5, 5), seed=1), np.zeros((5, 5))
    fl.step(OlderTensor(board), out=OlderPyTorchTensor(out))
    assert np.array_equal(out, fl.reference.step(board))
    with pytest.raises(fl.BoardError, match="pass a NumPy array instead"):
        fl.step(board, out=OlderTensor(out))
    for arguments in {"board": BrainFloats(out)}, {"board": board, "out": BrainFloats(out)}:
        with pytest.raises(fl.BoardError, match=r"tensor\.float\(\)"):
            fl.step(**arguments)


def test_a_tensor_that_must_be_a_copy_says_that_it_is():
    capsule = fl.pattern("glider").__dlpack__(copy=True, max_version=(1, 0))
    read = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint64), ctypes.py_object, ctypes.c_char_p)
    fields = read(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    assert (
        fields[3] == 2
    )  # After the version, the owner and the deleter come the flags, of which 2 is "copied".

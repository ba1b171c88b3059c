import signal
import sys

import pytest

from fastlife._jit import kernel


@pytest.mark.parametrize("function", ["_raw_object_cache_notify", "compile_extra"])
def test_ctrl_c_while_compiling_is_raised_and_the_kernel_still_works(function, tmp_path, monkeypatch):
    def press_ctrl_c(frame, event, _):
        if event == "call" and frame.f_code.co_name == function:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path))
    double = kernel(lambda number: 2 * number)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setprofile(press_ctrl_c)
    try:
        with pytest.raises(KeyboardInterrupt):
            double(4)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, previous)
    assert double(4) == 8

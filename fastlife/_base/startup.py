"""Lets Ctrl-C end the `fastlife` command in silence while it is still importing.

Python imports the package, and so Numba, before it runs a line of the command. The package therefore
imports this module first. A program that only imports fastlife keeps its own handler.
"""

from __future__ import annotations

import os
import signal
import sys


def finish() -> None:
    """Restore Python's handler, so that Ctrl-C raises KeyboardInterrupt as usual."""
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _leave(number: int, _: object) -> None:
    os._exit(128 + number)  # An exception could be lost or changed within another package's import.


def _is_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # Python has not yet found the module that it is to run.
        program = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
    return os.path.basename(program) in ("fastlife", "fastlife.exe")


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _leave)

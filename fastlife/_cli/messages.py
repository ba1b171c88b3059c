"""What the command says on stderr, and the status with which it ends."""

from __future__ import annotations

import contextlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from fastlife._base.arguments import printable
from fastlife._base.errors import FastlifeError, FastlifeWarning, VerificationError

FAILED, BAD_INPUT = 1, 2
# Shells report death by a signal as 128 plus its number. Windows has no SIGPIPE to ask for its 13.
SIGNALLED, BROKEN_PIPE = 128, 128 + 13


def say(message: str) -> None:
    """Print one line on stderr. If stderr is broken, the command goes on."""
    with contextlib.suppress(OSError):
        print(f"fastlife: {printable(message)}", file=sys.stderr, flush=True)


def describe(error: BaseException) -> str:
    cause = "out of memory" if isinstance(error, MemoryError) else str(error)
    if isinstance(error, OSError) and error.strerror:
        cause = error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    return cause + "".join(f" ({note})" for note in getattr(error, "__notes__", ()))


def guarded(command: Callable[[], int]) -> int:
    """Run `command` and return its status. Each warning, and each error that is no bug, is one line."""
    with warnings.catch_warnings(), _standard_streams(), _any_text_printable():
        warnings.simplefilter("default", FastlifeWarning)
        warnings.showwarning = _show_warning
        try:
            status = command()
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            return BROKEN_PIPE
        except KeyboardInterrupt:
            say("interrupted")
            return SIGNALLED + signal.SIGINT
        except (FastlifeError, OSError, MemoryError) as error:
            say(f"error: {describe(error)}")
            return FAILED if isinstance(error, VerificationError) else BAD_INPUT


@contextlib.contextmanager
def _any_text_printable() -> Iterator[None]:
    """Let the block print a generation of thousands of digits, and letters that stdout cannot encode."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(digits)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


@contextlib.contextmanager
def _standard_streams() -> Iterator[None]:
    """Put the null device in place of a stream that is closed at the start, or broken at the end."""
    # In this order each stream gets its usual descriptor, which one of the user's files would otherwise get.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python flushes once more as it exits, and would then change the status.
                with contextlib.suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())

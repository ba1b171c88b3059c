"""`fastlife watch`: run a Viewer on the terminal, and always hand the terminal back as it was."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import time
from collections.abc import Iterator

from blessed import Terminal

from fastlife._base.arguments import printable
from fastlife._base.errors import UsageError
from fastlife._cli.outputs import add_shade_argument
from fastlife._cli.report import noise_text
from fastlife._cli.source import (
    add_noise_arguments,
    add_source_arguments,
    blaming_source,
    read_noisy_source,
    read_options,
)
from fastlife._cli.viewer import KEYS, Viewer
from fastlife._grid.grid import Grid
from fastlife._jobs.signals import ENDING_SIGNALS, handling
from fastlife._pictures import glyphs
from fastlife._run.run import Run

# Seconds from one screen to the next: thirty a second look smooth.
FRAME_SECONDS = 1 / 30
# The most seconds of stepping that one screen makes up for, so that the run does not leap ahead after a long
# wait, such as for the compiler.
LONGEST_FRAME_SECONDS = 0.25
# Seconds between two repaints of every line. Otherwise only changed lines are sent, which would leave
# anything that another program wrote on the screen.
REPAINT_SECONDS = 1.0
# The signal of Ctrl-Z, which Windows lacks.
SUSPENDING_SIGNALS = [signal.SIGTSTP] if sys.platform != "win32" else []


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_noise_arguments(parser)
    add_shade_argument(parser)
    parser.add_argument("--paused", action="store_true", help="start paused")
    parser.epilog = "Keys: " + KEYS.replace("  ", ", ")


def run(args: argparse.Namespace) -> int:
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        raise UsageError("watch needs a terminal; for a film of the run, use fastlife run -o FILE.gif")
    source = read_noisy_source(args)
    with blaming_source(args):
        grid = Grid._of(Run(source, read_options(args)))
    terminal, letters = _open_terminal()
    viewer = Viewer(grid, letters, args.paused, args.shade)
    while not _play_on_full_screen(viewer, terminal):
        pass  # The process was suspended by Ctrl-Z, and has been continued.
    seed = f", seed {printable(str(grid.metadata['seed']))}" if "seed" in grid.metadata else ""
    noise = f", {noise_text(vars(grid.noise))}" if grid.noise else ""
    print(f"generation {grid.generation:,}, population {grid.population:,}{seed}{noise}")
    return 0


def _open_terminal() -> tuple[Terminal, glyphs.Alphabet]:
    if not os.isatty(0):  # The pattern may have come down a pipe.
        try:
            with open("CON" if os.name == "nt" else "/dev/tty", "rb") as keyboard:
                os.dup2(keyboard.fileno(), 0)
        except OSError:
            raise UsageError("watch needs a terminal to read keys from") from None
    # Under NO_COLOR blessed would not move the cursor either.
    no_colour = os.environ.pop("NO_COLOR", "")
    terminal = Terminal()
    unicode = sys.stdout.encoding.lower().startswith("utf")
    return terminal, glyphs.alphabet(unicode, colour=not no_colour and terminal.number_of_colors > 0)


class _Signalled(BaseException):
    """Breaks off a long step or a compilation."""


def _play_on_full_screen(viewer: Viewer, terminal: Terminal) -> bool:
    """Play on the full screen, and return whether the user quit.

    A signal takes effect only after the terminal has been restored.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise _Signalled

    try:
        with (
            handling(lambda number, _: received.append(number), *ENDING_SIGNALS, *SUSPENDING_SIGNALS),
            terminal.cbreak(),
            terminal.fullscreen(),
            terminal.hidden_cursor(),
            handling(interrupt, *ENDING_SIGNALS),
        ):
            return _play(viewer, terminal, received)
    except _Signalled:
        return False
    finally:
        for number in dict.fromkeys(received):
            signal.raise_signal(number)


def _play(viewer: Viewer, terminal: Terminal, received: list[int]) -> bool:
    """Show frames until the user quits, which returns True, or a signal is added to `received`."""
    size, changed, budget = (0, 0), True, FRAME_SECONDS
    lines: list[str] = []
    shown: list[str] = []
    last_frame = last_repaint = time.monotonic()
    while not received:
        now = time.monotonic()
        changed |= viewer.advance(min(now - last_frame, LONGEST_FRAME_SECONDS), budget)
        last_frame = now
        # A terminal that was never given a size reports none.
        if size != (new_size := (terminal.height or 24, terminal.width or 80)):
            size, shown, changed = new_size, [], True
        if now - last_repaint > REPAINT_SECONDS:
            shown, last_repaint = [], now
        if changed:
            began = time.monotonic()
            lines, changed = _lines(viewer, terminal, *size), False
            # A grid that is slow to draw still gets half of the time for stepping.
            budget = max(FRAME_SECONDS, time.monotonic() - began)
        _paint(terminal, lines, shown)
        shown = lines
        for key in _keys(terminal, until=now + FRAME_SECONDS):
            if key in ("q", "Q", "KEY_ESCAPE"):
                return True
            viewer.press(key)
            changed = True
    return False


def _lines(viewer: Viewer, terminal: Terminal, height: int, width: int) -> list[str]:
    picture, status = viewer.render(height, width)
    encodable = (line.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding) for line in status)
    # A character in the screen's last corner makes some terminals scroll.
    return picture + [terminal.truncate(line, width - 1) + terminal.clear_eol for line in encodable]


def _paint(terminal: Terminal, lines: list[str], shown: list[str]) -> None:
    fresh = (
        terminal.move_yx(row, 0) + line for row, line in enumerate(lines) if [line] != shown[row : row + 1]
    )
    print("".join(fresh), end="", flush=True)


def _keys(terminal: Terminal, until: float) -> Iterator[str]:
    """Wait for a key until the given time, then take those typed meanwhile too, so that none pile up."""
    try:
        key = terminal.inkey(timeout=max(0.0, until - time.monotonic()))
        while key:
            yield key.name if key.is_sequence and key.name else str(key)
            key = terminal.inkey(timeout=0)
    except EOFError:
        yield "q"

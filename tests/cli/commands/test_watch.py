import os
import re
import select
import signal
import subprocess
import sys
import time

import pyte
import pytest

import fastlife as fl
from fastlife._cli import main
from fastlife._cli.viewer import Viewer
from fastlife._pictures.glyphs import alphabet

UP, LEFT = "\x1b[A", "\x1b[D"
LEAVE_FULL_SCREEN = b"\x1b[?1049l"
# Makes the pseudo-terminal the controlling one, and runs the command as a shell would: as the foreground job
# of a parent that stays. The system ignores Ctrl-Z in a job without one.
SHELL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(1, termios.TIOCSCTTY, 0)
if not (job := os.fork()):
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(1, os.getpid())
    for number in signal.SIGTTOU, signal.SIGINT, signal.SIGTSTP, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
print("job", job, flush=True)
while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
    print("stopped", flush=True)
print("\\nstatus", os.waitstatus_to_exitcode(status), "end", flush=True)
signal.pause()
"""


def viewer_of(name, paused=True, **options):
    viewer = Viewer(fl.pattern(name, backend="reference", **options), alphabet(True, False), paused)
    viewer.render(24, 80)
    return viewer


def after(viewer, *keys):
    """The picture and the status line."""
    for key in keys:
        viewer.press(key)
    picture, (status, _) = viewer.render(24, 80)
    return picture, status


def test_speed_is_generations_a_second():
    viewer = viewer_of("blinker", paused=False)
    for _ in range(32):
        viewer.advance(1 / 32, budget=60)
    assert viewer.grid.generation == 16
    assert "64/s" in after(viewer, "]", "]", "]", "[")[1]
    viewer.advance(1, budget=60)
    assert viewer.grid.generation == 80
    assert " 1/s" in after(viewer, *"[" * 30)[1]


def test_a_slow_grid_steps_once_a_frame_and_runs_up_no_debt():
    viewer = viewer_of("blinker", paused=False)
    assert viewer.advance(100, budget=0)
    assert not viewer.advance(0, budget=60)
    assert viewer.grid.generation == 1


def test_a_single_step_pauses():
    viewer = viewer_of("blinker", paused=False)
    assert "generation 2  population 3  paused" in after(viewer, "n", "n")[1]
    assert not viewer.advance(1, budget=60)
    viewer.press(" ")
    assert viewer.advance(1, budget=60)


def test_the_view_follows_the_pattern_until_it_is_moved():
    viewer = viewer_of("glider")
    first, _ = after(viewer)
    viewer.grid.step(200)
    assert after(viewer)[0] == first
    assert after(viewer, "KEY_UP")[0][2:] == first[:-2]
    viewer.grid.step(200)
    assert "".join(after(viewer)[0]).isspace()
    assert after(viewer, "f")[0] == first


@pytest.mark.parametrize("options", [{}, {"shape": (100, 300)}])
def test_zoom_and_pan_stop_at_their_limits(options):
    viewer = viewer_of("glider", **options)
    assert "zoom 4:1" in after(viewer, *"+" * 9)[1]
    picture, status = after(viewer, *"-" * 70, *"jl" * 5000)
    row, column = options.get("shape", (2**62, 2**62))
    assert f"zoom 1:{2**48:,} at ({row}, {column})" in status
    assert [len(line) for line in picture] == [80] * 22


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (3, 200), (100, 1)])
def test_any_screen_is_filled(size):
    picture, status = viewer_of("acorn", shape=(50, 50)).render(*size)
    assert (len(picture + status), len(picture[0])) == size


def test_without_a_terminal_the_error_is_clear(capsys):
    assert main(["watch", "glider"]) == 2
    assert "watch needs a terminal" in capsys.readouterr().err


class Watcher:
    """Python on a pseudo-terminal, and the screen that it draws."""

    def __init__(self, *arguments, piped=None, **environment):
        self.termios = pytest.importorskip("termios")
        self.master, self.slave = os.openpty()
        self.modes = self.termios.tcgetattr(self.slave)
        self.screen, self.output = pyte.Screen(80, 24), b""
        self.screen.write_process_input = self.type  # Answers the program's questions about the terminal.
        self.stream = pyte.ByteStream(self.screen)
        self.resize(24, 80)
        self.shell = subprocess.Popen(
            [sys.executable, "-c", SHELL, *arguments],
            stdin=self.slave if piped is None else subprocess.PIPE,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            env={**os.environ, "TERM": "xterm", "PYTHONIOENCODING": "utf-8", **environment},
        )
        if piped is not None:
            with self.shell.stdin as pipe:
                pipe.write(piped.encode())
        self.job = int(self.expect(r"job (\d+)\s")[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not re.search(rb"status \S+ end", self.output):
            os.kill(self.job, signal.SIGKILL)
        self.shell.kill()
        self.shell.wait()
        os.close(self.master)
        os.close(self.slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, lines, columns):
        self.termios.tcsetwinsize(self.slave, (lines, columns))
        self.screen.resize(lines, columns)

    def expect(self, pattern):
        give_up = time.monotonic() + 30
        while not (match := re.search(pattern, shown := "\n".join(self.screen.display))):
            assert time.monotonic() < give_up, f"no {pattern!r} in\n{shown}"
            if select.select([self.master], [], [], 1)[0]:
                self.output += (chunk := os.read(self.master, 1 << 16))
                self.stream.feed(chunk)
        return match

    def is_restored(self):
        """Echo and line editing are back, the cursor shows, and the last switch of screens was back."""
        return (
            self.termios.tcgetattr(self.slave) == self.modes
            and not self.screen.cursor.hidden
            and re.findall(rb"\x1b\[\?1049.", self.output)[-1] == LEAVE_FULL_SCREEN
        )

    def status(self):
        return int(self.expect(r"status (-?\d+) end")[1])


def watch(*arguments, **options):
    return Watcher("-m", "fastlife", "watch", "--backend", "reference", *arguments, **options)


@pytest.mark.slow
def test_keys_resizing_and_suspending():
    with watch("glider", "--paused") as watcher:
        watcher.expect(r"██████(?s:.*)generation 0  population 5  paused 16/s  zoom 2:1 at \(1, 1\)")
        assert not watcher.is_restored()
        watcher.type("nnn]-" + UP + LEFT)
        watcher.expect(r"generation 3  population 5  paused 32/s  zoom 1:1 at \(-4, -9\)")
        watcher.resize(10, 30)
        watcher.expect(r"\A(.*\n){8}generation 3 .*\nspace pause.*\Z")
        watcher.resize(24, 80)
        watcher.expect(r"\A(.*\n){22}generation 3 .*\n.*q quit")

        watcher.type("\x1a")
        watcher.expect("stopped")
        assert watcher.is_restored()
        watcher.screen.reset()
        os.kill(watcher.job, signal.SIGCONT)
        watcher.expect("generation 3 ")

        watcher.type(" ")
        watcher.expect(r"generation \d\d+ ")
        watcher.type("q")
        assert watcher.status() == 0
        assert re.search(rb"generation \d+, population 5", watcher.output)
        assert watcher.is_restored()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])
@pytest.mark.slow
def test_a_signal_restores_the_terminal(name):
    with watch("glider") as watcher:
        watcher.expect("generation [1-9]")
        os.kill(watcher.job, number := getattr(signal, name))
        assert watcher.status() == (130 if name == "SIGINT" else -number)
        assert watcher.is_restored()


@pytest.mark.slow
def test_an_error_restores_the_terminal(tmp_path):
    edge = tmp_path / "edge.rle"
    edge.write_text(f"#CXRLE Pos={2**62 - 200},0\nx = 3, y = 3\nbo$2bo$3o!", encoding="utf-8")
    with watch(str(edge)) as watcher:
        watcher.expect("generation [1-9]")
        watcher.type("]" * 10)
        assert watcher.status() == 2
        assert b"fastlife: error:" in watcher.output.rpartition(LEAVE_FULL_SCREEN)[2]
        assert watcher.is_restored()


@pytest.mark.slow
def test_a_piped_pattern_on_a_plain_terminal_keeps_its_name_as_text():
    rle = "#N \x1b[2Jé\nx = 3, y = 1\n3o!"
    with watch("-", "--paused", piped=rle, NO_COLOR="1", PYTHONIOENCODING="ascii") as watcher:
        watcher.resize(24, 120)
        watcher.expect(r"######(?s:.*)\\x1b\[2J\?, B3/S23")
        watcher.type("q")
        assert watcher.status() == 0

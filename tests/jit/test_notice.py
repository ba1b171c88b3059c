"""The line that explains a long first call."""

import io
import sys
import threading

import pytest

from fastlife._jit import internals, kernel, notice


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def compile_twice(stream, patience, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(notice, "PATIENCE_SECONDS", patience)
    monkeypatch.setattr(internals, "notice", notice.Notice())
    threads = threading.active_count()
    assert [kernel(lambda number: number + 1)(1) for _ in range(2)] == [2, 2]
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("stream", "patience", "lines"),
    [(Terminal, 0, 1), (Notebook, 0, 1), (io.StringIO, 0, 0), (Terminal, 600, 0)],
)
def test_a_person_is_told_once_of_a_long_wait(stream, patience, lines, monkeypatch):
    stream = stream()
    compile_twice(stream, patience, monkeypatch)
    assert stream.getvalue() == f"fastlife: {notice.MESSAGE}\n" * lines


def test_a_command_says_so_at_once_and_only_once_even_into_a_log(capsys):
    with notice.notice.at_once():
        assert not capsys.readouterr().err
        assert [kernel(lambda number: number + 1)(1) for _ in range(2)] == [2, 2]
    assert capsys.readouterr().err == f"fastlife: {notice.MESSAGE}\n"


def test_the_line_promises_no_cache_where_none_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path / "file"))
    compile_twice(stream := Terminal(), 0, monkeypatch)
    assert stream.getvalue() == f"fastlife: {notice.MESSAGE_WITHOUT_CACHE}\n"


def test_a_missing_or_closed_stderr_is_no_error(monkeypatch):
    closed = io.StringIO()
    closed.close()
    for stream in (None, closed):
        compile_twice(stream, 0, monkeypatch)

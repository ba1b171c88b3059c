import contextlib
import os
import signal
import types
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._jobs import checkpoints
from fastlife._jobs.signals import ENDING_SIGNALS
from tests import fakes

SOUP = "run soup --size 48x40 --boundary wrap"


@pytest.fixture
def mishap():
    """Arranges for something to happen, once, when a run reaches a generation."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with contextlib.ExitStack() as stack:
        yield lambda generation, action: stack.enter_context(fakes.at_generation(generation, action))
    signal.signal(signal.SIGINT, inherited)


class Killed(BaseException):
    """Ends a run without giving it a chance to save."""


def kill():
    raise Killed


@pytest.mark.parametrize(
    ("source", "number"),
    [("run acorn", signal.SIGTERM), *((SOUP + " --seed 3", number) for number in ENDING_SIGNALS)],
)
def test_a_signal_saves_and_the_same_command_resumes(cli, mishap, source, number):
    if (handler := signal.getsignal(number)) == signal.SIG_IGN:
        pytest.skip("the parent ignores this signal, as nohup does")
    line = f"{source} --to 100 --checkpoint c.npz --every 30 -o end.npz --populations p.csv"
    mishap(47, lambda: [signal.raise_signal(number) for _ in range(2)])
    status, out, (message,) = cli(line)
    assert (status, out, fl.load("c.npz").generation) == (128 + number, "", 47)
    assert "generation 47" in message
    assert signal.getsignal(number) is handler
    assert not os.path.exists("end.npz")

    assert cli.json(line).items() >= {"resumed_from": 47, "stepped": 53, "generation": 100}.items()
    cli.json(f"{source} --to 100 -o whole.npz --populations whole.csv")
    assert Path("end.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert Path("p.csv").read_text(encoding="utf-8") == Path("whole.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("length", ["--to 100", "-g 100"])
def test_a_killed_unseeded_soup_resumes_from_its_last_checkpoint(cli, mishap, length):
    line = f"{SOUP} {length} --checkpoint c.npz --every 30 --populations p.csv"
    mishap(77, kill)
    with pytest.raises(Killed):
        cli(line)
    with open("p.csv", "a", encoding="utf-8") as file:
        file.write("78,1")
    record = cli.json(line)
    assert record["resumed_from"] == 60
    cli.json(f"{SOUP} --seed {record['seed']} --to 100 -o whole.npz --populations whole.csv")
    assert fl.load("c.npz") == fl.load("whole.npz")
    assert Path("p.csv").read_text(encoding="utf-8") == Path("whole.csv").read_text(encoding="utf-8")


def test_a_run_from_its_own_checkpoint_names_the_generation_to_finish_at(cli, mishap):
    cli.json("run acorn -g 10 --checkpoint c.npz")
    mishap(47, lambda: signal.raise_signal(signal.SIGTERM))
    (message,) = cli("run c.npz -g 100 --checkpoint c.npz").errors
    assert message.endswith("run c.npz with --to 110")


def test_ctrl_c_without_a_checkpoint_is_quiet(cli, mishap):
    mishap(5, lambda: signal.raise_signal(signal.SIGINT))
    assert cli("run glider --size 9x9 -g 10") == (130, "", ["fastlife: interrupted"])


@pytest.mark.parametrize("error", [fl.LimitError, MemoryError, OSError])
def test_an_error_saves_first(cli, mishap, error):
    def outgrow():
        raise error("no room")

    mishap(12, outgrow)
    assert "(generation 12 is in c.npz)" in cli.refusal("run acorn --to 100 --checkpoint c.npz")
    assert fl.load("c.npz") == fl.pattern("acorn").step(12)


def test_a_wrong_cell_is_not_saved(cli):
    with fakes.wrong_cell(3, 3):
        assert cli(f"{SOUP} --to 9 --verify --checkpoint c.npz").status == 1
    assert not os.path.exists("c.npz")


def test_a_finished_job_can_be_repeated_or_taken_further_but_not_back(cli):
    line = f"{SOUP} --checkpoint c.npz -o c.npz"
    cli.json(f"{line} --to 20")
    assert cli.json(f"{line} --to 20")["stepped"] == 0
    assert cli.json(f"{line} --to 25 --backend reference")["stepped"] == 5
    assert "already past" in cli.refusal(f"{line} --to 20")


def test_a_checkpoint_may_be_its_own_source(cli):
    cli.json("run acorn --size 30x30 --to 10 --checkpoint c.npz")
    assert cli.json("run c.npz -g 5 --checkpoint c.npz")["generation"] == 15
    assert "different job" in cli.refusal("run c.npz -g 5 --checkpoint c.npz -r HighLife")
    assert cli.json("run acorn --size 30x30 --to 20 --checkpoint c.npz")["resumed_from"] == 15
    assert fl.load("c.npz") == fl.pattern("acorn", shape=(30, 30)).step(20)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (SOUP + " --seed 1", SOUP + " --seed 2", "seed is 1 and not 2"),
        (SOUP, SOUP + " --density 0.4", "density"),
        (SOUP, SOUP + " -r HighLife", "rule"),
        (SOUP, SOUP + " --boundary dead", "boundary"),
        (SOUP, SOUP + " --size 40x48", "size"),
        ("run glider --size 48x40 --boundary wrap", SOUP, "seed"),
        ("run glider", "run acorn", "other cells"),
        ("run glider --size 20x20", "run acorn --size 20x20", "other cells"),
    ],
)
def test_another_jobs_checkpoint_is_refused_and_kept(cli, first, second, cause):
    cli.json(f"{first} --to 10 --checkpoint c.npz")
    before = Path("c.npz").read_bytes()
    assert cause in cli.refusal(f"{second} --to 20 --checkpoint c.npz")
    assert Path("c.npz").read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_refused_and_kept(cli):
    Path("c.npz").write_bytes(b"PK\x03\x04 cut short")
    assert "cannot resume from c.npz" in cli.refusal(f"{SOUP} --to 20 --checkpoint c.npz")
    assert Path("c.npz").read_bytes() == b"PK\x03\x04 cut short"


def test_a_series_with_a_gap_is_refused_and_kept(cli):
    cli.json("run acorn --to 5 --checkpoint c.npz --populations p.csv")
    cli.json("run acorn --to 10 --checkpoint c.npz")
    before = Path("p.csv").read_text(encoding="utf-8")
    assert "generation 10" in cli.refusal("run acorn --to 20 --checkpoint c.npz --populations p.csv")
    assert Path("p.csv").read_text(encoding="utf-8") == before


@pytest.mark.parametrize(("seconds_to_save", "saves"), [(0, [2, 4, 6, 8, 10]), (25, [2, 7, 10])])
def test_without_every_a_job_saves_by_the_clock_but_not_for_long(cli, monkeypatch, seconds_to_save, saves):
    clock, seen, save = [0], [], checkpoints.Checkpoint.save

    def slow_save(self, snapshot, notes):
        clock[0] += seconds_to_save
        seen.append(snapshot.generation)
        save(self, snapshot, notes)

    monkeypatch.setattr(checkpoints, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(checkpoints.Checkpoint, "save", slow_save)
    with fakes.after_each_pass(lambda _: clock.append(clock.pop() + 100)):
        cli.json("run glider --size 9x9 -g 10 --backend reference --checkpoint c.npz")
    assert seen == saves

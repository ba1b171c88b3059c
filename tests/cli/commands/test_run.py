import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event
from PIL import Image

import fastlife as fl
from fastlife._jobs import stopwatch
from tests import fakes


def test_json_describes_the_result(cli):
    record = cli.json("run soup --size 70x30 --seed 5 --density 0.3 -r b36s23 --boundary wrap -g 9")
    expected = fl.reference.step(fl.soup((30, 70), 0.3, seed=5), 9, rule="B36/S23", boundary="wrap")
    assert record["population"] == expected.sum()
    assert record["bbox"] == list(fl.Grid(expected).bbox)
    assert record["updates_per_second"] == pytest.approx(70 * 30 * 9 / record["seconds"])
    wanted = {"generation": 9, "rule": "B36/S23", "boundary": "wrap", "shape": [30, 70], "seed": 5}
    assert record.items() >= {**wanted, "backend": "packed", "version": fl.__version__}.items()


def test_text_gives_population_speed_and_what_was_checked(cli):
    status, out, errors = cli("run glider --size 64x32 -g 4 --verify")
    assert (status, errors) == (0, [])
    assert {"population  5", "generation  4", "size        64x32"} <= set(out.splitlines())
    assert "cell updates/s" in out
    assert "8,192 cell updates agree with the reference (100% of the run)" in out


@pytest.mark.parametrize(
    ("text", "boundary"), [("dead,wrap", ("dead", "wrap")), ("mirror", "mirror"), ("K20*,10", "K20*,10")]
)
@pytest.mark.parametrize("backend", ["packed", "reference"])
def test_edges_reach_the_engine(cli, text, boundary, backend):
    cli.json(
        f"run soup --size 20x10 --seed 1 --boundary {text} --backend {backend} --threads 1 -g 7 -o a.npz"
    )
    expected = fl.reference.step(fl.soup((10, 20), seed=1), 7, boundary=boundary)
    assert np.array_equal(fl.load("a.npz"), expected)


def test_a_rule_suffix_can_size_a_soup(cli):
    record = cli.json("run soup -r B3/S23:T20,10 -g 0")
    assert (record["shape"], record["boundary"]) == ([10, 20], "wrap")


def test_a_drawn_seed_repeats_the_run(cli):
    first = cli.json("run soup --size 40x40 -g 5 -o a.npz")
    cli.json(f"run soup --size 40x40 -g 5 --seed {first['seed']} -o b.npz")
    assert fl.load("a.npz") == fl.load("b.npz")


def test_g_is_relative_and_to_is_absolute(cli):
    fl.pattern("glider").step(8).save("g.rle")
    assert cli.json("run g.rle -g 12")["generation"] == 20
    assert cli.json("run g.rle --to 12")["generation"] == 12
    assert "generation 8" in cli.refusal("run g.rle --to 7")


def test_patterns_run_on_the_plane(cli):
    record = cli.json("run r-pentomino -g 1103")
    assert (record["population"], record["boundary"], record["shape"]) == (116, "expand", None)


def test_stdin_is_a_source(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"3o!"), encoding="utf-8"))
    assert cli.json("run - -g 1")["bbox"] == [-1, 1, 2, 2]


def test_a_file_hides_the_pattern_of_its_name_but_a_folder_does_not(cli):
    Path("glider").write_text("3o!", encoding="utf-8")
    Path("acorn").mkdir()
    assert [cli.json(f"run {name} -g 0")["population"] for name in ("glider", "acorn")] == [3, 7]


def test_every_output_is_written(cli):
    cli.json("run glider -g 8 -o a.rle -o b.NPZ -o c.png -o d.gif --stride 2 --fps 10 --image-size 90")
    assert fl.load("a.rle") == fl.load("b.NPZ") == fl.pattern("glider").step(8)
    with Image.open("c.png") as picture, Image.open("d.gif") as film:
        assert np.array_equal(picture, fl.load("a.rle").to_image(size=90))
        assert (film.n_frames, max(film.size), film.info["duration"]) == (5, 90, 100)


def test_a_window_may_start_at_negative_coordinates(cli):
    cli.json("run glider -g 0 -o a.png --window -5,-10,5,10 --image-size 200")
    with Image.open("a.png") as picture:
        assert np.array_equal(picture, fl.pattern("glider").to_image(window=(-5, -10, 5, 10), size=200))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_one_failed_output_does_not_lose_the_others(cli):
    os.symlink("/dev/full", "full.rle")
    assert "full.rle: No space left" in cli("run glider -g 4 -o full.rle -o kept.rle").errors[0]
    assert fl.load("kept.rle").generation == 4


@pytest.mark.parametrize("options", ["", "--verify", "--size 20x20", "--size 20x20 --backend reference"])
def test_populations_has_every_generation(cli, options):
    cli.json(f"run r-pentomino -g 70 --populations p.csv {options}")
    grid = fl.pattern("r-pentomino", shape=(20, 20) if "size" in options else None)
    rows = ["0,5", *(f"{generation},{grid.step().population}" for generation in range(1, 71))]
    assert Path("p.csv").read_text(encoding="utf-8").splitlines() == ["generation,population", *rows]


@pytest.mark.parametrize(
    ("source", "generation", "kind"),
    [("diehard", 130, "empty"), ("r-pentomino", 1103, None), ("glider", 0, "spaceship")],
)
def test_until_stable_stops_at_the_fate(cli, source, generation, kind):
    record = cli.json(f"run {source} --until-stable")
    assert (record["generation"], record["fate"]["kind"]) == (generation, kind)


def test_until_stable_says_when_it_met_the_limit(cli):
    out = cli("run gosper-gun --until-stable -g 100").out
    assert {"generation  100", "fate        no repeat within 100 generations"} <= set(out.splitlines())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk glider", "invalid choice"),
        ("run glider", "-g N"),
        ("run glider --gen 4", "unrecognized"),
        ("run glider -g 1 --to 1", "not allowed"),
        ("run glider -g -1", "whole number"),
        ("run glider -g 1e999", "more than 250 digits"),
        ("run glidr -g 1", "did you mean 'glider'"),
        ("run absent.rle -g 1", "absent.rle: No such file"),
        ("run . -g 1", "directory"),
        ("run glider -g 1 -r B9", "B9"),
        ("run glider -g 1 --size 0x4", "WIDTHxHEIGHT"),
        ("run glider -g 1 --size 2x2", "does not fit"),
        ("run glider -g 1 --boundary wrap", "size"),
        ("run glider -g 1 --size 9x9 --boundary wrap,round", "unknown boundary"),
        ("run glider -g 1 --threads 0", "at least 1"),
        ("run glider -g 1 --seed 1", "soup"),
        ("run soup -g 1", "--size"),
        ("run soup -g 1 --size 9x9 --density nan", "density"),
        ("run soup -g 1 --size 9x9 --seed -1", "seed"),
        ("run soup -g 1 --size 100000000x100000000", "memory"),
        ("run glider -g 1 --every 5", "--checkpoint"),
        ("run glider -g 1 --fps 5", ".gif"),
        ("run glider -g 1 --image-size 5", ".png"),
        ("run glider -g 1 -o a.png --window 3,3,3,9", "empty"),
        ("run glider -g 1 -o a.gif --fps 0", "fps"),
        # These would never end if they were not refused before the run.
        ("run gosper-gun -g 1e15 -o a.rle -o absent/b.rle", "absent/b.rle: No such file"),
        ("run gosper-gun -g 1e15 -o a.gif -o absent/b.png", "absent/b.png: No such file"),
        ("run gosper-gun -g 1e15 -o a.jpg", ".png, .gif"),
        ("run gosper-gun -g 1e15 -o a.png --image-size 60000", "limit"),
        ("run gosper-gun -g 1e15 -o a.cells -r B3/S23/C3", "two states"),
        ("run gosper-gun -g 1e15 --populations absent/p.csv", "absent/p.csv: No such file"),
        ("run gosper-gun -g 1e15 --populations a.rle -o a.rle", "overwrite"),
        ("run gosper-gun -g 1e15 --checkpoint absent/c.npz", "absent/c.npz: No such file"),
        ("run gosper-gun -g 1e15 --checkpoint c.rle", ".npz"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, line, cause):
    assert cause in cli.refusal(line)
    assert os.listdir() == []


def test_errors_cannot_drive_the_terminal(cli):
    assert "a\\x1b[2J\\n.rle" in cli.refusal("run 'a\x1b[2J\n.rle' -g 1")


def test_a_warning_is_one_line(cli):
    status, _, (warning,) = cli("run glider -g 4 -o a.cells")
    assert status == 0
    assert warning.startswith("fastlife: warning: a.cells:")


def test_a_wrong_kernel_fails_verification_and_saves_nothing(cli):
    with fakes.wrong_cell(0, 0):
        status, _, (error,) = cli("run glider --size 20x20 -g 4 --verify -o a.rle --checkpoint c.npz")
    assert (status, os.listdir()) == (1, [])
    assert "cell (0, 0) at generation 4" in error


def test_the_stopwatch_leaves_out_compiling(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def slow_pass(engine):
        with event.trigger_event("numba:compiler_lock"):
            clock[0] += 100
        clock[0] += 1

    timer = stopwatch.Stopwatch()
    with fakes.after_each_pass(slow_pass):
        run = fl.Grid([[1]], backend="reference")._run.step(1, timer)
        clock[0] += 10
        run.step(1, timer)
    assert timer.seconds == 2


def test_a_rate_that_counts_skipped_cells_says_so(cli):
    line = "run glider --size 32x32 --boundary wrap -g"
    assert not cli.json(f"{line} 100")["includes_skipped"]
    assert "skipped" not in cli(f"{line} 100").out
    record = cli.json(f"{line} 1e15")
    assert (record["includes_skipped"], record["generation"], record["population"]) == (True, 10**15, 5)
    assert "counting cells that were skipped" in cli(f"{line} 1e15").out


@pytest.mark.parametrize(("every", "lag"), [("log", 1), ("log", 2), ("1", 2), ("7", 30)])
def test_a_series_may_be_logarithmic_and_lagged_and_still_resumes(cli, every, lag):
    command = (
        f"run soup --size 40 --seed 1 --series a.csv --series-every {every} --lag {lag} --checkpoint j.npz"
    )
    assert [cli(f"{command} --to {last}").status for last in (20, 33, 130)] == [0, 0, 0]
    decades = [0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 63, 79, 100, 126]
    wanted, board = decades if every == "log" else range(0, 131, int(every)), fl.soup((40, 40), seed=1)
    expected = np.column_stack([wanted, fl.populations(board, wanted), fl.activity(board, wanted, lag=lag)])
    np.testing.assert_array_equal(np.loadtxt("a.csv", int, delimiter=",", skiprows=1), expected)


@pytest.mark.parametrize(
    ("text", "value"), [("2^60", 2**60), ("2**60", 2**60), ("1e30", 10**30), ("1_000", 1000)]
)
def test_generations_are_read_exactly(cli, text, value):
    assert cli.json(f"run blinker -g {text}")["generation"] == value

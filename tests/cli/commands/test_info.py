from pathlib import Path

import pytest

import fastlife as fl
from fastlife._experiments.fates.verdicts import velocity


@pytest.mark.parametrize(
    ("source", "fate"),
    [
        ("block", "still life"),
        ("pulsar", "oscillator, period 3"),
        ("glider", "spaceship, period 4, c/4 diagonal"),
        ("lwss", "spaceship, period 4, c/2 orthogonal"),
        ("diehard", "empty, after 130 generations"),
        ("r-pentomino", "stable but for escaping spaceships, after 1103 generations"),
        ("glider --size 8x8 --boundary wrap", "oscillator, period 32"),
        ("gosper-gun -g 200", "no repeat within 200 generations"),
        ("block -g 0", "not looked for; -g N sets how far"),
    ],
)
def test_fates(cli, source, fate):
    assert f"fate        {fate}" in cli(f"info {source}").out.splitlines()


@pytest.mark.parametrize(
    ("motion", "words"),
    [((0, -2, 5), "2c/5 orthogonal"), ((1, 0, 1), "c orthogonal"), ((-1, 2, 6), "(2,1)c/6 oblique")],
)
def test_velocities(motion, words):
    assert velocity(*motion) == words


def test_finished_ash_has_no_time_left_to_run(cli):
    fl.pattern("r-pentomino").step(1200).save("ash.rle")
    assert "fate        stable but for escaping spaceships" in cli("info ash.rle").out.splitlines()


@pytest.mark.parametrize("source", ["soup", "glider"])
def test_a_board_too_large_to_survey_is_refused(cli, source):
    assert "memory" in cli.refusal(f"info {source} --size 1000000000x1000000000")


def test_a_spaceship_in_json(cli):
    fate = cli.json("info glider")["fate"]
    assert fate.items() >= {"kind": "spaceship", "period": 4, "transient": 0, "displacement": [1, 1]}.items()


def test_a_checkpoint_shows_its_record(cli):
    grid = fl.Grid.random((30, 70), 0.25, seed=9, rule="B36/S23", boundary=("wrap", "mirror")).step(6)
    grid.save("c.npz")
    record = cli.json("info c.npz -g 0")
    assert (record["population"], record["bbox"]) == (grid.population, list(grid.bbox))
    wanted = {"format": "npz", "generation": 6, "rule": "B36/S23", "shape": [30, 70], "seed": 9}
    assert record.items() >= wanted.items()
    lines = set(cli("info c.npz -g 0").out.splitlines())
    assert {"size        70x30", "boundary    wrap,mirror", "density     0.25"} <= lines


def test_a_large_board_is_surveyed_in_bands_and_not_searched(cli):
    record = cli.json("info glider --size 40000x40000")
    assert (record["population"], record["bbox"]) == (5, [19999, 19999, 20002, 20002])
    assert record["fate"] is None


def test_file_text_cannot_drive_the_terminal(cli):
    grid = fl.pattern("block")
    grid.metadata.update({"name": "a\x1b]0;b\x07", "comments": ["c\rd"], "\x1b[2J": {"e": "\x9b"}})
    grid.save("a.npz")
    for options in ("", "--json"):
        out = cli(f"info a.npz {options}").out
        assert out.replace("\n", "").isprintable()
        assert "]0;b" in out


def test_a_generation_of_thousands_of_digits_is_printed(cli):
    Path("a.rle").write_text(f"#CXRLE Gen={'9' * 5000}\nx = 2, y = 2\n2o$2o!", encoding="utf-8")
    assert "9" * 5000 in cli("info a.rle --json").out
    assert f"generation  1{'0' * 5000}" in cli("run a.rle -g 1").out


def test_the_address_of_a_catagolue_page_is_no_file(cli):
    assert cli.json("info https://catagolue.hatsya.com/object/xp2_7e/b3s23 -g 0")["population"] == 6

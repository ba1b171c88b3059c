"""Which files a command may replace."""

import os
from pathlib import Path

import pytest

import fastlife as fl
from tests import fakes

BLINKER = "run blinker --size 5x5 --backend reference -g 2"
SWEEP = "sweep --count 2 --size 4 -g 9 --backend reference"
# The command that makes each resumable file.
RESUMABLE = {
    "job.npz": f"{BLINKER} --checkpoint",
    "rows.csv": f"{SWEEP} -o",
    "rows.json": f"{SWEEP} --format jsonl -o",
    "means.csv": f"{SWEEP} --series",
    "search.csv": "census --soups 1 --root a -o",
    "search.json": "census --soups 1 --root a -o",
}
# Each takes a file of these extensions, or of any.
WRITERS = {
    f"{BLINKER} -o": (".npz",),
    f"{BLINKER} --populations": "",
    f"{BLINKER} --series": "",
    "run glider -g 1 --checkpoint": (".npz",),
    "census glider -o": (".csv", ".json"),
    "census --soups 1 --root b -o": (".csv", ".json"),
    f"{SWEEP} --seed 5 --format csv -o": "",
    f"{SWEEP} --seed 5 --series": "",
    "bench -o": "",
}


@pytest.mark.parametrize("name", RESUMABLE)
def test_no_command_replaces_another_jobs_resumable_file(cli, name):
    assert cli(f"{RESUMABLE[name]} {name}").status == 0
    before = Path(name).read_bytes()
    for writer, extensions in WRITERS.items():
        if name.endswith(extensions):
            assert "remove it, or name another" in cli.refusal(f"{writer} {name}"), writer
    assert (os.listdir(), Path(name).read_bytes()) == ([name], before)


@pytest.mark.parametrize(
    "line",
    [
        "census b.csv --boundary wrap -o b.csv",
        "census b.csv --boundary wrap -o link.csv",
        "run b.csv -g 1 --populations ./b.csv",
        "run b.csv -g 1 --series hard.csv",
        "run b.csv -g 1 -o link.png",
        "sweep --rules rules.csv -o rules.csv",
    ],
)
def test_an_input_does_not_become_something_else(cli, line):
    Path("b.csv").write_text(cells := "0,0,0,0\n0,1,1,0\n0,1,1,0\n0,0,0,0\n", encoding="utf-8")
    Path("rules.csv").write_text("B3/S23\n", encoding="utf-8")
    for link in "link.csv", "link.png":
        os.symlink("b.csv", link)
    os.link("b.csv", "hard.csv")
    assert "which the command also uses" in cli.refusal(line)
    assert (Path("b.csv").read_text(encoding="utf-8"), Path("rules.csv").read_text(encoding="utf-8")) == (
        cells,
        "B3/S23\n",
    )


@pytest.mark.parametrize(
    "line",
    [
        "run glider -r Halo.rule -g 1 --populations Halo.rule",
        "run soup --size 4 -r Halo.rule -g 1 --series ./Halo.rule",
        "run glider -r Halo.rule -g 1 -o link.rle",
        "census glider -r Halo.rule -o link.csv",
        "census glider -r Halo.rule -o hard.csv",
        "sweep -r Halo.rule --series hard.csv",
        "run glider -r Halo -g 1 --populations Halo.rule",
    ],
)
def test_a_rule_file_is_not_overwritten(cli, line):
    table = "@RULE Halo\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:rotate4\n0,1,0,0,0,2\n"
    Path("Halo.rule").write_text(table, encoding="utf-8")
    for link in "link.rle", "link.csv":
        os.symlink("Halo.rule", link)
    os.link("Halo.rule", "hard.csv")
    assert "would overwrite" in cli.refusal(line)
    assert Path("Halo.rule").read_text(encoding="utf-8") == table


def test_ordinary_files_are_overwritten_and_a_grid_may_replace_its_source(cli):
    for _ in range(2):
        cli.json("run glider -g 4 -o a.npz -o a.rle -o a.rle -o a.png --populations p.csv")
        cli.json("census glider -o c.csv")
    cli.json("run a.rle -g 4 -o a.rle --series c.csv")
    cli.json("run a.npz -g 4 --checkpoint j.npz")
    cli.json("run j.npz -g 4 -o j.npz")
    assert [fl.load(name).generation for name in ("a.rle", "j.npz")] == [8, 12]


def test_the_checkpoint_of_a_running_job_is_no_output_for_another_command(cli):
    seen = []
    with fakes.at_generation(1, lambda: seen.append(cli.refusal("run glider -g 1 -o j.npz"))):
        cli.json(f"{BLINKER} --checkpoint j.npz")
    assert "another fastlife command is writing j.npz" in seen[0]


def test_a_search_that_has_lost_rows_is_refused_and_an_older_file_resumes(cli):
    line = "census --root a -o s.csv --soups"
    cli.json(f"{line} 3")
    three = Path("s.csv").read_text(encoding="utf-8")
    for length in range(three.index("\n") + 2, len(three), 7):
        Path("s.csv").write_text(three[:length], encoding="utf-8")
        assert "remove it" in cli.refusal(f"{line} 5")
        assert Path("s.csv").read_text(encoding="utf-8") == three[:length]
    Path("s.csv").write_text("".join(three.splitlines(keepends=True)[:-1]), encoding="utf-8")
    assert "has lost some of its rows" in cli.refusal(f"{line} 5")

    Path("s.csv").write_text(
        "".join(row.rpartition(",")[0] + "\n" for row in three.splitlines()), encoding="utf-8"
    )
    assert "already has 3" in cli(f"{line} 5").errors[0]
    cli.json("census --root a -o whole.csv --soups 5")
    assert Path("s.csv").read_text(encoding="utf-8") == Path("whole.csv").read_text(encoding="utf-8")

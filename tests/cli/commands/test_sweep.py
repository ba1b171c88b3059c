import csv
import io
import json
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._experiments.fates.sweeps import Sweep

SWEEP = "sweep -r life -r b36s23 --size 12x8 --density 0.2,0.5 --count 3 -g 60 --seed 4"


def expected_rows(rules=("life", "b36s23"), boundary="wrap"):
    table = fl.sweep(
        rules, shape=(8, 12), densities=[0.2, 0.5], count=3, generations=60, seed=4, boundary=boundary
    )
    return [dict(zip(table.dtype.names, row, strict=True)) for row in table.tolist()]


def test_json_lines_hold_the_rows_of_the_library_and_the_settings(cli):
    status, out, errors = cli(f"{SWEEP} --format jsonl")
    settings = {"width": 12, "height": 8, "boundary": "wrap", "generations": 60}
    assert (status, errors) == (0, [])
    assert [json.loads(line) for line in out.splitlines()] == [row | settings for row in expected_rows()]


def test_csv_quotes_commas_and_rules_can_come_from_a_file(cli):
    ranged = "R2,C2,S3-8,B4-6,NN"
    Path("rules.txt").write_bytes(f"\ufeff# a list\r\n\r\n{ranged}\r\n".encode())
    rows = list(csv.DictReader(io.StringIO(cli(f"{SWEEP} --rules rules.txt --boundary dead,wrap").out)))
    settings = {"width": 12, "height": 8, "boundary": "dead,wrap", "generations": 60}
    expected = [row | settings for row in expected_rows(["life", "b36s23", ranged], ("dead", "wrap"))]
    assert rows == [{name: str(value) for name, value in row.items()} for row in expected]


def test_a_row_can_be_rerun_alone(cli):
    row = json.loads(cli(f"{SWEEP} --format jsonl").out.splitlines()[-1])
    record = cli.json(
        "run soup --size {width}x{height} --density {density} --seed {seed} -r {rule} --boundary {boundary} "
        "-g {generations}".format(**row)
    )
    assert record["population"] / (12 * 8) == row["final_density"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_cut_anywhere_is_completed(cli, name):
    cli(f"{SWEEP} -o {name}")
    whole = Path(name).read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in (0, 3, ends[0] - 1, ends[0], ends[4] + 5, ends[7] - 20, ends[7] - 1, ends[7], len(whole)):
        for padding in (b"", bytes(5000)) if cut < len(whole) else (b"",):
            Path(name).write_bytes(whole[:cut] + padding)
            assert cli(f"{SWEEP} -o {name}").status == 0
            assert Path(name).read_bytes() == whole


def test_an_interrupt_keeps_finished_rows_and_they_are_not_run_again(cli, monkeypatch):
    batches, starts = Sweep.batches, []

    def interrupted(plan, start):
        starts.append(start)
        rows = next(batches(plan, start))
        yield rows[:7]
        if len(rows) > 7:
            raise KeyboardInterrupt

    whole = cli(SWEEP).out
    monkeypatch.setattr(Sweep, "batches", interrupted)
    assert [cli(f"{SWEEP} -o a.csv").status for _ in range(2)] == [130, 0]
    assert (starts, Path("a.csv").read_text()) == ([0, 7], whole)


@pytest.mark.parametrize(
    "other",
    [
        SWEEP + " --seed 5",
        SWEEP + " -g 600",
        SWEEP + " --size 8x12",
        SWEEP + " --boundary dead",
        SWEEP + " --count 4",
        SWEEP + " --density 0.7",
        SWEEP + " --format jsonl",
        SWEEP.replace("-r b36s23", ""),
    ],
)
def test_another_sweeps_file_is_refused_and_kept(cli, other):
    cli(f"{SWEEP} -o a.csv")
    before = Path("a.csv").read_bytes()
    assert "not from this sweep" in cli.refusal(f"{other} -o a.csv")
    assert Path("a.csv").read_bytes() == before


def test_an_unrelated_file_without_a_newline_is_not_taken_for_a_torn_row(cli):
    Path("a.csv").write_text("notes")
    assert "not from this sweep" in cli.refusal(f"{SWEEP} -o a.csv")
    assert Path("a.csv").read_text() == "notes"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--density 2 -o a.csv", "density"),
        ("--density 0.1,x", "numbers"),
        ("--boundary expand -o a.csv", "bounded"),
        ("--rules rules.txt", "rules.txt: line 2"),
        ("-o a.txt", "--format"),
        ("-o absent/a.csv", "No such file"),
    ],
)
def test_bad_input_gets_one_line(cli, options, cause):
    Path("rules.txt").write_text("Life\n=1+1\n", "utf-16")  # as PowerShell redirects it
    assert cause in cli.refusal(f"sweep {options}")
    assert not Path("a.csv").exists()

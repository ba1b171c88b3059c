import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._experiments.sweeps import plan as sweep_plan
from fastlife._experiments.sweeps.plan import Sweep

SWEEP = "sweep -r life -r b36s23 --size 12x8 --density 0.2,0.5 --count 3 -g 60 --seed 4"


def expected_rows(rules=("life", "b36s23"), boundary="wrap"):
    table = fl.sweep(
        rules, shape=(8, 12), densities=[0.2, 0.5], count=3, generations=60, seed=4, boundary=boundary
    )
    return [dict(zip(table.dtype.names, row, strict=True)) for row in table.tolist()]


def test_json_lines_hold_the_rows_of_the_library_and_the_settings(cli):
    status, out, errors = cli(f"{SWEEP} --format jsonl")
    settings = {"width": 12, "height": 8, "boundary": "wrap", "generations": 60}
    unsettled = sum(row["outcome"] == "changing" for row in expected_rows())
    assert (status, len(errors)) == (0, 1)
    assert f" {unsettled} of the 12 soups did not settle" in errors[0]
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


def test_an_interrupt_keeps_finished_soups_and_they_are_not_run_again(cli, monkeypatch):
    compute, starts = Sweep.compute, []

    def interrupted(plan, task):
        starts.append(task.start)
        if len(starts) == 8:
            raise KeyboardInterrupt
        return compute(plan, task)

    whole = cli(f"{SWEEP} --series whole.csv")
    monkeypatch.setattr(Sweep, "compute", interrupted)
    monkeypatch.setattr(sweep_plan, "BATCH_BYTES", 1)
    stopped, resumed = (cli(f"{SWEEP} -o a.csv --series s.csv") for _ in range(2))
    assert (stopped.status, resumed.status, resumed.errors[-1]) == (130, 0, whole.errors[-1])
    assert starts == [*range(8), *range(7, 12)]
    assert Path("a.csv").read_bytes() == whole.out.encode()
    assert Path("s.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "s.csv", "whole.csv"]


STUDY = "sweep --size 8,12x6 --update 0.8,1 --birth 0.01 --count 3 -g 45"
STUDY += " --series s.csv --series-every log --lag 2"


def test_the_series_has_the_mean_and_standard_error_of_the_rows_soups(cli):
    outcome = cli(f"{STUDY} --format jsonl")
    rows = [json.loads(line) for line in outcome.out.splitlines()]
    series = np.genfromtxt("s.csv", None, delimiter=",", names=True, encoding="utf-8").reshape(4, -1)
    assert (len(rows), outcome.errors) == (12, [])
    for number, lines in enumerate(series):
        measured = []
        for row in rows[3 * number : 3 * number + 3]:
            board, noise = (
                fl.soup((row["height"], row["width"]), seed=row["seed"]),
                [row[name] for name in ("update", "birth", "death", "seed")],
            )
            options = {"boundary": "wrap", "noise": fl.Noise(*noise)}
            stepped = [board]
            for generation in range(45):
                stepped.append(fl.reference.step(stepped[-1], first_generation=generation, **options))
            frames = np.array(stepped)
            assert (row["final_density"], row["period"]) == (frames[-1].mean(), -1)
            now, later = frames[lines["generation"]], frames[lines["generation"] + 2]
            measured.append([now.mean(axis=(1, 2)), (now != later).mean(axis=(1, 2))])
        assert lines[["width", "update", "soups", "generation"]][-1].tolist() == (
            row["width"],
            row["update"],
            3,
            40,
        )
        means, errors = np.mean(measured, axis=0), np.std(measured, axis=0, ddof=1) / 3**0.5
        np.testing.assert_allclose([lines["density_mean"], lines["activity_mean"]], means)
        np.testing.assert_allclose([lines["density_error"], lines["activity_error"]], errors, atol=1e-15)


def test_a_series_cut_anywhere_is_completed_and_another_sweeps_is_refused(cli):
    cli(f"{STUDY} -o a.csv")
    whole, rows = Path("s.csv").read_bytes(), Path("a.csv").read_bytes()
    for cut in (0, 5, len(whole) // 2, len(whole) - 1):
        Path("s.csv").write_bytes(whole[:cut])
        assert cli(f"{STUDY} -o a.csv").status == 0
        assert (Path("s.csv").read_bytes(), Path("a.csv").read_bytes()) == (whole, rows)
    for other in ("--seed 1", "--lag 1", "--series-every 2", "--count 4", "--death 0.5"):
        assert "not from this sweep" in cli.refusal(f"{STUDY} {other}")
    assert Path("s.csv").read_bytes() == whole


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
    Path("a.csv").write_text("notes", encoding="utf-8")
    assert "not from this sweep" in cli.refusal(f"{SWEEP} -o a.csv")
    assert Path("a.csv").read_text(encoding="utf-8") == "notes"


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


def test_a_rule_file_is_swept_and_an_edited_one_does_not_resume(cli):
    table = "n_states:3\nneighborhood:vonNeumann\nsymmetries:rotate4\n0,1,0,0,0,"
    line = "sweep -r life -r =X.table --size 6 --count 2 -g 9 --backend reference -o a.csv"
    Path("=X.table").write_text(f"{table}1", encoding="utf-8")
    assert cli(line).status == 0
    assert Path("a.csv").read_text(encoding="utf-8").splitlines()[-1].startswith("'=X,")
    assert "already has 4" in cli(line).errors[0]
    Path("=X.table").write_text(f"{table}2", encoding="utf-8")
    assert "row 3 differs" in cli.refusal(f"{line} --series new.csv")
    assert not Path("new.csv").exists()

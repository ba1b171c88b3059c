"""Nothing that goes wrong with a file or a stream loses a run."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._jobs import claims
from tests import fakes
from tests.processes import ROOT

needs_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
BLINKER = "run blinker --size 5x5 --backend reference"


def kept(errors):
    """The checkpoint that the last message names."""
    return re.search(r"is kept in (\S+),", errors[-1])[1]


@pytest.mark.parametrize(
    ("options", "name"), [("", "fastlife-"), ("--checkpoint c.npz", "c.npz"), ("-o b.npz", "b.npz")]
)
def test_a_late_failure_keeps_the_result_the_other_outputs_and_a_checkpoint(cli, options, name):
    Path("far.rle").write_text("2o$2o999999$999999b2o$999999b2o!", encoding="utf-8")
    status, out, errors = cli(f"run far.rle -g 2 --backend reference -o a.cells -o a.rle --json {options}")
    assert (status, json.loads(out)["population"]) == (2, 8)
    assert "a.cells: an area" in errors[-2]
    assert kept(errors).startswith(name)
    assert fl.load(kept(errors)) == fl.load("a.rle")
    assert fl.load(kept(errors)).generation == 2


@needs_full_disk
@pytest.mark.parametrize("options", ["-o full.gif", "-o full.npz", "--populations full.csv"])
def test_every_kind_of_output_may_meet_a_full_disk(cli, options):
    os.symlink("/dev/full", name := options.split()[1])
    status, out, errors = cli(f"{BLINKER} -g 3 -o a.rle {options}")
    assert (status, "population  3" in out) == (2, True)
    assert f"{name}: No space left" in errors[0]
    assert fl.load(kept(errors)).generation == fl.load("a.rle").generation == 3


@needs_full_disk
def test_a_failed_series_ends_the_run_and_saves_it_first(cli):
    status, out, errors = cli(f"{BLINKER} --to 1e9 --checkpoint c.npz --populations /dev/full")
    assert (status, out, kept(errors)) == (2, "", "c.npz")
    assert "/dev/full: No space left" in errors[0]
    assert cli.json(f"{BLINKER} --to 3000 --checkpoint c.npz")["resumed_from"] > 0


def test_a_checkpoint_whose_folder_has_gone_is_saved_elsewhere(cli):
    os.mkdir("jobs")
    with fakes.at_generation(4, lambda: os.rename("jobs", "gone")):
        status, _, errors = cli("run glider --size 9x9 -g 20 --checkpoint jobs/c.npz --every 5")
    assert (status, len(errors), fl.load(kept(errors)).generation) == (2, 2, 5)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("sweep --count 2 -o", "a.csv"),
        (f"{BLINKER} -g 1 --checkpoint", "a.npz"),
        (f"{BLINKER} -g 1 --populations", "a.csv"),
        (f"{BLINKER} -g 1 --series", "a.csv"),
        (f"{BLINKER} -g 1 -o", "a.npz"),
        (f"{BLINKER} -g 1 -o", "a.gif"),
        ("sweep --count 2 --series", "a.csv"),
        ("census glider -o", "a.csv"),
        ("census --soups 1 --root a -o", "a.json"),
        ("bench -o", "a.json"),
    ],
)
def test_a_second_writer_is_refused(cli, line, name):
    with claims._locked(name):
        assert f"another fastlife command is writing ./{name}" in cli.refusal(f"{line} ./{name}")
    assert os.listdir() == []


def fail_to_lock(number, monkeypatch):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    claims._warn_of_no_locks.cache_clear()


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gives_one_warning(cli, monkeypatch, number):
    fail_to_lock(number, monkeypatch)
    status, _, (warning,) = cli(f"{BLINKER} -g 3 --checkpoint c.npz --populations p.csv")
    assert (status, fl.load("c.npz").generation) == (0, 3)
    assert "warning: this file system has no locks" in warning
    assert sorted(os.listdir()) == ["c.npz", "p.csv"]


def test_any_other_failure_to_lock_names_the_file(cli, monkeypatch):
    fail_to_lock(errno.EIO, monkeypatch)
    assert f"c.npz: {os.strerror(errno.EIO)}" in cli.refusal(f"{BLINKER} -g 3 --checkpoint c.npz")


def test_a_job_holds_its_checkpoint_while_it_runs(cli):
    line, seen = "run glider --size 9x9 -g 9 --checkpoint c.npz", []
    with fakes.at_generation(4, lambda: seen.append(cli.refusal(line))):
        cli.json(line)
    assert "another fastlife command" in seen[0]
    assert os.listdir() == ["c.npz"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("tail", "status"),
    [("<&- >&- 2>&-", 0), (">&{0} 2>&{0}", 141), ("--populations /dev/stdout >&{0}", 141)],
)
def test_closed_streams_stop_no_file(tmp_path, tail, status):
    reader, writer = os.pipe()
    os.close(reader)
    (tmp_path / "a.rle").write_text(
        "#C rule: HighLife\n3o!", encoding="utf-8"
    )  # It gives a warning before the run.
    line = f'"$0" -m fastlife run a.rle --backend reference -g 2000 -o b.rle {tail.format(writer)}'
    done = subprocess.run(
        ["bash", "-c", line, sys.executable],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        pass_fds=[writer],
    )
    os.close(writer)
    assert (done.returncode, fl.load(tmp_path / "b.rle", rule="Life").generation) == (status, 2000)


def test_json_never_holds_nan(cli):
    Path("a.rle").write_text(
        '#C fastlife: {"metadata": {"density": NaN, "scores": [1e999]}}\n3o!', encoding="utf-8"
    )
    assert cli.json("info a.rle -g 0")["metadata"] == {"density": None, "scores": [None]}


def test_invert_is_for_files(cli):
    Path("a.txt").write_text("--\n-X\n", encoding="utf-8")
    assert cli.json("info a.txt --invert -g 0")["population"] == 3
    assert "--invert goes only with a file" in cli.refusal("info glider --invert")


@pytest.mark.parametrize("command", ["run -g 1", "info"])
def test_a_rule_too_wide_for_the_plane_names_its_file_and_the_remedy(cli, command):
    Path("wide.rle").write_text("x = 3, y = 1, rule = R20,C0,M1,S3..9,B3..3,NM\n3o!", encoding="utf-8")
    assert re.search("wide.rle: .*radius 20.*board size", cli.refusal(f"{command} wide.rle"))
    with pytest.raises(fl.RuleError, match=r"^wide\.rle: .*board size"):
        fl.load("wide.rle")


@pytest.mark.parametrize("seed", ["a\r=1+1", "\ud800"], ids=["a formula", "half a character"])
def test_a_seed_that_is_no_number_does_not_reach_a_csv(cli, seed):
    Path("a.rle").write_text(
        f"#C fastlife: {json.dumps({'metadata': {'seed': seed}})}\n2o$2o!", encoding="utf-8"
    )
    cli.json("census a.rle -o c.csv")
    assert Path("c.csv").read_bytes() == b"apgcode,name,count,rule,seed\nxs4_33,block,1,B3/S23,\n"


def test_deep_metadata_gets_one_line(cli):
    Path("a.rle").write_text(
        '#C fastlife: {"metadata": {"a": ' + "[" * 600 + "]" * 600 + "}}\n3o!", encoding="utf-8"
    )
    assert "nested at most 200 deep" in cli.refusal("info a.rle")

"""The search of standard soups, against apgsearch's counts and against the census of each soup alone."""

import hashlib
import json
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastlife as fl
from fastlife._experiments.objects import search
from fastlife._experiments.objects.soups import SYMMETRIES
from tests.cli.conftest import cli  # noqa: F401

ROOT = "k_fastlife"
SEARCH = f"census --root {ROOT} --soups"
# From lifelib 2.5.6: the start of the SHA-256 of each soup's cells, and its population at generation 65,536.
LIFELIB_SOUPS = [
    ("C1", "k_fastlife0", "6a1033b3", 71),
    ("8x32", "k_fastlife0", "c543bd7c", 59),
    ("4x64", "k_fastlife0", "26811067", 174),
    ("2x128", "k_fastlife0", "690c44ca", 54),
    ("1x256", "k_fastlife0", "c9407a04", 90),
    ("C2_1", "k_fastlife0", "ea073181", 42),
    ("C2_2", "k_fastlife0", "f4ee91ad", 116),
    ("C2_2", "l_fastlife0", "e36d7950", 586),
    ("C2_4", "k_fastlife0", "2b5cef21", 64),
    ("C4_1", "k_fastlife0", "f941d915", 136),
    ("C4_4", "k_fastlife0", "97ea23a4", 32),
    ("D2_+1", "k_fastlife0", "efd0311e", 268),
    ("D2_+2", "k_fastlife0", "c11cabdd", 70),
    ("D2_x", "k_fastlife0", "a4d41f62", 22),
    ("D4_+1", "k_fastlife0", "cf52145f", 156),
    ("D4_+2", "k_fastlife0", "f7751732", 60),
    ("D4_+4", "k_fastlife0", "0f7193a3", 32),
    ("D4_x1", "k_fastlife0", "56d048c4", 548),
    ("D4_x4", "k_fastlife0", "48fae354", 108),
    ("D8_1", "k_fastlife0", "d9bcb759", 52),
    ("D8_4", "k_fastlife0", "5841b9fb", 96),
]
# What version 0.2.0 wrote for one soup.
OLD_FILES = {
    "a.csv": "apgcode,name,count,first_soup,root,rule,first,soups\n"
    "xp2_7,blinker,6,2,k_fastlife,B3/S23,2,1\n"
    "xs4_33,block,2,2,k_fastlife,B3/S23,2,1\n"
    "xs6_356,ship,1,2,k_fastlife,B3/S23,2,1\n",
    "a.json": '{"root": "k_fastlife", "rule": "B3/S23", "first": 2, "soups": 1, "objects": ['
    '{"apgcode": "xp2_7", "name": "blinker", "count": 6, "first_soup": 2}, '
    '{"apgcode": "xs4_33", "name": "block", "count": 2, "first_soup": 2}, '
    '{"apgcode": "xs6_356", "name": "ship", "count": 1, "first_soup": 2}]}\n',
}


def counts(*arguments, **options):
    return Counter(dict(fl.soup_census(*arguments, root=ROOT, **options)[["apgcode", "count"]].tolist()))


def one_by_one(indices, rule, symmetry):
    soups = [fl.catagolue_soup(f"{ROOT}{index}", symmetry) for index in indices]
    return sum((fl.census(soup, rule=rule, boundary="expand", backend="packed") for soup in soups), Counter())


def test_a_soup_is_its_digest():
    soup = fl.catagolue_soup("k_fastlife0")
    assert (np.packbits(soup)[:4].tobytes().hex(), soup.sum(), soup.shape) == ("422f89a0", 121, (16, 16))


@pytest.mark.parametrize(("symmetry", "name", "digest", "population"), LIFELIB_SOUPS)
def test_symmetric_soups_are_lifelibs(symmetry, name, digest, population):
    soup = fl.catagolue_soup(name, symmetry)
    places = np.argwhere(soup)
    cells = np.column_stack([places - places.min(axis=0), soup[soup > 0]]).astype("<i8")
    assert hashlib.sha256(cells.tobytes()).hexdigest().startswith(digest)
    assert fl.Grid(soup, boundary="expand", backend="packed").step(65_536).population == population


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (0, "xs4_33:4 xs6_696:4 xp2_7:3 xq4_153:2 xs7_2596:1 xs5_253:1"),
        (1, "xp2_7:86 xs4_33:74 xs6_696:62 xq4_153:18 xs7_2596:14 xs5_253:5 xs8_6996:2 xs6_356:2 xs4_252:2"),
        (4, "xs6_696:2 xs4_33:2 xs7_25ac:1 xs7_2596:1"),
        (9, "xp2_7:10 xs4_33:2 xs5_253:1 xp3_co9nas0san9oczgoldlo0oldlogz1047210127401:1"),
        (210, "xs4_33:7 xp2_7:5 xs6_696:4 xq4_153:4 xs5_253:3 xs7_2596:1 xs4_252:1 xq4_27dee6:1"),
        (333, ""),
    ],
)
def test_single_soups_give_apgsearchs_counts(index, expected):
    assert counts(1, first=index) == {
        pair.split(":")[0]: int(pair.split(":")[1]) for pair in expected.split()
    }


def test_a_reaction_that_meets_an_erased_glider_between_two_looks():
    """The soup ends with 249 cells, which these objects have."""
    expected = {"xs4_33": 19, "xs6_696": 15, "xp2_7": 14, "xs5_253": 3, "xs7_2596": 3, "xq4_153": 1}
    assert counts(1, first=2283) == expected
    assert fl.Grid(fl.catagolue_soup(f"{ROOT}2283"), boundary="expand").step(5000).population == 249


@pytest.mark.parametrize(
    ("rule", "symmetry", "count"),
    [
        (None, "C1", 25),
        ("B36/S125", "C1", 8),
        (None, "D8_1", 8),
        (None, "1x256", 8),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(None, "C1", 600), ("B36/S23", "C1", 60), ("B2n3/S23-q", "C1", 40)]
            + [(None, symmetry, 40) for symmetry in SYMMETRIES]
        ),
    ],
)
def test_the_compiled_loop_agrees_with_the_plane(rule, symmetry, count):
    expected = one_by_one(range(1000, 1000 + count), rule, symmetry)
    assert counts(count, first=1000, rule=rule, symmetry=symmetry) == expected


def test_threads_make_no_difference_and_ranges_add_up():
    table = fl.soup_census(600, root=ROOT, threads=1)
    assert np.array_equal(table, fl.soup_census(600, root=ROOT, threads=2))
    assert counts(250) + counts(350, first=250) == counts(600)
    assert list(table["count"]) == sorted(table["count"], reverse=True)
    for code, first in table[["apgcode", "first_soup"]].tolist()[-4:]:
        assert code in counts(1, first=first)
        assert code not in counts(first)


def test_an_explosion_is_reported():
    assert counts(2, rule="B2/S") == {"growing": 2}


def test_a_replicator_is_growing():
    table = fl.soup_census(1, root="u", first=116, rule="HighLife")
    assert table[["apgcode", "count"]].tolist() == [("growing", 1)]


def test_a_soup_that_outlasts_its_budget_is_not_growing(monkeypatch):
    monkeypatch.setattr(search, "MOST_GENERATIONS", 1000)
    assert counts(1, first=1) == {"unclassified": 1}


@pytest.mark.slow
def test_the_commonest_objects_have_their_published_shares():
    """Percentages of 1.77e14 objects in Catagolue's census of Life."""
    published = {
        **{"block": 30.888, "blinker": 28.685, "beehive": 16.369, "glider": 8.782, "loaf": 4.829},
        **{"boat": 4.465, "ship": 3.076, "tub": 0.972, "pond": 0.946, "long boat": 0.313, "toad": 0.219},
        **{"ship-tie": 0.159, "beacon": 0.068, "barge": 0.066, "half-bakery": 0.054},
    }
    table = fl.soup_census(100_000, root=ROOT)
    total = table["count"].sum()
    assert total / 100_000 == pytest.approx(21.845, rel=0.02)
    for name, count in table[["name", "count"]].tolist()[:15]:
        expected = published[name] * total / 100
        # Objects come in company, such as four blinkers, so the scatter is wider than Poisson's.
        assert abs(count - expected) < 8 * expected**0.5, name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"root": 5}, "root"),
        ({"first": -1}, "first"),
        ({"first": 2**63}, "2\\^63"),
        ({"symmetry": "D8"}, "use one of C1"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(fl.FastlifeError, match=cause):
        fl.soup_census(1, **{"root": "a", **arguments})


def test_the_command_counts_a_source(cli):  # noqa: F811
    record = cli.json("census pi-heptomino -o a.csv --backend packed")
    assert record["objects"][0] == {"apgcode": "xs4_33", "name": "block", "count": 6}
    assert pd.read_csv("a.csv")["count"].tolist() == [6, 5, 2]
    assert cli("census glider --backend packed").out.split()[3:] == ["1", "glider", "xq4_153"]


@pytest.mark.parametrize("path", ["a.csv", "a.json"])
def test_an_interrupted_search_keeps_its_results_and_resumes(cli, path, monkeypatch):  # noqa: F811
    make = search.make_soups

    def interrupted(names, symmetry):
        if f"{ROOT}20" in names:
            signal.raise_signal(signal.SIGTERM)
        return make(names, symmetry)

    with monkeypatch.context() as patch:
        patch.setattr(search, "make_soups", interrupted)
        status, out, (message,) = cli(f"{SEARCH} 200 -o {path} --json")
    assert (status, "resumes" in message) == (128 + signal.SIGTERM, True)
    assert 20 < json.loads(out)["soups"] < 200
    assert "already has" in cli(f"{SEARCH} 200 -o {path}").errors[0]
    cli.json(f"{SEARCH} 200 -o whole{path}")
    assert Path(path).read_bytes() == Path(f"whole{path}").read_bytes()
    for other in "100", "300 --first 1", "300 -r highlife", "300 --symmetry C2_1":
        assert "another search" in cli.refusal(f"{SEARCH} {other} -o {path}")


@pytest.mark.parametrize("path", OLD_FILES)
def test_a_file_from_before_symmetries_resumes_as_c1(cli, path):  # noqa: F811
    Path(path).write_text(OLD_FILES[path], encoding="utf-8")
    assert "symmetry C1" in cli.refusal(f"{SEARCH} 3 --first 2 --symmetry D8_1 -o {path}")
    status, out, (message,) = cli(f"{SEARCH} 3 --first 2 -o {path} --json")
    assert (status, "already has 1 of" in message) == (0, True)
    assert json.loads(out) == cli.json(f"{SEARCH} 3 --first 2")


@pytest.mark.parametrize("path", ["a.csv", "a.json"])
def test_a_symmetric_search_resumes_under_its_own_symmetry_alone(cli, path):  # noqa: F811
    cli.json(f"{SEARCH} 2 --symmetry D2_+1 -o {path}")
    assert "symmetry D2_+1" in cli.refusal(f"{SEARCH} 5 -o {path}")
    record = json.loads(cli(f"{SEARCH} 5 --symmetry D2_+1 -o {path} --json").out)
    assert {row["apgcode"]: row["count"] for row in record["objects"]} == counts(5, symmetry="D2_+1")


def test_a_root_stays_text_in_a_csv(cli):  # noqa: F811
    for count in 2, 3:
        assert cli(f"census --soups {count} --root '=1+1,\"' -o a.csv").status == 0
    assert set(pd.read_csv("a.csv")["root"]) == {"'=1+1,\""}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("census", "either SOURCE"),
        ("census --soups 5", "--root"),
        ("census glider --symmetry C1", "only with --soups"),
        (f"{SEARCH} 5 --symmetry C3", "unknown symmetry"),
        (f"{SEARCH} 5 glider", "goes only with"),
        (f"{SEARCH} 5 -o a.txt", ".csv or .json"),
        (f"{SEARCH} 5 -o mine.csv", "not from a search"),
    ],
)
def test_the_command_refuses(cli, line, cause):  # noqa: F811
    Path("mine.csv").write_text("a,b\n", encoding="utf-8")
    assert cause in cli.refusal(line)
    assert Path("mine.csv").read_text(encoding="utf-8") == "a,b\n"


def test_info_names_an_object(cli):  # noqa: F811
    assert "apgcode     xq4_153 (glider)\n" in cli("info glider").out
    assert cli.json("info r-pentomino")["apgcode"] is None


def test_a_search_does_not_resume_under_an_edited_rule_table(cli):  # noqa: F811
    table = "n_states:2\nneighborhood:Moore\nsymmetries:rotate4reflect\n"
    Path("+Z.table").write_text(f"{table}1,1,0,0,0,0,0,0,0,0", encoding="utf-8")
    line = "census --root a -r +Z.table -o z.json --soups 0"
    assert cli.json(line) == cli.json(line)
    Path("+Z.table").write_text(f"{table}1,0,1,0,0,0,0,0,0,0", encoding="utf-8")
    assert "another search" in cli.refusal(line)

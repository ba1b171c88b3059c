"""The search of standard soups, against apgsearch's counts and against the census of each soup alone."""

import json
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastlife as fl
from fastlife._experiments.objects import search
from tests.cli.conftest import cli  # noqa: F401

ROOT = "k_fastlife"
SEARCH = f"census --root {ROOT} --soups"


def counts(*arguments, **options):
    return Counter(dict(fl.soup_census(*arguments, root=ROOT, **options)[["apgcode", "count"]].tolist()))


def one_by_one(indices, rule=None):
    soups = search.standard_soups(ROOT, indices)
    return sum((fl.census(soup, rule=rule, boundary="expand", backend="packed") for soup in soups), Counter())


def test_a_soup_is_its_digest():
    (soup,) = search.standard_soups(ROOT, range(1))
    assert (np.packbits(soup)[:4].tobytes().hex(), soup.sum()) == ("422f89a0", 121)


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


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        (None, 25),
        ("B36/S125", 8),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(None, 600), ("B36/S23", 60), ("B2n3/S23-q", 40)]
        ),
    ],
)
def test_the_compiled_loop_agrees_with_the_plane(rule, count):
    assert counts(count, first=1000, rule=rule) == one_by_one(range(1000, 1000 + count), rule)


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
    ("arguments", "cause"), [({"root": 5}, "root"), ({"first": -1}, "first"), ({"first": 2**63}, "2\\^63")]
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
    make = search.standard_soups

    def interrupted(root, indices):
        if 20 in indices:
            signal.raise_signal(signal.SIGTERM)
        return make(root, indices)

    with monkeypatch.context() as patch:
        patch.setattr(search, "standard_soups", interrupted)
        status, out, (message,) = cli(f"{SEARCH} 200 -o {path} --json")
    assert (status, "resumes" in message) == (128 + signal.SIGTERM, True)
    assert 20 < json.loads(out)["soups"] < 200
    assert "already has" in cli(f"{SEARCH} 200 -o {path}").errors[0]
    cli.json(f"{SEARCH} 200 -o whole{path}")
    assert Path(path).read_bytes() == Path(f"whole{path}").read_bytes()
    for other in "100", "300 --first 1", "300 -r highlife":
        assert "another search" in cli.refusal(f"{SEARCH} {other} -o {path}")


def test_a_root_stays_text_in_a_csv(cli):  # noqa: F811
    for count in 2, 3:
        assert cli(f"census --soups {count} --root '=1+1,\"' -o a.csv").status == 0
    assert set(pd.read_csv("a.csv")["root"]) == {"'=1+1,\""}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("census", "either SOURCE"),
        ("census --soups 5", "--root"),
        (f"{SEARCH} 5 glider", "goes only with"),
        (f"{SEARCH} 5 -o a.txt", ".csv or .json"),
        (f"{SEARCH} 5 -o mine.csv", "not from a search"),
    ],
)
def test_the_command_refuses(cli, line, cause):  # noqa: F811
    Path("mine.csv").write_text("a,b\n")
    assert cause in cli.refusal(line)
    assert Path("mine.csv").read_text() == "a,b\n"


def test_info_names_an_object(cli):  # noqa: F811
    assert "apgcode     xq4_153 (glider)\n" in cli("info glider").out
    assert cli.json("info r-pentomino")["apgcode"] is None

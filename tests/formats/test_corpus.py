"""Real files, which are not part of the repository. Each test is skipped where its files are missing."""

import csv
import os
import re
from pathlib import Path

import pytest

import fastlife as fl
from fastlife import _formats

CORPUS = os.environ.get("FASTLIFE_CORPUS")
GOLLY_PATTERNS = Path("/usr/share/golly/Patterns")


@pytest.mark.skipif(not CORPUS, reason="FASTLIFE_CORPUS does not name a folder with expected.tsv")
def test_lifewiki_populations_at_generations_0_and_64():
    with open(Path(CORPUS, "expected.tsv"), newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    expected = {row["file"]: (int(row["population_0"]), int(row["population_64"])) for row in rows}
    found = {}
    for name in expected:
        grid = fl.load(Path(CORPUS, name))
        found[name] = grid.population, grid.step(64).population
    assert expected
    assert found == expected


@pytest.mark.skipif(
    not (CORPUS and GOLLY_PATTERNS.is_dir()), reason="needs FASTLIFE_CORPUS and Debian's golly"
)
@pytest.mark.filterwarnings("ignore:.*only the first pattern")
def test_gollys_patterns_load_or_name_what_is_unsupported():
    loaded, refusals = 0, []
    for path in sorted(GOLLY_PATTERNS.rglob("*.*")):
        try:
            _formats.load(path)
            loaded += 1
        except fl.FastlifeError as error:
            refusals.append(str(error))
    assert loaded > len(refusals)
    # Golly has the three von Neumann rules built in, and no rule file for them.
    causes = "not supported|only one can be loaded|unknown rule '(JvN29|Nobili32|Hutton32)'"
    assert [line for line in refusals if not re.search(causes, line)] == []

from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines import CAPABILITIES
from fastlife._engines.choice import BOARD, PLANE, SURFACE
from fastlife._rules.transition import MAX_RADIUS

BOUNDARIES = {BOARD: "mirror", SURFACE: "K4*,3", PLANE: "expand"}


def grid(space, radius, backend="auto"):
    rule = f"R{radius},C0,M0,S2..3,B3..3,NM"
    return fl.Grid(np.eye(3, 4), rule=rule, boundary=BOUNDARIES[space], backend=backend)


@pytest.mark.parametrize("row", CAPABILITIES, ids=lambda row: f"{row.backend} on {row.space}")
def test_each_row_runs_its_largest_radius_and_refuses_the_next(row):
    largest = grid(row.space, row.max_radius, row.backend)
    assert largest.backend == row.backend
    assert largest.step() == grid(row.space, row.max_radius, "reference").step()
    if row.max_radius < MAX_RADIUS:
        refusal = f"on {row.space} the {row.backend} back end runs rules up to radius {row.max_radius}"
        with pytest.raises(fl.RuleError, match=refusal):
            grid(row.space, row.max_radius + 1, row.backend)


def test_auto_takes_the_fastest_back_end_that_can_run_the_rule():
    assert [grid(space, 1).backend for space in BOUNDARIES] == ["packed"] * 3
    assert [grid(space, 2).backend for space in (BOARD, PLANE)] == ["uint8"] * 2
    with pytest.raises(fl.RuleError, match="on the plane fastlife runs rules up to radius 16"):
        grid(PLANE, 17)
    with pytest.raises(fl.RuleError, match="twisted surface"):
        grid(SURFACE, 2)


def test_the_manual_has_the_same_table():
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    radii = {(row.backend, row.space): row.max_radius for row in CAPABILITIES}
    assert "| `backend=` | On " + " | On ".join(BOUNDARIES) + " |" in manual
    for backend, _ in radii:
        columns = " | ".join(str(radii[backend, space]) for space in BOUNDARIES)
        assert f'| `"{backend}"` | {columns} |' in manual

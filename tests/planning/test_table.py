from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines.base.problem import BOARD, PLANE, SURFACE
from fastlife._planning.table import ENGINES
from fastlife._rules.model.transition import MAX_RADIUS

BOUNDARIES = {BOARD: "mirror", SURFACE: "K4*,3", PLANE: "expand"}
RADII = {(kind.backend, space): radius for kind in ENGINES for space, radius in kind.max_radius.items()}


def grid(space, radius, backend="auto"):
    rule = f"R{radius},C0,M0,S2..3,B3..3,NM"
    return fl.Grid(np.eye(3, 4), rule=rule, boundary=BOUNDARIES[space], backend=backend)


@pytest.mark.parametrize(("backend", "space"), RADII)
def test_each_row_runs_its_largest_radius_and_refuses_the_next(backend, space):
    most = RADII[backend, space]
    largest = grid(space, most, backend)
    assert largest.backend == backend
    assert largest.step() == grid(space, most, "reference").step()
    if most < MAX_RADIUS:
        refusal = f"on {space} the {backend} back end runs rules up to radius {most}"
        with pytest.raises(fl.RuleError, match=refusal):
            grid(space, most + 1, backend)


def test_auto_takes_the_fastest_back_end_that_can_run_the_rule():
    assert [grid(space, 1).backend for space in BOUNDARIES] == ["packed"] * 3
    assert [grid(space, 2).backend for space in (BOARD, PLANE)] == ["uint8"] * 2
    with pytest.raises(fl.RuleError, match="on the plane fastlife runs rules up to radius 16"):
        grid(PLANE, 17)
    with pytest.raises(fl.RuleError, match="twisted surface"):
        grid(SURFACE, 2)


def test_the_manual_has_the_same_table():
    manual = (Path(__file__).parents[2] / "docs" / "speed.md").read_text(encoding="utf-8")
    assert "| `backend=` | On " + " | On ".join(BOUNDARIES) + " |" in manual
    for backend, _ in RADII:
        columns = " | ".join(str(RADII.get((backend, space), "none")) for space in BOUNDARIES)
        assert f'| `"{backend}"` | {columns} |' in manual

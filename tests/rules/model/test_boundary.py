import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._base.errors import BoardError
from fastlife._rules.model.boundary import (
    DEAD,
    PLANE,
    WRAP,
    Boundary,
    parse_boundary,
    parse_suffix,
    suffix_for,
)
from tests import strategies


@pytest.mark.parametrize(
    ("value", "public", "shape"),
    [
        ("dead", "dead", None),
        ("Torus", "wrap", None),
        ("expand", "expand", None),
        (["mirror", "mirror"], "mirror", None),
        (("reflect", "torus"), ("reflect", "wrap"), None),
        ("p10,8", "dead", (8, 10)),
        (":T10", "wrap", (10, 10)),
        ("T10,", "wrap", (10, 10)),
        ("T0,0", "expand", None),
        ("T10+10,8", "wrap", (8, 10)),
        ("T10+9,8", "T10-1,8", (8, 10)),
        ("T10,8+11", "T10,8+3", (8, 10)),
        ("K10,8", "K10,8*", (8, 10)),
        ("K10*+3,8", "K10*+1,8", (8, 10)),
        ("K9*+1,8", "K9*,8", (8, 9)),
        ("c10", "C10,10", (10, 10)),
        ("S10", "S10", (10, 10)),
    ],
)
def test_spellings(value, public, shape):
    boundary, found_shape = parse_boundary(value)
    assert (boundary.public, found_shape) == (public, shape)
    assert parse_boundary(public)[0] == boundary
    assert boundary.twisted == public[0].isupper()
    assert boundary.unbounded == (public == "expand")


@given(strategies.shapes(), st.data())
def test_a_suffix_reads_back_equal(shape, data):
    boundary = parse_boundary(data.draw(strategies.surfaces(shape) | st.sampled_from(["dead", "wrap"])))[0]
    assert parse_suffix(suffix_for(boundary, shape)[1:]) == (boundary, shape)


def test_golly_has_a_suffix_for_some_boards_only():
    assert suffix_for(WRAP, (3, 4)) == ":T4,3"
    assert suffix_for(DEAD, (3, 4)) == ":P4,3"
    assert suffix_for(PLANE, None) is None
    assert suffix_for(Boundary("dead", "wrap"), (3, 4)) is None
    assert suffix_for(Boundary("reflect", "reflect"), (3, 4)) is None
    assert suffix_for(WRAP, (1, 2**31)) is None


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("circular", "unknown boundary 'circular'"),
        ("\x1b[2J", r"unknown boundary '\x1b[2J'"),
        (3, "unknown boundary 3"),
        (("dead", 3), "unknown boundary"),
        (("dead",) * 3, "unknown boundary"),
        (("expand", "wrap"), "cylinders"),
        ("T0,7", "cylinders"),
        ("P7,0", "one infinite side"),
        (":Q4", "first letter"),
        ("T4x4", "'x4' is unexpected"),
        ("T3000000000,4", "longer than"),
        ("T" + "9" * 5000, "unexpected"),
        ("S10,10", "one size"),
        ("K0,4", "finite"),
        ("T4*,4", "Klein bottle only"),
        ("K4*,4*", "one side"),
        ("T4+1,4+1", "one side"),
        ("C4+1,4", "torus or Klein"),
        ("K4*,4+1", "the side with the '*'"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_refusals(value, message):
    with pytest.raises(BoardError, match=re.escape(message)):
        parse_boundary(value)

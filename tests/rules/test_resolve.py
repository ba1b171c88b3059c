import pytest

from fastlife._base.errors import BoardError, RuleError
from fastlife._rules import Rule, resolve
from fastlife._rules.model.boundary import PLANE, WRAP, parse_boundary

SPHERE = parse_boundary("S4")[0]
TORUS_FILE = {"rule": Rule("Seeds:T5,4"), "boundary": PLANE}


@pytest.mark.parametrize(
    ("rule", "boundary", "source", "expected"),
    [
        (None, None, {}, ("B3/S23", "dead", None)),
        ("highlife", ["dead", "wrap"], {"shape": (2, 3)}, ("B36/S23", ("dead", "wrap"), (2, 3))),
        (None, None, {"rule": Rule("Seeds"), "boundary": WRAP}, ("B2/S", "wrap", None)),
        ("Life:K5*,4", None, {"boundary": PLANE}, ("B3/S23", "K5*,4", (4, 5))),
        (Rule("Life:T5,4"), "torus", {"shape": (4, 5)}, ("B3/S23", "wrap", (4, 5))),
        (None, "S4", {}, ("B3/S23", "S4", (4, 4))),
        (None, None, {"boundary": SPHERE}, ("B3/S23", "S4", (4, 4))),
        (None, "dead", {"boundary": SPHERE, "shape": (7, 8)}, ("B3/S23", "dead", (7, 8))),
        (None, None, TORUS_FILE, ("B2/S", "wrap", (4, 5))),
        ("Life", None, TORUS_FILE, ("B3/S23", "wrap", (4, 5))),
        ("Life:P9", None, TORUS_FILE, ("B3/S23", "dead", (9, 9))),
        (None, "mirror", TORUS_FILE, ("B2/S", "mirror", (4, 5))),
        (None, "expand", TORUS_FILE, ("B2/S", "expand", None)),
        (None, None, {**TORUS_FILE, "shape": (7, 8)}, ("B2/S", "wrap", (7, 8))),
    ],
)
def test_arguments_override_the_source(rule, boundary, source, expected):
    rule, boundary, shape = resolve(rule, boundary, **source)
    assert (str(rule), boundary.public, shape) == expected


@pytest.mark.parametrize("boundary", ["dead", "expand", "T4,5", "K5*,4"])
def test_a_boundary_may_not_contradict_the_suffix_beside_it(boundary):
    with pytest.raises(RuleError, match="contradicts the rule's suffix ':T5,4'"):
        resolve("Life:T5,4", boundary)


@pytest.mark.parametrize(
    ("rule", "boundary", "source"),
    [("Life:T5,4", None, {}), (None, "S4", {}), (None, None, {"boundary": SPHERE})],
)
def test_a_surface_must_have_the_size_of_the_board(rule, boundary, source):
    with pytest.raises(BoardError, match="the board has 5 rows and 4 columns"):
        resolve(rule, boundary, shape=(5, 4), **source)


def test_an_unhashable_rule_gets_a_rule_error():
    with pytest.raises(RuleError, match="a rule is a string"):
        resolve({"birth": 3}, None)

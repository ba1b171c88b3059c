import collections
import itertools
import pickle
import re

import numpy as np
import pytest
from hypothesis import given

import fastlife as fl
from fastlife._base.errors import RuleError
from fastlife._rules import LIFE, Rule
from tests import strategies

PARTS = ("birth", "survival", "neighborhood", "radius", "states")


def parts_of(rule):
    return {name: getattr(rule, name) for name in PARTS}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("B3/S23", ((3,), (2, 3), "moore", 1, 2)),
        ("12/3/5V", ((3,), (1, 2), "von_neumann", 1, 5)),
        ("B2/SH", ((2,), (), "hex", 1, 2)),
        ("R4,C0,M1,S3..4,B5..5,NC", ((5,), (2, 3), "circle", 4, 2)),
    ],
)
def test_attributes(text, parts):
    assert tuple(parts_of(Rule(text)).values()) == parts
    assert Rule(**dict(zip(PARTS, parts, strict=True))) == Rule(text)


@given(strategies.rules())
def test_a_rule_is_rebuilt_from_its_attributes_repr_or_pickle(rule):
    assert Rule(**parts_of(rule)) == rule
    assert eval(repr(rule)) == rule
    assert pickle.loads(pickle.dumps(rule)) == rule


def test_a_rule_is_immutable_and_has_few_public_names():
    rule = Rule("R2,C0,S1,B1,NX")
    assert {name for name in dir(rule) if not name.startswith("_")} == {*PARTS, "load", "from_function"}
    with pytest.raises(AttributeError):
        rule.birth = (1,)
    rule.neighborhood[:] = 0
    assert rule.neighborhood.sum() == 8


def test_the_suffix_is_part_of_the_rule():
    rule = Rule("Life:K6*,4")
    assert rule != LIFE
    assert rule._bare() == LIFE
    assert Rule(rule) == pickle.loads(pickle.dumps(rule)) == rule


def test_arrays_are_normalised():
    square = np.ones((3, 3), bool)
    assert Rule(birth=[3], survival=[3, 4], neighborhood=square) == LIFE
    assert Rule(birth=[3], survival=[3, 4], neighborhood=np.pad(1.0 * square, 2)) == LIFE
    row = Rule(birth=[1], neighborhood=[[1, 0, 0, 0, 2]])
    assert row.neighborhood.tolist() == np.pad([[1, 0, 0, 0, 2]], [(2, 2), (0, 0)]).tolist()
    assert Rule(survival=[1], neighborhood=[[1]]) == Rule("B/S012345678")


def test_the_largest_radius():
    rule = Rule(birth=range(1000, 700_000), survival=[5], neighborhood="circle", radius=500)
    assert str(rule) == "R500,C0,M1,S6..6,B1000..699999,NC"
    assert Rule(str(rule)) == rule


@pytest.mark.parametrize(
    ("text", "backgrounds"),
    [
        ("B3/S8", [0, 0, 0]),
        ("B0/S", [0, 1, 0]),
        ("B0/S8", [1, 1, 1]),
        ("B0/S4V", [1, 1, 1]),
        ("B0/S4", [0, 1, 0]),
    ],
)
def test_background(text, backgrounds):
    assert [Rule(text)._transition.background(generation) for generation in range(3)] == backgrounds


@pytest.mark.parametrize(("states", "layers"), [(2, 1), (3, 2), (4, 2), (5, 3), (256, 8)])
def test_layers(states, layers):
    assert Rule(birth=[3], states=states)._transition.layers == layers


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"birth": None}, "needs a string"),
        ({"rule": "Life"}, "not both"),
        ({"rule": 30, "birth": None}, "not 30"),
        ({"birth": [9]}, "a birth count must be an integer from 0 to 8, not 9"),
        ({"birth": [2.5]}, "not 2.5"),
        ({"birth": 3}, "a collection of counts"),
        ({"birth": "36"}, "a collection of counts"),
        ({"survival": range(10**30)}, "a survival count"),
        ({"survival": itertools.count()}, "not 9"),
        ({"birth": [0], "states": 3}, "needs two states"),
        ({"states": 257}, "states must be an integer from 2 to 256"),
        ({"radius": 10**9}, "radius must be an integer from 1 to 500"),
        ({"neighborhood": "square"}, "unknown neighborhood 'square'"),
        ({"neighborhood": np.ones((2, 3))}, "two odd sides"),
        ({"neighborhood": [[1], [1, 1]]}, "rectangular"),
        ({"neighborhood": np.full((3, 3), 0.5)}, "must be integers"),
        ({"neighborhood": np.full((3, 3), np.nan)}, "must be integers"),
        ({"neighborhood": np.full((3, 3), 128)}, "from -127 to 127"),
        ({"neighborhood": np.full((3, 3), -128, np.int8)}, "from -127 to 127"),
        ({"neighborhood": np.ones((5, 5)), "radius": 1}, "array has radius 2"),
        ({"neighborhood": np.broadcast_to(1, (10**6 + 1, 10**6 + 1))}, "at most 500"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(RuleError, match=re.escape(message)):
        Rule(**{"birth": [3], **arguments})


def test_pickles_and_tracebacks_use_public_names():
    errors = fl.FastlifeError, fl.BoardError, fl.RuleError, fl.PatternError, fl.LimitError, fl.FastlifeWarning
    for value in (Rule("Life"), fl.VerificationError(1, (2, 3)), *(error("why") for error in errors)):
        assert pickle.dumps(value, 0).startswith(f"cfastlife\n{type(value).__name__}\n".encode())
        assert str(pickle.loads(pickle.dumps(value))) == str(value)


@pytest.mark.parametrize("birth", [{2: 0.05, 3: 1.0}, {2: False, 3: True}])
def test_a_mapping_of_counts_is_refused(birth):
    with pytest.raises(RuleError, match="not a mapping"):
        Rule(birth=birth, survival=[2, 3])


@pytest.mark.parametrize("kind", [collections.deque, bytearray, iter])
def test_a_mask_is_refused_whatever_holds_it(kind):
    with pytest.raises(RuleError, match=r"not a mask: for this one, pass birth=\[3\]"):
        Rule(birth=kind([0, 0, 0, 1, 0, 0, 0, 0, 0]), survival=[2, 3])
    assert Rule(birth=kind([3]), survival=kind([2, 3])) == LIFE
    assert Rule(birth=iter(range(1, 1500)), radius=20).birth == tuple(range(1, 1500))

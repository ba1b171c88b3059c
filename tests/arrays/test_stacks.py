import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from fastlife._engines import Costs
from fastlife._engines.stack import engine as stack_engine
from fastlife._engines.stack.engine import StackEngine
from fastlife._kernels.stencil import stencil
from fastlife._planning.planner import RUN_SECONDS
from fastlife._rules.model import rule_bits
from fastlife._rules.notations import lifelike
from fastlife._rules.notations.cursor import Cursor
from tests import fakes, strategies
from tests.experiments.brute_force import frames
from tests.strategies import random_board


@pytest.fixture(autouse=True)
def _the_stack_engine_wherever_it_can_run(monkeypatch):
    costs = StackEngine.costs
    free = Costs(-RUN_SECONDS + 1e-12, 0, 0, 0)
    monkeypatch.setattr(
        StackEngine, "costs", staticmethod(lambda job: free if job.boards > 1 else costs(job))
    )
    fakes.forget_plans()
    yield
    fakes.forget_plans()


def one_by_one(boards, generations, rules, boundary=None):
    rules = rules if isinstance(rules, list) else itertools.repeat(rules)
    pairs = zip(boards, rules, strict=False)
    return np.array([frames(b, generations, rule=rule, boundary=boundary)[-1] for b, rule in pairs])


@settings(max_examples=30)
@given(st.data(), strategies.radius_one_rules(), st.sampled_from([1, 3, 70]), st.integers(0, 5))
def test_any_radius_one_rule_on_any_edges(data, rule, count, generations):
    shape = data.draw(strategies.shapes(9, 70).filter(lambda shape: shape[1] > 1))
    boundary = data.draw(strategies.boundaries() | strategies.surfaces(shape))
    boards = random_board((count, *shape), rule.states)
    result = fl.step(boards, generations, rule=rule, boundary=boundary)
    np.testing.assert_array_equal(result, one_by_one(boards, generations, rule, boundary))


@pytest.mark.parametrize("width", [1, 2, 63, 64, 65, 511, 512, 513, 1024])
@pytest.mark.parametrize("boundary", ["dead", "wrap", "mirror"])
def test_widths_round_a_word_and_a_line(width, boundary):
    boards = random_board((3, 35, width), 4)
    given = boards if width > 1 else [fl.Grid(board, rule="345/2/4") for board in boards]
    result = fl.step(given, 4, rule="345/2/4", boundary=boundary)
    np.testing.assert_array_equal(result, one_by_one(boards, 4, "345/2/4", boundary))


@pytest.mark.parametrize(("count", "shape"), [(2570, (33, 9)), (9, (100, 300))])
@pytest.mark.parametrize("threads", [1, 2])
def test_many_frames_batches_and_calls(monkeypatch, count, shape, threads):
    monkeypatch.setattr(stack_engine, "BATCH_SECONDS", 3e-6)
    monkeypatch.setattr(stack_engine, "CALL_SECONDS", 1e-5)
    monkeypatch.setattr(stack_engine, "WORKER_SECONDS", 1e-9)
    boards = random_board((count, *shape))
    expected = frames(boards, 11, boundary=("wrap", "dead"))[-1]
    np.testing.assert_array_equal(fl.step(boards, 11, boundary=("wrap", "dead"), threads=threads), expected)


def test_one_soup_under_every_life_like_rule():
    board, codes = random_board((6, 7), seed=3), np.arange(1 << 18)
    result = fl.step(board, 2, rule=[rule_bits.to_text(code) for code in codes.tolist()], boundary="wrap")
    expected = np.broadcast_to(board, result.shape)
    for _ in range(2):
        counts = sum(np.roll(expected, move, (1, 2)) for move in itertools.product((-1, 0, 1), repeat=2))
        expected = (codes.astype(np.int32)[:, None, None] >> counts + 8 * expected & 1).astype(np.uint8)
    assert np.array_equal(result, expected)


@given(st.integers(0, (1 << 18) - 1))
def test_switches_agree_with_the_full_reader(code):
    text = rule_bits.to_text(code)
    transition = lifelike.read(Cursor(text, len(text)))
    assert rule_bits.to_transition(code) == transition
    assert lifelike.write(transition) == text
    assert rule_bits.from_transition(transition) == rule_bits.from_text(text.lower().replace("/", "")) == code


@pytest.mark.parametrize(("count", "shape"), [(2, (5, 70)), (530, (4, 5)), (9, (400, 400))])
def test_a_rule_for_each_board(count, shape):
    rules = [
        rule_bits.to_text(code) for code in np.random.default_rng(0).integers(0, 1 << 18, count).tolist()
    ]
    boards = random_board((count, *shape))
    np.testing.assert_array_equal(fl.step(boards, 3, rule=rules), one_by_one(boards, 3, rules))


@pytest.mark.parametrize("backend", ["auto", "uint8", "reference"])
def test_a_mixture_of_families(backend):
    rules = ["life", "345/2/4", fl.Rule("B36/S23"), "R2,C0,M1,S5..9,B5..7,NM", "B2-a/S12", "B0/S"] * 2
    boards = np.array([random_board((7, 9), fl.Rule(rule).states, seed) for seed, rule in enumerate(rules)])
    np.testing.assert_array_equal(
        fl.step(boards, 3, rule=rules, backend=backend), one_by_one(boards, 3, rules)
    )


def test_rules_broadcast_against_the_leading_axes():
    boards, rules = random_board((3, 1, 6, 6)), ["B3/S23", "B2/S"]
    result = fl.step(boards, 2, rule=np.array(rules))
    assert result.shape == (3, 2, 6, 6)
    for column, rule in enumerate(rules):
        np.testing.assert_array_equal(result[:, column], one_by_one(boards[:, 0], 2, rule))


def test_a_grid_under_many_rules_keeps_its_edges():
    board, rules = random_board((6, 6)), ["B3/S23", "B2/S"]
    result = fl.step(fl.Grid(board, boundary="wrap"), 2, rule=rules)
    np.testing.assert_array_equal(result, one_by_one([board] * 2, 2, rules, "wrap"))


def test_rules_may_name_the_edges():
    boards, rules = random_board((2, 6, 8)), ["B3/S23:K8*,6", "B2/S:K8*,6"]
    np.testing.assert_array_equal(fl.step(boards, 3, rule=rules), one_by_one(boards, 3, rules))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, ">i4", np.float32])
@pytest.mark.parametrize("count", [2, 40])
def test_dtypes_layouts_and_nonzero_cells(dtype, count):
    boards = random_board((count, 6, 7))
    for given_boards in ((boards * 126).astype(dtype), np.asfortranarray(boards.astype(dtype))):
        given_boards.flags.writeable = False
        result = fl.step(given_boards, 2)
        assert result.dtype == dtype
        np.testing.assert_array_equal(result, one_by_one(boards, 2, None))


@pytest.mark.parametrize(
    ("shape", "rule", "expected"),
    [((0, 4, 5), None, (0, 4, 5)), ((4, 5), [], (0, 4, 5)), ((2, 0, 4, 5), "/2/3", None)],
)
def test_empty_stacks(shape, rule, expected):
    assert fl.step(np.zeros(shape, np.uint8), 3, rule=rule, verify=True).shape == (expected or shape)


def test_out_may_overlap_the_boards(monkeypatch):
    monkeypatch.setattr(stack_engine, "BATCH_SECONDS", 0)
    boards = random_board((600, 12, 12))
    expected, out = one_by_one(boards, 2, None), boards[::-1]
    assert fl.step(boards, 2, out=out) is out
    np.testing.assert_array_equal(out, expected)


def test_an_interrupt_leaves_out_untouched(monkeypatch):
    boards, loads, load = random_board((600, 12, 12)), itertools.count(), StackEngine._load

    def interrupted(*arguments):
        if next(loads):
            raise KeyboardInterrupt
        load(*arguments)

    monkeypatch.setattr(stack_engine, "BATCH_SECONDS", 0)
    monkeypatch.setattr(StackEngine, "_load", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fl.step(boards, 2, out=boards, threads=1)
    np.testing.assert_array_equal(boards, random_board((600, 12, 12)))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"rule": ["B3/S23"] * 3}, fl.BoardError, "broadcast"),
        ({"rule": ["B3/S23", "B9/S"]}, fl.RuleError, "8 neighbours"),
        ({"rule": ["B3/S23", 3]}, fl.RuleError, "a rule is a string"),
        ({"rule": [["B3/S23"], "B2/S"]}, fl.RuleError, "a rule is a string"),
        ({"rule": ["B3/S23", "B2/S:T4,4"]}, fl.RuleError, "share their edges"),
        ({"rule": ["B3/S23", "/2/3"]}, fl.BoardError, "state 3"),
        ({"rule": ["B3/S23", "R2,C0,M1,S5..9,B5..7,NM"], "backend": "packed"}, fl.RuleError, "radius"),
        ({"boundary": "expand"}, fl.BoardError, "cannot grow"),
        ({"boundary": "T5,5"}, fl.BoardError, "5 rows"),
        ({"backend": "gpu"}, fl.BoardError, "unknown backend"),
        ({"threads": 0}, fl.BoardError, "threads"),
    ],
)
def test_a_bad_argument_changes_nothing(arguments, error, words):
    boards = np.full((2, 4, 4), 3, np.uint8)
    with pytest.raises(error, match=words):
        fl.step(boards, out=boards, **arguments)
    assert (boards == 3).all()


def test_a_stack_too_large_for_memory_is_refused():
    with pytest.raises(fl.LimitError):
        fl.step(np.broadcast_to(np.uint8(0), (10**7, 1000, 1000)))


@pytest.mark.parametrize(("count", "generations"), [(2, 5), (600, 1), (600, 300)])
def test_verify_passes_a_sound_kernel_and_catches_a_faulty_one(monkeypatch, count, generations):
    boards = random_board((count, 12, 12))
    np.testing.assert_array_equal(fl.step(boards, generations, verify=True), fl.step(boards, generations))
    monkeypatch.setattr(
        stack_engine, "stencil", lambda _, layout: stencil(fl.Rule("B36/S23")._transition, layout)
    )
    with pytest.raises(fl.VerificationError):
        fl.step(boards, generations, verify=True)


@pytest.mark.parametrize("kind", [collections.deque, collections.UserList])
def test_any_sequence_of_grids_keeps_their_rules_and_edges(kind):
    grids = [fl.Grid(random_board((6, 6), 2), rule=rule, boundary="wrap") for rule in ("B2/S", "B36/S23")]
    assert np.array_equal(fl.step(kind(grids), 2), [grid.stepped(2).to_numpy() for grid in grids])
    glider = fl.pattern("glider")
    assert fl.populations(kind([glider]), 4).tolist() == [[5] * 5]
    with pytest.raises(fl.BoardError, match="cannot grow"):
        fl.step(kind([glider]), 4)

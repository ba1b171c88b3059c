"""Noise: its draws, and the same cells on every path."""

import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines.stack.bands import engine as bands
from fastlife._engines.stack.bands import paged
from fastlife._planning.table import ENGINES
from tests import fakes

NOISE = fl.Noise(0.8, 0.01, 0.03, seed=7)
IDENTITY = "B/S012345678"


def from_zero(board, generations=1, call=fl.step, **options):
    return call(board, generations, **{"first_generation": 0, **options})


def by_reference(board, generations, **options):
    return from_zero(board, generations, backend="reference", **options)


def coins(shape, generation=0, seed=1, chance=0.5):
    noise = fl.Noise(birth=chance, seed=seed)
    return fl.step(np.zeros(shape, np.uint8), rule=IDENTITY, noise=noise, first_generation=generation)


def number_in_the_manual(seed, generation, board, row, column, first_digit):
    def draw(key, n):
        z = (key + (n + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    key, (word, bit) = draw(draw(draw(draw(seed, 2), generation), board), row), divmod(column, 64)
    return sum((draw(key, 64 * word + first_digit + d) >> bit & 1) << 31 - d for d in range(32))


@pytest.mark.parametrize("backend", ["packed", "reference"])
def test_a_cell_turns_exactly_where_the_threshold_passes_its_number(backend):
    dead, alive = np.zeros((3, 4, 600), np.uint8), np.ones((3, 4, 600), np.uint8)
    for name, first_digit, board, rule in [
        ("update", 0, alive, "B/S"),
        ("birth", 32, dead, IDENTITY),
        ("death", 32, alive, IDENTITY),
    ]:
        number = number_in_the_manual(5, 2**70 + 9, 2, 3, 577, first_digit)
        for turns in 0, 1:
            noise = fl.Noise(**{name: (number + turns) / 2**32}, seed=5)
            after = fl.step(board, rule=rule, noise=noise, first_generation=2**70 + 9, backend=backend)
            assert (after != board)[2, 3, 577] == turns


@pytest.mark.parametrize(
    ("noise", "digest"),
    [
        (fl.Noise(update=0.9, seed=1), "09880ec5d189b8b4"),
        (fl.Noise(birth=1e-3, death=0.02, seed=2**64 - 1), "9beb81326a9b2e44"),
        (NOISE, "365de5ef22df2551"),
    ],
)
def test_the_stream_never_changes(noise, digest):
    boards = from_zero(fl.soup((2, 40, 700), seed=1), 20, boundary="wrap", noise=noise)
    assert hashlib.sha256(boards.tobytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize("chance", [1e-4, 0.1, 0.5, 0.906])
def test_draws_have_their_frequency(chance):
    alive = np.ones((1024, 2048), np.uint8)
    updated = from_zero(alive, rule="B/S", noise=fl.Noise(update=chance, seed=1)) == 0
    died = from_zero(alive, rule=IDENTITY, noise=fl.Noise(death=chance, seed=2)) == 0
    # A cell's two numbers are independent.
    reborn = from_zero(alive, rule="B/S", noise=fl.Noise(update=chance, birth=0.3, seed=1))[updated]
    for events, expected in (
        (updated, chance),
        (died, chance),
        (coins(alive.shape, 0, 3, chance), chance),
        (reborn, 0.3),
    ):
        assert abs(events.mean() - expected) < 4.5 * (expected * (1 - expected) / events.size) ** 0.5


@pytest.mark.parametrize("chance", [0.5, 0.3])
def test_draws_are_independent_across_neighbours_generations_boards_and_seeds(chance):
    shape = 4, 256, 1024
    ours = coins(shape, chance=chance)
    shifts = [(0, 0, 1), (0, 1, 0), (0, 1, 1), (0, 0, 64), (0, 0, 512), (1, 0, 0), (1, -1, 0)]
    others = [np.roll(ours, shift, (0, 1, 2)) for shift in shifts]
    others += [coins(shape, 1, chance=chance), coins(shape, 2, chance=chance), coins(shape, 0, 2, chance)]
    others += [np.roll(coins(shape, 1, chance=chance), 1, 0), fl.soup(shape, chance, seed=1)]
    for other in others:
        assert abs(np.corrcoef(ours.ravel(), other.ravel())[0, 1]) < 4.5 / ours.size**0.5


@pytest.mark.parametrize(
    ("birth", "death"), [(0.03, 0), (1e-3, 3e-3), (1e-4, 1e-4), (0, 2e-5), (1, 1e-4), (1e-4, 0.5)]
)
def test_rare_events_follow_the_reference(birth, death):
    board, noise = fl.soup((300, 1100), seed=1), fl.Noise(birth=birth, death=death, seed=3)
    after = from_zero(board, 2, rule=IDENTITY, noise=noise)
    assert_array_equal(after, by_reference(board, 2, rule=IDENTITY, noise=noise))
    assert (after != board).any()


chances = st.sampled_from([0.0, 1.0, 0.5, 1e-3]) | st.floats(0, 1)
edges = st.sampled_from(["dead", "wrap", "reflect", "mirror"])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.tuples(st.sampled_from([1, 2, 31, 100]), st.sampled_from([1, 63, 64, 65, 513])),
    st.tuples(edges, edges),
    st.builds(fl.Noise, chances, chances, chances, st.integers(0, 2**64 - 1)),
    st.sampled_from(["B3/S23", "B0123478/S01234"]),
)
def test_bands_follow_the_reference_however_a_run_is_split(shape, boundary, noise, rule):
    board, options = fl.soup(shape, seed=1), {"rule": rule, "boundary": boundary, "noise": noise}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bands, "FRAME_LINES", 1)
        patch.setattr(bands, "FEWEST_ROWS", 34)
        grid = fl.Grid(board, **options).step(1).step(4).copy().step(2)
    assert_array_equal(grid, by_reference(board, 7, **options))


@pytest.mark.parametrize("boundary", ["wrap", "dead", "K1100*,700"])
def test_threads_and_calls_do_not_matter(boundary):
    board, options = fl.soup((700, 1100), seed=1), {"boundary": boundary, "noise": NOISE}
    expected = by_reference(board, 25, **options)
    for threads in 1, None:
        assert_array_equal(from_zero(board, 25, threads=threads, **options), expected)
    assert_array_equal(fl.step(from_zero(board, 9, **options), 16, first_generation=9, **options), expected)
    assert_array_equal(fl.step(fl.Grid(board, **options).step(9), 16), expected)


def test_the_plain_reference_has_the_same_draws():
    boards = fl.soup((2, 2, 6, 70), seed=1)
    options = {"noise": NOISE, "first_generation": 3, "rule": ["Life", "HighLife"]}
    for generations in 1, 4:
        assert_array_equal(
            from_zero(boards, generations, **options),
            from_zero(boards, generations, fl.reference.step, **options),
        )
    grid = fl.Grid(boards[0, 0], noise=NOISE).step(2)
    assert_array_equal(fl.reference.step(grid, 2), grid.step(2))


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_each_board_of_a_stack_keeps_its_draws(backend):
    boards, counts = fl.soup((6, 9, 20), seed=1), [0, 7, 2, 5, 1, 6]
    frames = from_zero(boards, 7, fl.history, noise=NOISE, backend="reference")
    options = {"noise": NOISE, "backend": backend}
    assert_array_equal(from_zero(boards, 7, fl.history, **options), frames)
    assert_array_equal(from_zero(boards, counts, verify=True, **options), frames[range(6), counts])
    assert_array_equal(from_zero(boards[0], 7, **options), frames[0, 7])
    grids = [fl.Grid(board, first_generation=3, **options) for board in frames[:, 3]]
    assert_array_equal(fl.step(grids, 4), frames[:, 7])
    twins = from_zero(boards[0], [3, 3], **options)
    assert not np.array_equal(*twins)


def test_a_quiet_board_neither_sleeps_nor_skips():
    options = {"rule": IDENTITY, "noise": fl.Noise(birth=1e-7, seed=1)}
    grid = fl.Grid(np.zeros((64, 64)), **options).step(100_000)
    assert 20 < grid.population < 65
    assert not grid._run.has_skipped


@pytest.mark.parametrize(
    ("shape", "boundary"), [((30, 40), "K40*,30"), ((2000, 2000), "wrap"), ((5000, 4000), "K4000*,5000")]
)
def test_verification(shape, boundary):
    assert fl.Grid.random(shape, seed=1, boundary=boundary, noise=NOISE).step(8, verify=True).verified > 0


def test_verification_names_a_wrong_cell():
    with fakes.wrong_cell(4, 6), pytest.raises(fl.VerificationError):
        fl.Grid.random((30, 40), seed=1, noise=NOISE).step(1, verify=True)


def test_checkpoints_and_pickles_keep_the_noise(tmp_path):
    grid = fl.Grid.random((30, 40), seed=1, noise=fl.Noise(0.7)).step(3)
    grid.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as archive:
        assert json.loads(str(archive["record"]))["version"] == grid.__reduce__()[2]["version"] == 3
    expected = grid.copy().step(5)
    for twin in fl.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(grid)), fl.Grid(grid):
        assert (twin.noise, twin.step(5)) == (grid.noise, expected)
    assert fl.load(tmp_path / "a.npz", noise=NOISE).noise == NOISE
    assert b"_rules" not in pickle.dumps(NOISE)
    assert pickle.loads(pickle.dumps(NOISE)) == NOISE


def test_stored_grids_go_on_with_their_draws():
    """The fixtures are never written again."""
    path = Path(__file__).parents[1] / "formats/fixtures/version-2-noise.npz"
    expected = by_reference(fl.soup((30, 40), seed=1), 8, boundary="wrap", noise=NOISE)
    for grid in fl.load(path), pickle.loads(path.with_suffix(".pickle").read_bytes()):
        assert (grid.generation, grid.noise) == (3, NOISE)
        assert_array_equal(grid.step(5), expected)


def test_only_an_array_file_drops_the_noise(tmp_path):
    grid = fl.pattern("glider", shape=(9, 9), noise=NOISE)
    assert fl.loads(grid.to_rle()).noise == NOISE
    with pytest.warns(fl.FastlifeWarning, match="noise"):
        grid.save(tmp_path / "a.npy")


def test_a_noise_without_effect_takes_the_noise_away():
    grid = fl.pattern("glider", shape=(9, 9), boundary="wrap", noise=NOISE)
    assert fl.settle(fl.Grid(grid, noise=fl.Noise()), 100).period == 36


BOARD = np.eye(5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.Noise(update=1.1), "update must be"),
        (lambda: fl.Noise(birth=float("nan")), "birth must be"),
        (lambda: fl.Noise(death="0.1"), "death must be"),
        (lambda: fl.Noise(seed=-1), "seed must be"),
        (lambda: from_zero(BOARD, noise=0.9), "noise must be a Noise"),
        (lambda: fl.Grid(BOARD, noise=0), "noise must be a Noise"),
        (lambda: fl.step(BOARD, noise=NOISE, first_generation=-1), "first_generation"),
        (lambda: fl.pattern("glider", noise=NOISE), "noise needs a bounded board"),
        (lambda: fl.populations(BOARD, 3, boundary="expand", noise=NOISE), "noise needs a bounded board"),
        (lambda: from_zero([BOARD] * 2, rule=["Life", "B2/S/C3"], noise=NOISE), "two states"),
        (lambda: from_zero(BOARD, 1, fl.reference.step, rule="B2/S/C3", noise=NOISE), "two states"),
        (lambda: fl.Grid(BOARD, rule="R2,C2,S5-9,B7-8,NN", noise=NOISE), "radius 1"),
        (lambda: from_zero(BOARD, backend="uint8", noise=NOISE), "uint8 back end cannot run noise"),
        (lambda: fl.settle(fl.Grid(BOARD, noise=NOISE), 9), "under noise"),
        (lambda: fl.census(fl.Grid(BOARD, noise=NOISE)), "under noise"),
        (lambda: fl.apgcode(fl.Grid(BOARD, noise=NOISE)), "under noise"),
        (lambda: fl.settle([fl.Grid(BOARD, noise=NOISE)] * 2, 9), "under noise"),
        (lambda: fl.step([fl.Grid(BOARD, noise=NOISE), fl.Grid(BOARD)]), "pass noise="),
        (
            lambda: fl.step([fl.Grid(BOARD, first_generation=1), fl.Grid(BOARD)], noise=NOISE),
            "pass first_generation=",
        ),
    ],
)
def test_what_cannot_work_is_refused_by_name(call, message):
    with pytest.raises(fl.FastlifeError, match=message):
        call()


def test_a_noise_is_immutable_and_draws_its_seed():
    with pytest.raises(AttributeError):
        NOISE.update = 0.5
    assert fl.Noise().seed != fl.Noise().seed


@pytest.mark.parametrize(
    ("update", "density", "margin"), [(0.5, 0.385, 0.01), (0.89, 0.086, 0.025), (0.92, 0.030, 0.008)]
)
def test_asynchronous_life_has_its_known_densities(update, density, margin):
    grid = fl.Grid.random((256, 256), seed=1, boundary="wrap", noise=fl.Noise(update, seed=1))
    assert grid.step(10_000).population / 256**2 == pytest.approx(density, abs=margin)


@pytest.mark.parametrize("shape", [(9, 70), pytest.param((300, 600), marks=pytest.mark.slow)])
def test_a_sequence_of_noises_broadcasts_and_each_board_draws_as_it_would_alone(shape):
    noises = [
        fl.Noise(0.7, seed=2**64 - 1),
        None,
        fl.Noise(0.7, seed=3),
        fl.Noise(birth=0.1, seed=3),
        fl.Noise(),
    ]
    boards, options = fl.soup((2, 1, *shape), seed=1), {"boundary": "wrap", "first_generation": 5}
    expected = np.array(
        [[fl.reference.step(board, 6, noise=noise, **options) for noise in noises] for (board,) in boards]
    )
    np.testing.assert_array_equal(fl.step(boards, 6, noise=noises, verify=True, **options), expected)
    np.testing.assert_array_equal(fl.step(boards[0, 0], [[6], [0]], noise=noises, **options)[0], expected[0])
    counts = fl.distance(boards, 0 * boards, [6], noise=noises[:3], **options)[..., 0]
    np.testing.assert_array_equal(counts, expected[:, :3].sum(axis=(2, 3)))
    activity = fl.activity(boards, 0, lag=6, noise=noises, **options)[..., 0]
    np.testing.assert_array_equal(activity, (expected != boards).sum(axis=(2, 3)))


@pytest.mark.parametrize(
    ("noise", "cause"), [([None] * 3, "do not broadcast"), ([None, 0.5], "must be a Noise")]
)
def test_a_bad_sequence_of_noises_is_refused(noise, cause):
    with pytest.raises(fl.BoardError, match=cause):
        fl.step(np.ones((2, 4, 4)), noise=noise, first_generation=0)


@pytest.mark.parametrize("call", [fl.step, fl.history])
def test_an_array_under_noise_needs_its_generation(call):
    with pytest.raises(fl.BoardError, match="first_generation"):
        call(BOARD, 1, noise=NOISE)
    assert_array_equal(call(BOARD, 1, noise=fl.Noise()), call(BOARD, 1))


def test_the_reference_needs_the_generation_of_a_noisy_array():
    with pytest.raises(fl.BoardError, match="first_generation"):
        fl.reference.step([[1, 0]], noise=fl.Noise(0.5))


@pytest.mark.parametrize("boundary", ["dead", "wrap", ("reflect", "wrap"), ("mirror", "dead")])
def test_a_tall_narrow_board_is_stepped_in_pages(monkeypatch, boundary):
    monkeypatch.setattr("fastlife._engines.stack.framed.MOST_NARROW_ROWS", 100)
    monkeypatch.setattr(paged, "PAGE_ROWS", 48)
    monkeypatch.setattr(paged, "PASS_ROWS", 3 * 101)
    stack, options = fl.soup((2, 101, 11), seed=1), {"boundary": boundary, "noise": NOISE}
    with fakes.table(*ENGINES):
        grid = fl.Grid(stack[0], **options).step(7, verify=True)
        grid[40:60, 3:5] = 1
        expected = by_reference(stack[0], 7, **options)
        expected[40:60, 3:5] = 1
        assert type(grid._run.engine) is paged.PagedEngine
        assert_array_equal(grid.copy().step(4), by_reference(expected, 4, first_generation=7, **options))
        for call in fl.step, fl.heat, fl.activity:
            assert_array_equal(
                from_zero(stack, 5, call, **options), by_reference(stack, 5, call=call, **options)
            )

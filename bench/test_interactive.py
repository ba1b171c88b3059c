"""A game, a viewer, twisted surfaces and noise on small boards. A missed target is only reported."""

import numpy as np
import pytest

import fastlife as fl
from bench.baselines import numpy_step
from bench.contenders import soup
from bench.rounds import in_turns

TURNS = 200
# This rule stays chaotic, so every cell is computed.
CHAOTIC = "B34/S34"


@pytest.mark.parametrize("side", [16, 64, 512])
def test_a_games_loop_against_numpy(benchmark, side):
    board = soup((side, side))

    def play(cells, step):
        for turn in range(TURNS):
            cells[turn % 16, 3] = 1
            cells[8:11, 8:11] = board[:3, :3]
            cells, seen = step(cells)
        return seen

    def with_numpy():
        return play(board.copy(), lambda cells: (numpy_step(cells),) * 2)

    def with_grid():
        return play(fl.Grid(board, boundary="wrap"), lambda grid: (grid.step(), grid.to_numpy()))

    seen, ratio = in_turns(benchmark, with_grid, with_numpy)
    assert np.array_equal(seen, with_numpy())
    benchmark.extra_info.update(rival="NumPy", ratio=ratio, target=1.0)


@pytest.mark.parametrize(("kind", "zoom"), [("board", 1.5), ("board", 12.8), ("tree", 10**8)])
def test_a_frame_against_one_cell_to_a_pixel(benchmark, kind, zoom):
    if kind == "board":
        grid = fl.Grid.random((16384, 16384), seed=1)
    else:
        grid = fl.pattern("gosper-gun", backend="hashlife").step(10**12)

    def frame(cells_to_a_pixel):
        window = 0, 0, round(720 * cells_to_a_pixel), round(1280 * cells_to_a_pixel)
        return lambda: grid.to_image(window=window, size=1280)

    picture, ratio = in_turns(benchmark, frame(zoom), frame(1))
    assert picture.size == (1280, 720)
    benchmark.extra_info.update(rival="a cell to a pixel", ratio=ratio, target=0.4)


@pytest.mark.parametrize(
    "surface", ["K256*,256", "K4096*,4096", "K4096,4096*", "T4096+5,4096", "C4096,4096", "S4096"]
)
def test_a_twisted_surface_against_a_torus(benchmark, surface):
    side = 256 if "256" in surface else 4096
    generations = 2**33 // side**2
    twisted, torus = (fl.Grid(soup((side, side)), rule=CHAOTIC, boundary=each) for each in (surface, "wrap"))
    twisted.step(64, verify=True)
    _, ratio = in_turns(benchmark, lambda: twisted.step(generations), lambda: torus.step(generations))
    assert twisted.verified
    benchmark.extra_info.update(rival="a torus", ratio=ratio, target=0.5)


def test_noise_on_small_boards_against_numpy(benchmark):
    boards, noise, generations = soup((2000, 12, 12)), fl.Noise(update=0.5, seed=1), 64

    def with_numpy():
        cells, random = boards, np.random.default_rng(1)
        for _ in range(generations):
            columns = cells + np.roll(cells, 1, 1) + np.roll(cells, -1, 1)
            neighbours = columns + np.roll(columns, 1, 2) + np.roll(columns, -1, 2) - cells
            cells = np.where(
                random.random(cells.shape, np.float32) < noise.update, (neighbours | cells) == 3, cells
            )
        return cells

    stepped, ratio = in_turns(
        benchmark,
        lambda: fl.step(boards, generations, boundary="wrap", noise=noise, first_generation=0),
        with_numpy,
    )
    assert stepped.mean() == pytest.approx(with_numpy().mean(), rel=0.05)
    benchmark.extra_info.update(rival="NumPy", ratio=ratio, target=4.0)

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife._jit import kernel
from fastlife._kernels.edges import HEIGHT, WIDTH, encode, locate
from fastlife._rules.model.boundary import parse_boundary
from fastlife.reference._life import state_at
from tests import strategies


@kernel
def numbered_surroundings(edges, margin):
    """The board's cells numbered from 1, with what the margin shows around them."""
    numbers = np.empty((edges[HEIGHT] + 2 * margin, edges[WIDTH] + 2 * margin), np.int64)
    for down in range(numbers.shape[0]):
        for right in range(numbers.shape[1]):
            row, column = locate(edges, down - margin, right - margin)
            numbers[down, right] = 0 if row == -1 and column == -1 else 1 + row * edges[WIDTH] + column
    return numbers


def assert_matches_reference(shape, name, margin):
    boundary = parse_boundary(name)[0]
    board = (1 + np.arange(shape[0] * shape[1])).reshape(shape).tolist()
    rows, columns = (range(-margin, side + margin) for side in shape)
    expected = [[state_at(board, row, column, boundary) for column in columns] for row in rows]
    assert numbered_surroundings(encode(boundary, shape), margin).tolist() == expected


@settings(max_examples=100)
@given(strategies.shapes(5, 5), strategies.boundaries())
def test_edge_modes_far_beyond_the_board(shape, boundary):
    assert_matches_reference(shape, boundary, 12)


@settings(max_examples=200)
@given(strategies.shapes(6, 6) | st.integers(1, 5).map(lambda side: (side, side)), st.data())
def test_twisted_surfaces_with_their_corners(shape, data):
    assert_matches_reference(shape, data.draw(strategies.surfaces(shape)), 1)

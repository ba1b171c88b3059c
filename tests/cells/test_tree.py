"""A tree gives the answers that tiles give, and goes on giving them where tiles could not."""

from random import Random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastlife._base.errors import LimitError
from fastlife._cells import LIMIT, Box, Tiles, Tree
from fastlife._pictures.blocks import count_blocks

places = st.integers(-70, 70) | st.integers(-LIMIT + 200, LIMIT - 200)
near = st.integers(-70, 70)
few = settings(max_examples=15)


@st.composite
def planes(draw):
    """Some cells as tiles, and as a tree whose leaves do not line up with them."""
    cells = draw(st.dictionaries(st.tuples(places, places), st.integers(1, 3), max_size=12))
    tiles = Tiles.from_coordinates(*np.array([*cells], np.int64).reshape(-1, 2).T, [*cells.values()], 2)
    down, across = draw(near), draw(near)
    return tiles, Tree.of(tiles.moved(down, across)).moved(-down, -across)


def lattice(level):
    """One cell in every 16 x 16, in a square of side 2^level."""
    leaves = np.zeros((2, 1, 16), np.uint16)
    leaves[1, 0, 3] = 1 << 5
    return Tree(leaves, [np.array([[0] * 4, [1] * 4], np.int32)] * (level - 4), 1, (-7, 9))


@few
@given(planes(), near, near)
def test_a_tree_answers_as_its_tiles_do(plane, top, left):
    tiles, tree = plane
    assert (tree.population(), tree.bbox()) == (tiles.population(), tiles.bbox())
    assert tree.highest_state() == tiles.highest_state()
    assert_array_equal(tree.coordinates(), tiles.coordinates())
    assert_array_equal(tree.states(), tiles.states())
    box = Box(0, 0, 90, 77).moved(top, left)
    assert tree.read(box) == tiles.read(box)
    assert list(tree.identity()) == list(tiles.identity())
    for scale in 1, 2**55:
        edges = np.arange(-70, 80, 7) * scale
        assert_array_equal(count_blocks(tree, edges, edges + 1), count_blocks(tiles, edges, edges + 1))


@few
@given(planes())
def test_equality_does_not_depend_on_where_the_nodes_lie(plane):
    tiles, tree = plane
    assert tree == Tree.of(tiles) == tree == tiles == tree
    assert (tree == tree.moved(0, 1)) == (tiles.population() == 0)
    assert (tree == tree.with_layers(1).with_layers(2)) == (tiles.highest_state() < 2)


@few
@given(planes(), planes(), near)
def test_vast_trees_differ_where_their_tiles_would(plane, other, down):
    (tiles, tree), (other_tiles, other_tree) = plane, other
    with mock.patch.object(Tree, "is_vast", True):
        found = tree.differing(other_tree), tree.differing(tree.moved(down, 0)), tree.differing(other_tiles)
    expected = other_tiles, tiles.moved(down, 0), other_tiles
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.is_tree
        assert_array_equal(ours.coordinates(), tiles.differing(theirs).coordinates())


def test_a_vast_tree_is_never_expanded():
    tree, side = lattice(60), 2**60
    assert tree.is_vast
    assert (tree.population(), tree.tile_count()) == (4**56, 4**55)
    assert tree.bbox() == (-4, 14, side - 19, side - 1)
    assert tree.read(Box(2**40 - 4, 14, 2**40 - 2, 16)).to_states().tolist() == [[1, 0], [0, 0]]
    shifted = tree.framed((-100, -33), 61)
    assert shifted == tree != tree.moved(16, 0) != Tiles.empty()
    assert Tiles.empty() != tree
    assert tree.differing(tree.moved(16, 0)).population() == 2 * 2**56
    assert list(shifted.identity()) == list(tree.identity())
    for row, column in tree.landmarks(Random(1), 3):
        assert tree.read(Box(0, 0, 32, 32).moved(row, column)).population() == 4
    edges = np.arange(1, 200) * (side // 201)
    assert_allclose(count_blocks(tree, edges, edges), (side // 201) ** 2 / 256, rtol=1e-4)
    for expand in tree.tiles, tree.coordinates:
        with pytest.raises(LimitError, match=r"save the grid as \.mc"):
            expand()

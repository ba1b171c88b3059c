import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife.mpi._layout import Layout
from fastlife.mpi._team import fair_threads


@given(st.integers(1, 2000), st.integers(1, 12), st.integers(1, 500), st.booleans())
def test_every_row_has_one_owner_and_every_ghost_comes_from_it(height, ranks, radius, wraps):
    layout = Layout(height, ranks, radius, wraps)
    owners = [rank for rank in range(ranks) for _ in layout.slab(rank)]
    assert [row for rank in range(ranks) for row in layout.slab(rank)] == list(range(height))
    assert layout.halo == layout.generations * radius >= radius
    for rank in range(ranks):
        slab, pieces = layout.slab(rank), layout.ghosts(rank)
        ghosts = [
            (piece.owner, row, place) for piece in pieces for place, row in enumerate(piece.rows, piece.place)
        ]
        reach = range(slab.start - layout.halo, slab.stop + layout.halo) if slab else ()
        wanted = [place for place in reach if place not in slab and (wraps or 0 <= place < height)]
        assert ghosts == [(owners[place % height], place % height, place) for place in wanted]


@pytest.mark.parametrize(
    ("masks", "threads"),
    [
        ([range(8)], [8]),
        ([range(6)] * 3, [2, 2, 2]),
        ([range(2)] * 3, [1, 1, 1]),
        ([range(4), range(4, 8)], [4, 4]),
        ([range(4), range(4), range(4, 8)], [2, 2, 4]),
    ],
)
def test_ranks_share_the_cores_that_they_are_bound_to(masks, threads):
    everyone = [frozenset(mask) for mask in masks]
    assert [fair_threads(own, everyone) for own in everyone] == threads

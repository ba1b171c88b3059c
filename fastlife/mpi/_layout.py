"""Says which rank owns which rows, and which ghost rows it copies. Every rank computes the same layout.

          board            a rank's engine
        +--------+
        | rank 0 |         +------------+
        +--------+   -->   | ghost rows |    Wrong cells creep in from a cut edge by `radius` rows
        | rank 1 |         | own rows   |    a generation, so the own rows stay right for
        +--------+   -->   | ghost rows |    halo / radius generations. Then the ghosts are renewed.
        | rank 2 |         +------------+
        +--------+

There are no ghosts past a dead, reflecting or mirroring edge: the engine applies that edge itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

# The most rows in a halo, which last one full pass of the packed engine. A deeper halo saves no time, and
# makes Ctrl-C wait longer.
DEEPEST_HALO = 64
# A halo has one row for this many rows of the slab, since ghost rows are stepped by two ranks.
SLAB_ROWS_PER_GHOST = 8
# The fewest rows in a halo. With fewer, the extra messages cost more than the rows save.
SHALLOWEST_HALO = 8


class Piece(NamedTuple):
    """Consecutive rows of one owner. `place` is the first one's number before wrapping."""

    owner: int
    rows: range
    place: int


class Layout:
    def __init__(self, height: int, ranks: int, radius: int, wraps: bool) -> None:
        self._height, self._wraps = height, wraps
        self._owners = min(ranks, height)
        rows = min(DEEPEST_HALO, max(SHALLOWEST_HALO, height // self._owners // SLAB_ROWS_PER_GHOST))
        self.generations = max(1, rows // radius)  # from one exchange to the next
        self.halo = self.generations * radius

    def slab(self, rank: int) -> range:
        """The rows that `rank` owns: none, if the board has run out of rows."""
        if rank >= self._owners:
            return range(0)
        return range(self._height * rank // self._owners, self._height * (rank + 1) // self._owners)

    def extent(self, rank: int) -> range:
        """The own and ghost rows of `rank`. Where rows wrap, the numbers run on past the board's edges."""
        if not (slab := self.slab(rank)):
            return slab
        start, stop = slab.start - self.halo, slab.stop + self.halo
        return range(start, stop) if self._wraps else range(max(start, 0), min(stop, self._height))

    def ghosts(self, rank: int) -> list[Piece]:
        """The pieces that make up the ghost rows of `rank`. With thin slabs, some may be its own rows."""
        slab, extent = self.slab(rank), self.extent(rank)
        return [*self.pieces(extent.start, slab.start), *self.pieces(slab.stop, extent.stop)]

    def pieces(self, start: int, stop: int) -> Iterator[Piece]:
        """Cut the rows from `start` to `stop` into pieces that each have one owner."""
        while start < stop:
            row = start % self._height
            owner = ((row + 1) * self._owners - 1) // self._height
            rows = range(row, min(self.slab(owner).stop, row + stop - start))
            yield Piece(owner, rows, start)
            start += len(rows)

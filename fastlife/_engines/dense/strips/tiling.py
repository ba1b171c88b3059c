"""Plans a pass: its depth, its blocks and each worker's share, from the board and the caches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells import words_for
from fastlife._engines.dense.strips.cuts import Cut, plain_cuts, woven_cuts
from fastlife._engines.dense.strips.passes import SPAN_SIZE, scratch_words
from fastlife._engines.dense.strips.strips import MAX_DEPTH, Strip
from fastlife._engines.dense.strips.twists import has_deep_halos, twisted_loader_address
from fastlife._engines.dense.strips.weaving import WOVEN_LINES, weaver
from fastlife._jit.stalls import StallGuard
from fastlife._kernels.caches import data_caches
from fastlife._kernels.native import Routine
from fastlife._kernels.stencil import UNROLL, Layout, stencil
from fastlife._kernels.vectors import LINE_BYTES, LINE_CELLS, LINE_WORDS
from fastlife._kernels.woven import Woven
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary

# The share of the first-level cache for a block's two buffers. The rest is for the board's rows.
CACHE_SHARE = 0.8
# The least depth, in generations, at which a pass weaves its rows. From there on, weaving repays its cost.
DEEP = 6
# Blocks before the buffers' rows are moved back to the top. More would crowd the second-level cache.
BLOCKS_PER_LAP = 8
# Loading, weaving and storing a row costs about as much as stepping it this many times.
TRANSFER_COST = 6
# More costs, in the time that it takes to step one line once.
SHIFT_COST = 0.5  # to shift an unwoven line both ways
JOIN_COST = 0.5  # to join the ends of a woven row
GHOST_COST = 1  # to set a row's ghosts
CALL_COST = 4000  # to call the kernel from Python
THREADS_COST = 2500  # to start several threads
# Lines that a worker steps in one call: about 0.1 s under the slowest rules, so that Ctrl-C is prompt.
CALL_LINES = 1 << 23
# The fewest lines worth giving to a worker. Fewer are stepped before another thread has started.
WORKER_LINES = 1 << 12
# A pass of fewer lines than this is shorter than a wait for the scheduler, so a StallGuard watches it.
SHORT_LINES = 1 << 20


class Pass(NamedTuple):
    """What `run_pass` needs for a pass of one depth."""

    calls: list[Integers]  # the `spans` of each call, which has a row for each worker
    scratch_words: int  # for each worker
    routines: set[Routine]  # kept alive here, since the spans hold only their addresses
    guard: StallGuard | None  # for a short threaded pass


class Tiling:
    """Plans passes over a board, of any depth up to `depth`."""

    def __init__(
        self, shape: tuple[int, int], transition: Transition, boundary: Boundary, workers: int
    ) -> None:
        self._height, self._width = shape
        self._words, self._transition, self._workers = words_for(self._width), transition, workers
        self._boundary = boundary
        first_level, last_level = data_caches()
        self._cache_lines = int(first_level * CACHE_SHARE) // (2 * LINE_BYTES * transition.layers)
        # Stores to a board that the cache cannot hold bypass the cache, which saves reading the old cells.
        self._streams = 2 * 8 * self._words * self._height * transition.layers > last_level
        self._passes: dict[int, Pass] = {}
        # A worker steps about `depth` halo rows beside its own, so a deep pass wastes steps. A shallow pass
        # pays more often for loading, storing and the call. The square root balances the two costs.
        lines = -(-self._words // LINE_WORDS)
        share_rows = self._height * -(-lines // WOVEN_LINES) // workers
        if boundary.twists_rows:  # Every strip then has halo rows, even within one worker's share.
            share_rows = min(share_rows, self._height)
        balanced = math.isqrt(TRANSFER_COST * share_rows + CALL_COST // lines)
        if workers == 1 and not boundary.twists_rows:  # No span has halo rows, so depth wastes nothing.
            balanced = MAX_DEPTH
        self.depth = min(max(DEEP, balanced), MAX_DEPTH) if has_deep_halos(transition, boundary) else 1

    def plan(self, depth: int) -> Pass:
        if depth not in self._passes:
            self._passes[depth] = self._plan(depth)
        return self._passes[depth]

    def cost(self, generations: int) -> float:
        """The time that so many generations take, where stepping one line once takes 1."""
        passes = -(-generations // self.depth)
        depth, row_cost = -(-generations // passes), 0.0
        for cut in self._cuts(depth):
            row_cost += cut.lines + GHOST_COST * (not self._is_ring(cut, depth))
            row_cost += JOIN_COST if depth >= DEEP and cut.lines > 1 else SHIFT_COST * cut.lines
        work = self._height * row_cost * self._transition.effort * (depth + TRANSFER_COST)
        workers = max(1, min(self._workers, int(work) // WORKER_LINES))
        halo_share = depth * workers / self._height if workers > 1 or self._boundary.twists_rows else 0
        start_cost = CALL_COST + THREADS_COST * (workers > 1)
        return passes * (work / workers * (1 + halo_share) + start_cost) - CALL_COST

    def seams(self) -> list[tuple[int, int]]:
        """The first cell of each span of a full pass."""
        spans = np.concatenate(self.plan(self.depth).calls, axis=1).reshape(-1, SPAN_SIZE).tolist()
        return [(top, 64 * Strip(*strip).first) for *strip, top, bottom, _ in spans if top < bottom]

    def _plan(self, depth: int) -> Pass:
        routines: set[Routine] = set()
        strips = list(self._strips(depth, routines))
        lines = self._height * sum(strip.lines for strip in strips)
        work = lines * self._transition.effort * (depth + TRANSFER_COST)
        workers = max(1, min(self._workers, work // WORKER_LINES))
        calls = -(-work // (workers * CALL_LINES))
        shares = self._share_out(strips, calls * workers)
        spans = np.zeros((calls, workers, max(map(len, shares)), SPAN_SIZE), np.int64)
        scratch = 0
        for index, share in enumerate(shares):
            for number, (strip, top, bottom) in enumerate(share):
                # Moving rows back costs in proportion to the depth, so a shallow pass can do it often.
                blocks = min(BLOCKS_PER_LAP, -(-depth // 2))
                whole_span = bottom - top + 2 * depth + strip.block_rows
                buffer_rows = depth + 2 + min(blocks * strip.block_rows, whole_span)
                spans[index % calls, index // calls, number] = *strip, top, bottom, buffer_rows
                scratch = max(scratch, scratch_words(buffer_rows, depth, strip))
        guard = StallGuard() if workers > 1 and work < SHORT_LINES else None
        return Pass(list(spans), scratch, routines, guard)

    def _share_out(self, strips: list[Strip], count: int) -> list[list[tuple[Strip, int, int]]]:
        """Lay the strips end to end, and cut them into `count` shares of equal cost."""
        # Instructions for a row: eight a line, four for each line that is shifted, and two for the joins.
        costs = [8 * strip.lines + (2 if strip.woven else 4 * strip.lines) for strip in strips]
        total, done = self._height * sum(costs), 0
        shares: list[list[tuple[Strip, int, int]]] = [[] for _ in range(count)]
        for strip, cost in zip(strips, costs, strict=True):
            end = done + cost * self._height
            for index in range(done * count // total, -(-end * count // total)):
                top, bottom = ((total * cut // count - done) // cost for cut in (index, index + 1))
                shares[index].append((strip, max(top, 0), min(bottom, self._height)))
            done = end
        return shares

    def _cuts(self, depth: int) -> list[Cut]:
        if depth >= DEEP:
            return woven_cuts(self._words, self._boundary)
        # A shallow pass waits for memory, which streams best along whole rows. So a single row may
        # fill the first-level cache, and its block then lives in the second.
        return plain_cuts(self._words, self._boundary, max(self._cache_lines, 4))

    def _is_ring(self, cut: Cut, depth: int) -> bool:
        """Whether the stencil joins the two ends of a strip's rows, so that they need no ghost cells.

        Joining is right for a torus that fills its lines exactly, and harmless if both ends are halos.
        """
        is_torus = self._boundary.columns == "wrap" and self._width == cut.lines * LINE_CELLS
        return depth >= DEEP and cut.lines > 1 and (is_torus or cut.left_halo == cut.right_halo == 1)

    def _strips(self, depth: int, routines: set[Routine]) -> Iterator[Strip]:
        """The strips of a pass. The routines whose addresses they hold are added to `routines`."""
        for cut in self._cuts(depth):
            woven = cut.lines.bit_length() - 1 if depth >= DEEP else 0
            ring = self._is_ring(cut, depth)
            layer_words = (cut.lines + 1) * LINE_WORDS
            layout: Layout = Woven(cut.lines, layer_words, ring) if woven else "board"
            used = {"stencil": stencil(self._transition, layout)}
            if woven:
                used.update(weave=weaver(cut.lines, False), unweave=weaver(cut.lines, True))
            routines.update(used.values())
            yield Strip(
                *cut,
                woven=woven,
                ring=ring,
                block_rows=max((self._cache_lines // (cut.lines + 1) - 2) // UNROLL, 1) * UNROLL,
                streams=self._streams,
                layers=self._transition.layers,
                layer_words=layer_words,
                row_words=self._transition.layers * layer_words,
                board_row_words=self._words,
                board_layer_words=self._words * self._height,
                twisted_loader=twisted_loader_address() if self._boundary.twisted else 0,
                **{name: routine.address for name, routine in used.items()},
            )

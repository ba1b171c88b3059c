"""Emits one visit to a tile: the rule's circuit on each vector of its rows, and what that changed.

A vector holds consecutive rows of a tile, one to a 32-bit lane.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any

from fastlife._cells import TILE
from fastlife._jit.internals import cgutils
from fastlife._kernels.native import BYTE, WORD, Target, emit_prefetch
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._kernels.vectors import LINE_BYTES
from fastlife._rules import Transition
from fastlife._rules.circuits import Cell, Circuit, Gate, rule_circuit
from fastlife._rules.circuits.circuit import CHOOSE

# The four tiles that a visit reads. In these numbers, bit 0 means one tile across and bit 1 one tile down,
# or up at odd parity. The numbers also serve as bit positions, in flags that say which readers to wake.
ITSELF, ACROSS, DOWN, DIAGONAL = range(4)
# A loop prefetches the tile that it will reach this many visits later.
# The loop's list of tiles must be readable for as many places past its end.
AHEAD = 8


class Visits:
    """Emits the body of a loop over tiles, for steps from a generation of this `parity`."""

    def __init__(
        self, builder: Any, target: Target, transition: Transition, parity: int, counting: bool
    ) -> None:
        self._builder, self._parity, self._counting = builder, parity, counting
        self._logic = VectorLogic(builder, target, 32)
        self._circuit = rule_circuit(transition, self._logic.fan_in)
        self._growth = cgutils.alloca_once_value(builder, self._logic.constant(0))
        self._unread = cgutils.alloca_once(builder, BYTE)
        self._rotates = self._logic.fan_in == 3 and "+avx512vbmi2" not in target.features

    def item(self, array: Any, index: Any) -> Any:
        return self._builder.zext(self._builder.load(self._builder.gep(array, [index])), WORD)

    def linked(self, links: Any, tile: Any) -> list[Any]:
        """The tile and the three others that it reads. `links` has four slots for each tile."""
        slots = self._builder.gep(links, [self._builder.mul(tile, WORD(4))])
        return [tile, *(self.item(slots, WORD(link)) for link in (ACROSS, DOWN, DIAGONAL))]

    def tile_in(self, buffer: Any, tile: Any) -> Any:
        words = WORD(TILE * len(self._circuit.outputs))
        return self._builder.gep(buffer, [self._builder.mul(tile, words)])

    def visit(self, inputs: list[Any], output: Any, mask: Any = None) -> list[Any]:
        """Step the four tiles of `inputs` into `output`, or only into the cells that are set in `mask`.

        The next generation of those same four tiles reads `output`. Returns a bit for each of the four, which
        says whether any cell that the tile reads has changed.
        """
        builder, logic = self._builder, self._logic
        signals = _Signals(builder, logic, self._circuit, self._parity, inputs, self._rotates)
        differences = []
        for row in range(0, TILE, logic.lanes):
            new = [signals.at(signal, row) for signal in self._circuit.outputs]
            places = [builder.gep(output, [WORD(layer * TILE + row)]) for layer in range(len(new))]
            old = [logic.load(place) for place in places]
            flips = list(map(builder.xor, old, new))
            if mask is not None:
                flips = [builder.and_(each, logic.load(builder.gep(mask, [WORD(row)]))) for each in flips]
                new = list(map(builder.xor, old, flips))
            for place, value in zip(places, new, strict=True):
                logic.store(place, value)
            differences.append(functools.reduce(builder.or_, flips))
            if self._counting:
                before, after = (logic.bit_counts(functools.reduce(builder.or_, bits)) for bits in (old, new))
                grown = builder.add(builder.load(self._growth), builder.sub(after, before))
                builder.store(grown, self._growth)
        return self._changes(differences)

    def growth(self) -> Any:
        """The change in population of the tiles that were written, or 0 if not counting.

        Emit this after the loop.
        """
        return self._builder.sext(self._logic.lane_sum(self._builder.load(self._growth)), WORD)

    def wake_if(self, changed: Any, flag: Any) -> None:
        """Store 1 in the byte at `flag` if `changed` is true, and otherwise in a byte that nothing reads.

        A branch would often be mispredicted. Reading the flag and writing it back could undo another worker's
        store.
        """
        self._builder.store(BYTE(1), self._builder.select(changed, flag, self._unread))

    def prefetch(self, *tiles: Any) -> None:
        """Fetch tiles into the cache. Awake tiles are too scattered for the processor's own prefetching."""
        for tile in tiles:
            for word in range(0, TILE * len(self._circuit.outputs), LINE_BYTES // 4):
                emit_prefetch(self._builder, self._builder.gep(tile, [WORD(word)]))

    def _changes(self, differences: list[Any]) -> list[Any]:
        """For each of the four readers, a bit that says whether it reads any of `differences`.

        The other three tiles read only the last two rows or columns, or at odd parity the first two.
        """
        builder, logic, parity = self._builder, self._logic, self._parity
        anywhere, outer = functools.reduce(builder.or_, differences), differences[0 if parity else -1]
        columns = logic.constant(0b11 if parity else -1 << TILE - 2)
        rows = logic.type([-(lane < 2 if parity else lane >= logic.lanes - 2) for lane in range(logic.lanes)])
        parts = anywhere, builder.and_(outer, rows)
        return [logic.any_set(each) for part in parts for each in (part, builder.and_(part, columns))]


class _Signals:
    """A circuit's signals over four tiles.

    A signal that reads a single row, such as the sum of three cells, serves three rows of the result. So it
    is computed once, on whole vectors as they are stored, and only then are its lanes moved up or down.
    """

    def __init__(
        self, builder: Any, logic: VectorLogic, circuit: Circuit, parity: int, tiles: list[Any], rotates: bool
    ) -> None:
        self._builder, self._logic, self._nodes, self._tiles = builder, logic, circuit.nodes, tiles
        self._stagger, self._rotates = 1 - 2 * parity, rotates
        self._emitted: dict[Hashable, Any] = {}
        self._values: dict[tuple[int, int], Any] = {}
        self._rows_read: list[set[int]] = []
        for node in circuit.nodes:
            sources = [self._rows_read[source] for source in node.inputs] if isinstance(node, Gate) else []
            self._rows_read.append({node.row} if isinstance(node, Cell) else set().union(*sources))

    def at(self, signal: int, row: int) -> Any:
        """The signal for a vector of the result's rows, from `row` on."""
        if (signal, row) not in self._values:
            self._values[signal, row] = self._emit(signal, row)
        return self._values[signal, row]

    def _emit(self, signal: int, row: int) -> Any:
        node, rows_read, logic = self._nodes[signal], self._rows_read[signal], self._logic
        if len(rows_read) == 1 and (moved := (row + min(rows_read) + self._stagger) % logic.lanes):
            upper, lower = self.at(signal, row - moved), self.at(signal, row - moved + logic.lanes)
            return self._once(logic.lanes_from, upper, lower, moved)
        if isinstance(node, Cell):
            return self._once(self._cells, row + node.row + self._stagger, node.column, node.layer)
        assert isinstance(node, Gate)
        return self._once(logic.gate, node.table, tuple(self.at(source, row) for source in node.inputs))

    def _once(self, emit: Callable[..., Any], *arguments: Hashable) -> Any:
        if (emit, arguments) not in self._emitted:
            self._emitted[emit, arguments] = emit(*arguments)
        return self._emitted[emit, arguments]

    def _cells(self, row: int, column: int, layer: int) -> Any:
        """A stored vector, which may be in the tile above or below, as seen from `column` cells away."""
        down = ITSELF if 0 <= row < TILE else DOWN
        own, beside = (self._once(self._load, down | link, row % TILE, layer) for link in (ITSELF, ACROSS))
        shift = column + self._stagger
        if shift and self._rotates:
            # Early AVX-512 has no funnel shift, but can merge and rotate in two steps.
            borrowed = self._logic.constant((1 << shift) - 1 if shift > 0 else -1 << TILE + shift)
            merged = self._logic.gate(CHOOSE, [borrowed, beside, own])
            return self._logic.funnel(merged, merged, -shift % TILE)
        if shift > 0:
            return self._logic.funnel(beside, own, TILE - shift)
        return self._logic.funnel(own, beside, -shift) if shift else own

    def _load(self, link: int, row: int, layer: int) -> Any:
        return self._logic.load(self._builder.gep(self._tiles[link], [WORD(layer * TILE + row)]))

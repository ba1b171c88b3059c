"""Runs a cluster of cells alone, and splits it into the objects that Catagolue would count.

Two blocks side by side are one cluster but two objects, as neither needs the other. To find that out, the
cluster is cut into islands: cells that touch, within a generation or from one to the next. If the islands
can be shared among groups that each evolve alone just as they do together, those groups are split in
turn. Otherwise the cluster is one object. The method is that of Adam P. Goucher's apgsearch.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._base.errors import RuleError
from fastlife._cells.words import lowest_bit
from fastlife._engines.arena.labelling import label
from fastlife._experiments.objects.codes import Cell, code_of
from fastlife._experiments.objects.integers import IntegerRule, from_places, places_of, shifted
from fastlife._rules import Counts, Rule, Transition
from fastlife._rules.model.normal import is_symmetric
from fastlife._run.deadline import check_deadline

# The longest period, in generations, that `apgcode` and `objects` look for. A survey may go further.
LONGEST_PERIOD = 4096
# The longest side, in cells, of a cluster that is run. A step takes time for the whole bounding box.
LONGEST_SIDE = 1024
# Cells by which a cluster may spread while it is run. One that spreads further counts as not repeating.
SPREAD = 64
# The most islands of which every grouping is tried. More are first joined to the neighbours that they need.
MOST_ISLANDS = 12
# Kinds of cluster that are remembered, which bounds the memory of a long search.
MOST_KNOWN = 1 << 17
# About the bytes that each cell of each phase takes while a cycle is split: a dozen or so 64-bit integers.
_PHASE_CELL_BYTES = 100
# About the bytes that each place of a `_Film` takes: one while it is packed, and a bit for each gate.
_FILM_PLACE_BYTES = 6
# Generations of a cluster for which memory is asked at a time. Most clusters repeat sooner, and never ask.
_RESERVED_PHASES = 16


class Cycle(NamedTuple):
    """The phases of cells that repeat, each an (N, 2) array of rows and columns in reading order."""

    phases: list[Integers]  # one more than the period: the last is the first again, moved

    @property
    def period(self) -> int:
        return len(self.phases) - 1

    @property
    def shift(self) -> Cell:
        down, across = (self.phases[-1][0] - self.phases[0][0]).tolist()
        return down, across

    def cells(self, generations: int | None = None) -> set[Cell]:
        """Return the cells that live in any of the first `generations` phases, or in any phase."""
        return {cell for phase in self.phases[:generations] for cell in as_cells(phase)}

    def from_least_phase(self) -> Cycle:
        """Return the cycle from a phase that does not depend on where the cycle now starts."""
        least = min(range(self.period), key=lambda index: _shape(self.phases[index]))
        shift = np.array(self.shift)
        return Cycle(self.phases[least:] + [phase + shift for phase in self.phases[1 : least + 1]])


class Part(NamedTuple):
    """One object of a cluster."""

    cells: list[Cell]
    code: str
    period: int
    shift: Cell


class Objects(NamedTuple):
    """What a cluster consists of."""

    codes: tuple[str, ...]
    period: int
    shift: Cell


def classifier_for(rule: Rule) -> Classifier:
    if not has_codes(rule._transition):
        raise RuleError(
            f"objects are named under isotropic two-state rules of radius 1 without B0, not {rule}"
        )
    return _classifier(rule._transition)


def has_codes(transition: Transition) -> bool:
    """Whether the objects of a rule have apgcodes."""
    if not (isinstance(transition, Counts) and fits_integers(transition)):
        return False
    return is_symmetric(transition, np.flipud) and is_symmetric(transition, np.transpose)


def fits_integers(transition: Transition) -> bool:
    """Whether an `IntegerRule` can step a rule."""
    return transition.radius == 1 and transition.states == 2 and not transition.fills_space


class Classifier:
    """Finds the cycles and objects of clusters under one rule, and remembers the objects."""

    def __init__(self, transition: Transition) -> None:
        self.transition, self._rule = transition, IntegerRule(transition)
        # The key is the `_shape` of the live cells, or the hash that `Clusters` gives a cluster.
        self.known: dict[int | bytes, Objects] = {}

    def classify(self, cells: Collection[Cell], longest_period: int) -> Objects | None:
        """Return the objects of the cells, or None if they do not repeat alone within `longest_period`."""
        shape = _shape(np.array(sorted(cells)))
        if (found := self.known.get(shape)) is None and (cycle := self.cycle(cells, longest_period)):
            # Splitting and naming cost far more than running, so do them once for all phases.
            cycle = cycle.from_least_phase()
            if (found := self.known.get(least := _shape(cycle.phases[0]))) is None:
                found = Objects(tuple(part.code for part in self.parts(cycle)), cycle.period, cycle.shift)
                self.remember(least, found)
            self.remember(shape, found)
        return found

    def remember(self, key: int | bytes, objects: Objects) -> None:
        if len(self.known) >= MOST_KNOWN:
            self.known.clear()
        self.known[key] = objects

    def cycle(self, cells: Collection[Cell], longest_period: int) -> Cycle | None:
        """Run the cells alone. Return their cycle, or None if they are not back within `longest_period`."""
        top, left = min(cells)
        height, width = (max(axis) - min(axis) for axis in zip(*cells, strict=True))
        if max(height, width) > LONGEST_SIDE:
            return None
        # Each generation is moved so that its first cell is in the middle of row 1.
        stride = 2 * (width + SPREAD)
        start = stride + stride // 2
        first = from_places([start + (row - top) * stride + (column - left) for row, column in cells])
        current, history, seen = first, [(first, top, left)], set[int]()
        most_bits = (height + SPREAD) * stride
        for generation in range(1, longest_period + 1):
            check_deadline()
            if generation % _RESERVED_PHASES == 0:
                held, more = generation * most_bits // 8, _RESERVED_PHASES * most_bits // 8
                memory.require(held + more, f"running a cluster for {generation:,} generations", held=held)
            current = self._rule.step(current, stride)
            if not 0 < current.bit_length() <= most_bits:
                return None
            lowest = lowest_bit(current)
            row, column = divmod(lowest, stride)
            top, left = top + row - 1, left + column - stride // 2
            current = shifted(current, start - lowest)
            history.append((current, top, left))
            if current == first:
                return _decoded(history, stride)
            if current in seen:  # The cells have entered a cycle that does not hold their first phase.
                return None
            seen.add(current)
        return None

    def parts(self, cycle: Cycle) -> list[Part]:
        """Split a cycle into its objects."""
        film = _Film(cycle, self._rule)
        if groups := film.independent_groups():
            cycles = [self.cycle(film.first_cells(group), cycle.period * len(groups)) for group in groups]
            if all(cycles):
                return [part for each in cycles if each for part in self.parts(each)]
        code = code_of(cycle.phases[1:], len(cycle.phases[0]), cycle.period, any(cycle.shift))
        return [Part(as_cells(cycle.phases[0]), code, cycle.period, cycle.shift)]


_classifier = functools.lru_cache(maxsize=4)(Classifier)


def as_cells(phase: Integers) -> list[Cell]:
    return list(zip(*phase.T.tolist(), strict=True))


def _shape(phase: Integers) -> bytes:
    """Return a key that is equal for phases that differ only in position."""
    return np.asarray(phase - phase[0]).tobytes()


def _decoded(history: list[tuple[int, int, int]], stride: int) -> Cycle | None:
    """Return the cycle of phases that are each given as an integer, and the row and column of its first cell.

    Returns None if the rows ran into each other, because the cycle may then not be real.
    """
    count = sum(cells.bit_count() for cells, _, _ in history)
    memory.require(_PHASE_CELL_BYTES * count, f"the {len(history) - 1:,} phases of an object")
    phases = []
    for cells, top, left in history:
        check_deadline()
        rows, columns = np.divmod(places_of(cells), stride)
        if columns.min() < 2 or columns.max() >= stride - 2:
            return None
        phases.append(np.stack([rows + (top - 1), columns + (left - stride // 2)], axis=1))
    return Cycle(phases)


class _Film:
    """All the phases of a cycle in one integer, so that one step checks every phase.

    Each phase has a frame, which is a rectangle of bits below that of the phase before. An island or a group
    of islands is an integer with some of those bits. A group is *sound* if it evolves alone just as it does
    among the others.
    """

    def __init__(self, cycle: Cycle, rule: IntegerRule) -> None:
        rows, columns = np.concatenate(cycle.phases).T
        self._corner = top, left = int(rows.min()) - 1, int(columns.min()) - 1
        self._rule, self._stride = rule, int(columns.max()) + 2 - left
        self._frame = (int(rows.max()) + 2 - top) * self._stride
        memory.require(
            _FILM_PLACE_BYTES * len(cycle.phases) * self._frame, "splitting a cluster into objects"
        )
        self._first_frame = (1 << self._frame) - 1
        self._last = cycle.period * self._frame  # where the last frame starts
        frames = np.repeat(np.arange(len(cycle.phases)), [len(phase) for phase in cycle.phases])
        self._places = frames * self._frame + (rows - top) * self._stride + (columns - left)
        self._cells = from_places(self._places)
        self._is_sound = functools.cache(lambda group: not self._errors(group))

    def first_cells(self, group: int) -> list[Cell]:
        places = np.divmod(places_of(group & self._first_frame), self._stride)
        return as_cells(np.stack(places, axis=1) + self._corner)

    def independent_groups(self) -> list[int] | None:
        """Return two or more sound groups that share out the islands, or None if there are none."""
        islands = list(self._islands())
        if len(islands) == 1:
            return None
        if all(map(self._is_sound, islands)):
            return islands
        islands = self._joined(islands, only_if_forced=True)
        if len(islands) > MOST_ISLANDS:
            islands = self._joined(islands, only_if_forced=False)
        if all(map(self._is_sound, islands)):
            return islands if len(islands) > 1 else None
        for group in _groups(islands, range(1, len(islands) // 2 + 1)):
            if self._is_sound(group) and self._is_sound(self._cells ^ group):
                return [group, self._cells ^ group]
        return self._cover(islands, len(islands) - 1)

    def _joined(self, islands: list[int], only_if_forced: bool) -> list[int]:
        """Join each island that goes wrong alone at some cell to the other islands beside that cell.

        A join is forced if there is just one other island, as no grouping that parts the two is then sound.
        """
        groups, pending = list(islands), list(islands)
        block = 0b111 | 0b111 << self._stride | 0b111 << 2 * self._stride
        while pending:
            if (group := pending.pop()) not in groups:
                continue
            for place in map(int, places_of(self._errors(group))):
                beside = shifted(block, place - self._stride - 1) & self._cells & ~group
                others = [other for other in groups if other & beside]
                if len(others) == 1 or (others and not only_if_forced):
                    joined = functools.reduce(operator.or_, others, group)
                    groups = [*(other for other in groups if not other & joined), joined]
                    pending.append(joined)
                    break
        return groups

    def _cover(self, islands: list[int], largest: int) -> list[int] | None:
        """Return sound groups of up to `largest` islands that share out `islands`, or None."""
        if not islands:
            return []
        first, *others = islands
        for company in _groups(others, range(largest)):
            if self._is_sound(first | company):
                left_over = [island for island in others if not island & company]
                if (rest := self._cover(left_over, len(left_over))) is not None:
                    return [first | company, *rest]
        return None

    def _errors(self, group: int) -> int:
        """Return the cells whose next state differs between the group alone and among the others."""
        check_deadline()
        before_last = group & (1 << self._last) - 1
        return int(self._rule.step(before_last, self._stride) ^ group >> self._frame)

    def _islands(self) -> Iterator[int]:
        """Yield the islands.

        Each frame is laid over the next, and the pieces that touch there are labelled. A cell is in one piece
        with the next frame and in one with the previous frame, so those two pieces are joined.
        """
        count = int(np.searchsorted(self._places, self._frame))  # cells in the first frame, and in the last
        both = np.concatenate([self._places[:-count], self._places[count:] - self._frame])
        overlaid, where = np.unique(both, return_inverse=True)
        labels = np.empty(len(overlaid), np.int64)
        rows, columns = np.divmod(overlaid, self._stride)
        roots = list(range(label(rows, columns, 1, labels)))

        def root(piece: int) -> int:
            while roots[piece] != piece:
                roots[piece] = roots[roots[piece]]
                piece = roots[piece]
            return piece

        # The last frame shows the same cells as the first.
        with_next, with_previous = np.split(labels[where], 2)
        pairs = np.unique(with_next * len(roots) + np.roll(with_previous, count))
        for pair in pairs.tolist():
            first, second = divmod(pair, len(roots))
            roots[root(first)] = root(second)
        island_of_piece = np.array([root(piece) for piece in range(len(roots))])
        islands = island_of_piece[np.append(with_next, with_next[:count])]
        for first_cell in np.sort(np.unique(islands, return_index=True)[1]):
            check_deadline()
            yield from_places(self._places[islands == islands[first_cell]])


def _groups(islands: list[int], sizes: range) -> Iterator[int]:
    for size in sizes:
        for chosen in itertools.combinations(islands, size):
            yield functools.reduce(operator.or_, chosen, 0)

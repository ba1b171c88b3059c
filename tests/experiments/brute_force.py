"""Fates from a dictionary of every board seen, on the reference."""

import numpy as np

import fastlife as fl
from fastlife._rules import resolve
from fastlife.reference._arrays import step_board
from fastlife.reference._sets import step_cells


def step(board, rule=None, boundary=None):
    """One generation of uint8 states by the reference's array form, which is quick enough for long runs."""
    rule, edges, _ = resolve(rule, boundary, shape=board.shape[-2:])
    return step_board(board, rule._transition, edges)


def frames(board, generations, **settings):
    run = [board.astype(np.uint8)]
    for _ in range(generations):
        run.append(step(run[-1], **settings))
    return np.array(run)


def fate(board, limit, **settings):
    seen = {}
    for generation in range(limit + 1):
        first, population = seen.setdefault(board.tobytes(), generation), np.count_nonzero(board)
        if first < generation:
            return fl.Fate(True, first, generation - first, (0, 0), first, population)
        board = step(board, **settings)
    return fl.Fate(False, -1, -1, (0, 0), -1, population)


def cycle_on_the_plane(board, limit, rule):
    """(transient, period, displacement), where a moved pattern counts as the same."""
    transition, seen = fl.Rule(rule)._transition, {}
    cells = {(row, column): int(board[row, column]) for row, column in np.argwhere(board).tolist()}
    for generation in range(limit + 1):
        top, left = min(cells, default=(0, 0))
        shape = frozenset((row - top, column - left, state) for (row, column), state in cells.items())
        first, row, column = seen.setdefault(
            (shape, transition.background(generation)), (generation, top, left)
        )
        if first < generation:
            return first, generation - first, (top - row, left - column)
        cells = step_cells(cells, transition, generation)
    return -1, -1, (0, 0)


def one_of(fates, index):
    """One board's Fate from a stack's."""
    return fl.Fate(*(field[index] for field in vars(fates).values()))

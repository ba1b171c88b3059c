"""Holds one rule or an array of rules as integer codes."""

from __future__ import annotations

import functools
from collections.abc import Iterator, KeysView, ValuesView
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._engines import Problem
from fastlife._rules import LIFE, Rule, resolve
from fastlife._rules.model import rule_bits
from fastlife._rules.model.boundary import DEAD, Boundary, Shape
from fastlife._rules.model.rule_bits import LIFE_LIKE_RULES


class RuleArray:
    """A user's `rule` and `boundary`, checked for boards of one shape. `edges` is the default boundary.

    A Life-like rule's code is its rule bits. Any other's is LIFE_LIKE_RULES plus its place in `others`.
    """

    codes: NDArray[np.int64]
    others: list[Rule]
    boundary: Boundary
    life_like_count: int  # how many different rules are Life-like

    def __init__(self, rule: Any, boundary: Any, shape: Shape | None, edges: Boundary = DEAD) -> None:
        given = _as_objects(rule)
        others: dict[Rule, int] = {}
        codes, boundaries, any_plain = [], set(), False
        for item in given.flat:
            code = _plain_rule_bits(item)
            any_plain |= code is not None
            if code is None:
                bare, own_edges, _ = resolve(item, boundary, boundary=edges, shape=shape)
                boundaries.add(own_edges)
                code = rule_bits.from_transition(bare._transition)
                if code is None:
                    code = others.setdefault(bare, LIFE_LIKE_RULES + len(others))
            codes.append(code)
        if any_plain or not codes:
            boundaries.add(resolve(None, boundary, boundary=edges, shape=shape)[1])
        if len(boundaries) > 1:
            names = " and ".join(sorted(quote(each.public) for each in boundaries)[:2])
            raise RuleError(f"the boards of a stack share their edges, but the rules' suffixes give {names}")
        self.codes = np.array(codes, np.int64).reshape(given.shape)
        self.others, self.boundary = list(others), boundaries.pop()
        self.life_like_count = len({code for code in codes if code < LIFE_LIKE_RULES})

    def rule(self, code: int) -> Rule:
        return _life_like(code) if code < LIFE_LIKE_RULES else self.others[code - LIFE_LIKE_RULES]

    def problems(self, shape: Shape) -> list[Problem]:
        """Return a problem for each rule. Life stands for all the rules that are Life-like."""
        size = None if self.boundary.unbounded else shape
        return [Problem(rule._transition, self.boundary, size) for rule in (LIFE, *self.others)]

    def text(self, code: int) -> str:
        """Return `str(self.rule(code))`, without building a Life-like rule."""
        return rule_bits.to_text(code) if code < LIFE_LIKE_RULES else str(self.rule(code))


@functools.lru_cache(maxsize=64)
def _life_like(code: int) -> Rule:
    return Rule(rule_bits.to_text(code))


def _as_objects(rule: Any) -> NDArray[np.object_]:
    try:
        return np.array(list(rule) if isinstance(rule, Iterator | KeysView | ValuesView) else rule, object)
    except ValueError:
        raise RuleError("the nested lists of rules are ragged") from None


def _plain_rule_bits(rule: Any) -> int | None:
    if isinstance(rule, str):
        return rule_bits.from_text(rule)
    if isinstance(rule, Rule) and rule._suffix is None:
        return rule_bits.from_transition(rule._transition)
    return None

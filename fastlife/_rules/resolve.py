"""Decides the rule, edges and shape from the arguments and from what the input says."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._rules.model.boundary import DEAD, Boundary, Shape, parse_boundary
from fastlife._rules.rule import LIFE, Rule

RuleArgument = Rule | str | None
BoundaryArgument = str | tuple[str, str] | None
Resolved = tuple[Rule, Boundary, Shape | None]


def resolve(
    rule_argument: Any,
    boundary_argument: Any,
    *,
    rule: Rule = LIFE,
    boundary: Boundary = DEAD,
    shape: Shape | None = None,
) -> Resolved:
    """The rule without its suffix, the edges, and the board's shape if anything gives one.

    The user's two arguments override `rule` and `boundary`, which are what a file or a grid says.
    """
    try:
        if rule is LIFE and boundary is DEAD:  # Hashing these two would double the cost of the look-up.
            resolved = _cached(rule_argument, boundary_argument, shape)
        else:
            resolved = _cached(rule_argument, boundary_argument, shape, rule, boundary)
        # A table's file may have changed since, and equal tables may differ in their names and colours.
        if not (resolved[0]._table or rule._table or getattr(rule_argument, "_table", None)):
            return resolved
    except TypeError:  # An argument is unhashable, such as a list of two edge modes.
        pass
    return _resolve(rule_argument, boundary_argument, shape, rule, boundary)


def _resolve(
    rule_argument: Any,
    boundary_argument: Any,
    shape: Shape | None,
    rule: Rule = LIFE,
    boundary: Boundary = DEAD,
) -> Resolved:
    size = boundary.shape
    if rule._suffix is not None:
        boundary = rule._suffix.boundary
        size = boundary.shape or shape or rule._suffix.shape

    suffix = None
    if rule_argument is not None:
        rule = rule_argument if isinstance(rule_argument, Rule) else Rule(rule_argument)
        suffix = rule._suffix
    if boundary_argument is not None:
        boundary, named_size = parse_boundary(boundary_argument)
        if suffix is not None and (boundary, named_size or suffix.shape) != suffix:
            raise RuleError(f"boundary {quote(boundary_argument)} contradicts the rule's suffix '{suffix}'")
        size = named_size or shape or (None if boundary.unbounded else size)
    if suffix is not None:
        boundary, size = suffix

    if shape is not None and size is not None and tuple(shape) != size:
        raise BoardError(
            f"the board has {shape[0]} rows and {shape[1]} columns, but the grid suffix gives "
            f"{size[0]} rows and {size[1]} columns (a suffix puts the width first)"
        )
    return rule._bare(), boundary, size or shape


_cached = lru_cache(maxsize=128)(_resolve)

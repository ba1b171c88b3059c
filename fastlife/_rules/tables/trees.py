"""Reads and writes the `@TREE` section of a rule file."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from fastlife._base.arguments import quote
from fastlife._rules.model.table import DIAGRAM_ORDER, Level, RuleTree
from fastlife._rules.model.transition import MAX_STATES
from fastlife._rules.tables.diagrams import MOST_CHILDREN, distinct
from fastlife._rules.tables.sections import Section

# The least and the greatest value of each setting.
_SETTINGS = {"num_states": (2, MAX_STATES), "num_neighbors": (4, 8), "num_nodes": (1, MOST_CHILDREN)}
_SETTING = re.compile(rf"({'|'.join(_SETTINGS)})\s*=\s*(.*)", re.IGNORECASE)


def read_tree(section: Section) -> RuleTree:
    settings: dict[str, int] = {}
    depths: list[int] = []
    nodes: list[list[int]] = []
    for text in section:
        if not nodes and (setting := _SETTING.fullmatch(text)):
            key = setting[1].lower()
            settings[key] = section.number(setting[2], key, *_SETTINGS[key])
            if settings.get("num_neighbors", 4) not in (4, 8):
                raise section.error(f"num_neighbors must be 4 or 8, not {settings[key]}")
            continue
        if missing := [key for key in _SETTINGS if key not in settings]:
            raise section.error(f"the tree must give '{missing[0]}=' before its nodes")
        depth, children = _read_node(section, text, settings["num_states"], depths)
        depths.append(depth)
        nodes.append(children)
    if len(nodes) != settings.get("num_nodes"):
        raise section.error(
            f"the tree has {len(nodes)} nodes, and num_nodes is {settings.get('num_nodes', 'missing')}"
        )
    count = settings["num_neighbors"]
    if depths[-1] != count + 1:
        raise section.error(f"the last node is the root, so its depth must be {count + 1}, not {depths[-1]}")
    return RuleTree(DIAGRAM_ORDER[-count:], np.array(nodes, np.int32))


def _read_node(section: Section, text: str, states: int, depths: list[int]) -> tuple[int, list[int]]:
    """The depth and the children of a node that follows nodes of `depths`."""
    try:
        depth, *children = map(int, text.split())
    except ValueError:
        raise section.error(f"a node is a list of numbers, not {quote(text)}") from None
    if len(children) != states:
        raise section.error(f"a node needs its depth and {states} children, and this has {len(children)}")
    for child in set(children):
        if depth == 1 and not 0 <= child < states:
            raise section.error(f"a state must be a number from 0 to {states - 1}, not {quote(child)}")
        if depth != 1 and not (0 <= child < len(depths) and depths[child] == depth - 1):
            raise section.error(f"child {quote(child)} is not an earlier node of depth {quote(depth - 1)}")
    return depth, children


def write_tree(levels: Sequence[Level]) -> str:
    """The section for levels from the root down, each of whose children count from 0 in the next level."""
    states = levels[0].shape[1]
    lines: list[str] = []
    numbers: Level = np.arange(states, dtype=np.int32)
    for depth, level in enumerate(reversed(levels), 1):
        nodes, places = distinct(numbers[level])
        numbers = places + len(lines)
        lines += [f"{depth} {' '.join(map(str, children))}\n" for children in nodes.tolist()]
    settings = f"num_states={states}\nnum_neighbors={len(levels) - 1}\nnum_nodes={len(lines)}\n"
    return "@TREE\n" + settings + "".join(lines)

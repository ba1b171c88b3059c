"""The rule tables that fastlife has itself. Their states are numbered as in Golly, so its patterns run."""

from __future__ import annotations

import functools

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._rules.model import normal
from fastlife._rules.model.table import Table
from fastlife._rules.model.transition import Counts, expand
from fastlife._rules.notations import names, notation
from fastlife._rules.tables import files
from fastlife._rules.tables.lines import NEIGHBORHOODS

_HISTORY = "History"


def look_up(name: str) -> Table | None:
    """The built-in table of this name, whatever its case and punctuation."""
    if name.lower().endswith(_HISTORY.lower()):
        try:
            base = notation.read(name[: -len(_HISTORY)])[0]
        except RuleError:
            return None
        if base.radius > 1 or base.states > 2 or base.fills_space:
            raise RuleError(
                f"rule {quote(name)}: History extends only two-state rules of radius 1 without B0"
            )
        return _history(base)
    make = {"wireworld": _wireworld, "langtonsant": _langtons_ant}.get(names.key_of(name))
    return make() if make else None


def is_known_by_name(table: Table) -> bool:
    """Whether both fastlife and Golly know the table, so that a pattern file need not carry it."""
    if table.name != "WireWorld" and not table.name.endswith(_HISTORY):
        return False
    try:
        return look_up(table.name) == table
    except RuleError:
        return False


@functools.cache
def _wireworld() -> Table:
    """Return Brian Silverman's rule.

    An electron's head (1) becomes a tail (2), and then wire (3). Wire beside one or two heads becomes a head.
    """
    variables = _variables("any", "0,1,2,3") + _variables("quiet", "0,2,3")
    lines = [
        f"1,{_several('any', 8)},2",
        f"2,{_several('any', 8)},3",
        f"3,1,any0,{_several('quiet', 6)},1",
    ]
    colors = ["0 0 0 0", "1 64 160 255", "2 255 64 32", "3 224 176 0"]
    return _table("WireWorld", 4, "Moore", "permute", variables + lines, colors)


@functools.cache
def _langtons_ant() -> Table:
    """Return Chris Langton's ant.

    The ant turns right on white (0) and left on black (1), flips that colour, and moves on.

    States 2 to 5 are an ant that has come to a white cell heading north, east, south or west. States 6 to 9
    are such ants on a black cell. Ants that meet on a cell vanish.
    """
    lines = _variables("any", "0,1,2,3,4,5,6,7,8,9")
    lines += [
        f"var {name}={{{states}}}" for name, states in (("on_white", "2,3,4,5"), ("on_black", "6,7,8,9"))
    ]
    for place in range(4):  # of a neighbour, from which an ant comes by heading the opposite way
        coming = 2 + (place + 1) % 4, 6 + (place + 3) % 4
        others = ",".join(str(state) for state in range(10) if state not in coming)
        lines += [f"var coming{place}={{{coming[0]},{coming[1]}}}", f"var other{place}={{{others}}}"]
    lines += ["var white={0,on_black}", "var black={1,on_white}"]
    for way in range(4):
        neighbors = ",".join(
            f"{'coming' if place == (way + 2) % 4 else 'other'}{place}" for place in range(4)
        )
        lines += [f"white,{neighbors},{2 + way}", f"black,{neighbors},{6 + way}"]
    lines += [f"on_white,{_several('any', 4)},1", f"on_black,{_several('any', 4)},0"]
    colors = ["255 64 32 255 64 32", "0 255 255 255", "1 0 0 0"]
    return _table("LangtonsAnt", 10, "vonNeumann", "none", lines, colors)


@functools.lru_cache(maxsize=16)
def _history(base: Counts) -> Table:
    """Return the History version of a two-state rule, in which the odd states are alive.

    A dead cell that has been alive is 2. States 3 to 5 are marked, and stay marked. State 6 is a wall, which
    never changes and kills its live neighbours.
    """
    weights = base.weight_array
    if weights.all(where=normal.TABLE_WEIGHTS > 0):
        reach = "Moore"
    else:
        reach = "hexagonal" if weights[0, 0] else "vonNeumann"
    offsets = NEIGHBORHOODS[reach]
    count, is_totalistic = len(offsets), weights.max() == 1

    def neighbors(case: int) -> str:
        """The entries for a count of live neighbours, or else for an arrangement of them."""
        alive = (
            np.arange(count) < case if is_totalistic else [case & weights[1 + y, 1 + x] for y, x in offsets]
        )
        return ",".join(f"{'on' if is_on else 'off'}{place}" for place, is_on in enumerate(alive))

    lines = _variables("any", "0,1,2,3,4,5,6") + _variables("on", "1,3,5") + _variables("off", "0,2,4,6")
    lines += ["var alive={1,3,5}", "var plain={0,2}", "var marked={3,5}"]
    for wall in range(1 if is_totalistic else count):
        beside_wall = ",".join("6" if place == wall else f"any{place}" for place in range(count))
        lines += [f"1,{beside_wall},2", f"marked,{beside_wall},4"]
    for case in expand(base.birth):
        lines += [f"plain,{neighbors(case)},1", f"4,{neighbors(case)},3"]
    lines += [f"alive,{neighbors(case)},alive" for case in expand(base.survival)]
    lines += [f"1,{_several('any', count)},2", f"marked,{_several('any', count)},4"]
    colors = [
        "0 0 0 0",
        "1 32 224 64",
        "2 16 32 128",
        "3 224 255 224",
        "4 224 32 32",
        "5 240 224 32",
        "6 112 112 112",
    ]
    name = "Life" if base == notation.read("B3/S23")[0] else notation.write(base)
    return _table(name + _HISTORY, 7, reach, "permute" if is_totalistic else "none", lines, colors)


def _variables(stem: str, states: str) -> list[str]:
    """A variable for each neighbour, since a variable that a line uses twice would be bound."""
    return [f"var {stem}{place}={{{states}}}" for place in range(8)]


def _several(stem: str, count: int) -> str:
    return ",".join(f"{stem}{place}" for place in range(count))


def _table(
    name: str, states: int, neighborhood: str, symmetries: str, lines: list[str], colors: list[str]
) -> Table:
    settings = [f"n_states:{states}", f"neighborhood:{neighborhood}", f"symmetries:{symmetries}"]
    return files.parse("\n".join([f"@RULE {name}", "@TABLE", *settings, *lines, "@COLORS", *colors]), name)

"""Reads the `@TABLE` section of a rule file. Like Golly, it ignores whatever follows a transition."""

from __future__ import annotations

import re

from fastlife._base.arguments import quote
from fastlife._rules.model.table import NE, NW, SE, SW, E, Line, Lines, N, Offset, S, W
from fastlife._rules.model.transition import MAX_STATES
from fastlife._rules.tables.sections import Section

NEIGHBORHOODS: dict[str, tuple[Offset, ...]] = {
    "vonNeumann": (N, E, S, W),
    "Moore": (N, NE, E, SE, S, SW, W, NW),
    "hexagonal": (N, E, SE, S, W, NW),
    "oneDimensional": (W, E),
}

# For each neighbourhood and symmetry: the number of rotations, and whether each is also reflected.
_SQUARE = {"rotate4": (4, False), "rotate4reflect": (4, True), "reflect_horizontal": (1, True)}
_SYMMETRIES = {
    "vonNeumann": _SQUARE,
    "Moore": {**_SQUARE, "rotate8": (8, False), "rotate8reflect": (8, True)},
    "hexagonal": {
        "rotate2": (2, False),
        "rotate3": (3, False),
        "rotate6": (6, False),
        "rotate6reflect": (6, True),
    },
    "oneDimensional": {"reflect": (2, False)},
}

_SETTINGS = "n_states", "neighborhood", "symmetries"
_SETTING = re.compile(rf"({'|'.join(_SETTINGS)})\s*:\s*(.*)", re.IGNORECASE)
# Golly ignores what follows a number, so it would read a range as the first of its states.
_RANGE = re.compile(r"[0-9]+(-|\.+|:)[0-9]+")
# With up to this many states, each is one digit, and a line may leave out its commas.
_DIGITS = 10


def read_lines(section: Section) -> tuple[Lines, int]:
    """The table, and its number of states."""
    reader = _Reader(section)
    for text in section:
        if setting := _SETTING.fullmatch(text):
            reader.set(setting[1].lower(), setting[2])
            continue
        reader.require_settings()
        if text[:4].lower() in ("var ", "var\t"):
            reader.add_variable(text[4:])
        else:
            reader.add_line(text)
    reader.require_settings()
    neighbors = NEIGHBORHOODS[reader.settings["neighborhood"]]
    return Lines(neighbors, reader.symmetries(), tuple(reader.lines)), reader.states


class _Reader:
    def __init__(self, section: Section) -> None:
        self.settings: dict[str, str] = {}
        self.lines: list[Line] = []
        self.states = 0
        self._section = section
        self._variables: dict[str, tuple[int, ...]] = {}
        self._sets: dict[str, frozenset[int]] = {}  # for each entry met so far, the states that it allows

    def set(self, key: str, value: str) -> None:
        if key != "symmetries" and (self.lines or self._variables) and value != self.settings[key]:
            raise self._section.error(f"{key} cannot change after the first variable or transition")
        self.settings[key] = value
        if key == "n_states":
            self.states = self._section.number(value, "n_states", 2, MAX_STATES)
        elif key == "neighborhood" and value not in NEIGHBORHOODS:
            raise self._section.error(f"unknown neighborhood {quote(value)}: use {', '.join(NEIGHBORHOODS)}")
        elif {"neighborhood", "symmetries"} <= self.settings.keys():
            self.symmetries()

    def require_settings(self) -> None:
        for key in _SETTINGS:
            if key not in self.settings:
                raise self._section.error(
                    f"the table must give '{key}:' before its variables and transitions"
                )

    def symmetries(self) -> tuple[tuple[int, ...], ...] | None:
        neighborhood, name = self.settings["neighborhood"], self.settings["symmetries"]
        known = {"none": (1, False), **_SYMMETRIES[neighborhood]}
        if name == "permute":
            return None
        if name not in known:
            raise self._section.error(
                f"the {neighborhood} neighborhood has no symmetries {quote(name)}: "
                f"use {', '.join(known)} or permute"
            )
        (rotations, reflects), count = known[name], len(NEIGHBORHOODS[neighborhood])
        return tuple(
            tuple((turn + sense * place) % count for place in range(count))
            for turn in range(0, count, count // rotations)
            for sense in ((1, -1) if reflects else (1,))
        )

    def add_variable(self, text: str) -> None:
        words = re.findall(r"[^\s={},]+", text)
        if len(words) < 2:
            raise self._section.error("a variable needs a name and states, as in 'var a={0,1}'")
        values = (state for word in words[1:] for state in self._values(word))
        self._variables[words[0]] = tuple(dict.fromkeys(values))
        self._sets.pop(words[0], None)

    def add_line(self, text: str) -> None:
        count = len(NEIGHBORHOODS[self.settings["neighborhood"]]) + 2
        entries = text.replace(",", " ").split()
        if self.states <= _DIGITS and not self._variables and "," not in text and len(entries) < count:
            entries = list(entries[0])
        if len(entries) < count:
            raise self._section.error(
                f"a transition needs {count} entries (the cell, {count - 2} neighbours and the new state), "
                f"and this has {len(entries)}"
            )
        *inputs, last = entries = entries[:count]
        names = sorted({name for name in entries if name in self._variables and entries.count(name) > 1})
        bound = {name: self._variables[name] for name in reversed(names)}
        if last not in bound and len(self._values(last)) > 1:
            raise self._section.error(f"the new state {quote(last)} is a variable that no input has")
        terms = tuple(entry if entry in bound else self._allowed(entry) for entry in inputs)
        self.lines.append(Line(terms, last if last in bound else self._values(last)[0], bound))

    def _allowed(self, entry: str) -> frozenset[int]:
        if entry not in self._sets:
            self._sets[entry] = frozenset(self._values(entry))
        return self._sets[entry]

    def _values(self, word: str) -> tuple[int, ...]:
        if word in self._variables:
            return self._variables[word]
        if word[0] not in "0123456789+-":
            raise self._section.error(
                f"{quote(word)} is neither a state nor a variable that is defined above"
            )
        if _RANGE.fullmatch(word):
            raise self._section.error(f"a table has no ranges such as {quote(word)}: list each state")
        return (self._section.number(word, "a state", 0, self.states - 1),)

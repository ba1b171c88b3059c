"""Classic patterns of Conway's Life, by name."""

from __future__ import annotations

import difflib
import re
from typing import Any

from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
from fastlife._cells import Snapshot
from fastlife._formats.loading import as_request, load_text
from fastlife._formats.patterns import apgcode

# name: (what it is, its cells as RLE)
PATTERNS = {
    "block": ("Still life", "2o$2o"),
    "beehive": ("Still life", "b2o$o2bo$b2o"),
    "loaf": ("Still life", "b2o$o2bo$bobo$2bo"),
    "boat": ("Still life", "2o$obo$bo"),
    "ship": ("Still life", "2o$obo$b2o"),
    "tub": ("Still life", "bo$obo$bo"),
    "pond": ("Still life", "b2o$o2bo$o2bo$b2o"),
    "eater": ("Still life that absorbs gliders", "2o$obo$2bo$2b2o"),
    "blinker": ("Oscillator of period 2", "3o"),
    "toad": ("Oscillator of period 2", "b3o$3o"),
    "beacon": ("Oscillator of period 2", "2o$o$3bo$2b2o"),
    "clock": ("Oscillator of period 2", "2bo$obo$bobo$bo"),
    "pulsar": (
        "Oscillator of period 3",
        "2b3o3b3o2$o4bobo4bo$o4bobo4bo$o4bobo4bo$2b3o3b3o2$2b3o3b3o$o4bobo4bo$o4bobo4bo$o4bobo4bo2$2b3o3b3o",
    ),
    "figure-eight": ("Oscillator of period 8", "3o$3o$3o$3b3o$3b3o$3b3o"),
    "koks-galaxy": (
        "Oscillator of period 8",
        "6ob2o$6ob2o$7b2o$2o5b2o$2o5b2o$2o5b2o$2o$2ob6o$2ob6o",
    ),
    "tumbler": ("Oscillator of period 14", "bo5bo$obo3bobo$o2bobo2bo$2bo3bo$2b2ob2o"),
    "pentadecathlon": ("Oscillator of period 15", "2bo4bo$2ob4ob2o$2bo4bo"),
    "queen-bee-shuttle": (
        "Oscillator of period 30",
        "9bo$7bobo$6bobo$2o3bo2bo11b2o$2o4bobo11b2o$7bobo$9bo",
    ),
    "glider": ("Diagonal spaceship of speed c/4", "bo$2bo$3o"),
    "lwss": ("Lightweight spaceship, of speed c/2", "bo2bo$o$o3bo$4o"),
    "mwss": ("Middleweight spaceship, of speed c/2", "3bo$bo3bo$o$o4bo$5o"),
    "hwss": ("Heavyweight spaceship, of speed c/2", "3b2o$bo4bo$o$o5bo$6o"),
    "loafer": ("Spaceship of speed c/7", "b2o2bob2o$o2bo2b2o$bobo$2bo$8bo$6b3o$5bo$6bo$7b2o"),
    "weekender": (
        "Spaceship of speed 2c/7",
        "bo12bo$bo12bo$obo10bobo$bo12bo$bo12bo$2bo3b4o3bo$6b4o$2b4o4b4o2$4bo6bo$5b2o2b2o",
    ),
    "copperhead": (
        "Spaceship of speed c/10",
        "b2o2b2o$3b2o$3b2o$obo2bobo$o6bo2$o6bo$b2o2b2o$2b4o2$3b2o$3b2o",
    ),
    "r-pentomino": ("Methuselah that settles at generation 1103", "b2o$2o$bo"),
    "b-heptomino": ("Methuselah that settles at generation 148", "ob2o$3o$bo"),
    "pi-heptomino": ("Methuselah that settles at generation 173", "3o$obo$obo"),
    "thunderbird": ("Methuselah that settles at generation 243", "3o2$bo$bo$bo"),
    "diehard": ("Methuselah that vanishes at generation 130", "6bo$2o$bo3b3o"),
    "acorn": ("Methuselah that settles at generation 5206", "bo$3bo$2o2b3o"),
    "rabbits": ("Methuselah that settles at generation 17331", "o3b3o$3o2bo$bo"),
    "lidka": ("Methuselah that settles at generation 29055", "bo$obo$bo8$8bo$6bobo$5b2obo2$4b3o"),
    "gosper-gun": (
        "Glider gun of period 30",
        "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o",
    ),
    "simkin-gun": (
        "Glider gun of period 120",
        "2o5b2o$2o5b2o2$4b2o$4b2o5$22b2ob2o$21bo5bo$21bo6bo2b2o$21b3o3bo3b2o$26bo4$20b2o$20bo$21b3o$23bo",
    ),
}
ALIASES = {
    "eater-1": "eater",
    "fishhook": "eater",
    "galaxy": "koks-galaxy",
    "gosper-glider-gun": "gosper-gun",
    "simkin-glider-gun": "simkin-gun",
    "lightweight-spaceship": "lwss",
    "middleweight-spaceship": "mwss",
    "heavyweight-spaceship": "hwss",
}


def pattern_names() -> tuple[str, ...]:
    """The names that `pattern` knows.

    Examples
    --------
    >>> "glider" in pattern_names()
    True
    """
    return tuple(PATTERNS)


def pattern(name: str, *, rule: Any = None, boundary: Any = None, shape: Any = None) -> Snapshot:
    """A pattern by its name, in any case and with any punctuation, or by its apgcode."""
    request = as_request(rule, boundary, shape)
    if not isinstance(name, str):
        raise PatternError(f"a pattern's name is a string such as 'glider', not {quote(name)}")
    if apgcode.LINE.match(name):
        return load_text(name, quote(name), request)
    known = {_letters(spelling): ALIASES.get(spelling, spelling) for spelling in (*PATTERNS, *ALIASES)}
    wanted = _letters(name)
    if wanted not in known:
        near = difflib.get_close_matches(wanted[:100], known) + [key for key in known if wanted[:100] in key]
        guesses = list(dict.fromkeys(repr(known[key]) for key in near))[:3] if wanted else []
        advice = f"did you mean {' or '.join(guesses)}?" if guesses else f"there are {', '.join(PATTERNS)}"
        raise PatternError(f"no built-in pattern is called {quote(name)}; {advice}")
    name = known[wanted]
    description, cells = PATTERNS[name]
    return load_text(f"#N {name}\n#C {description}\n{cells}!", name, request)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())

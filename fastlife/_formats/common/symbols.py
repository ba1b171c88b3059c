"""Which symbols of a picture stand for live cells."""

from __future__ import annotations

import re
from collections.abc import Iterable

from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError

# The symbols of pattern files, which may be mixed.
DEAD, ALIVE = ".·□⬜", "Oo*Xx#█■●⬛"
# Symbols that never stand for a live cell. The blank is one too.
_BACKGROUNDS = ".-_·░□⬜"
# An editor turns three dots into an ellipsis, and may put a variation selector after an emoji.
_TIDY = str.maketrans({"…": "...", "\ufe0e": "", "\ufe0f": ""})
# From light to dark. Any other symbol is darker than all of these.
_SHADES = (".·'`_-~:", "o0○◯□◻▫☐⬜⚪░", "▒", "▓")
# Digits are repeat counts, and the rest divide a table's cells.
_NO_SYMBOL = re.compile(r'[2-9,;|"]')


def tidy(line: str) -> str:
    return line if line.isascii() else line.translate(_TIDY)


def symbols_in(lines: Iterable[str]) -> set[str]:
    return {symbol for symbol in set().union(*map(tidy, lines)) if not symbol.isspace()}


def are_few(symbols: set[str]) -> bool:
    """Whether a picture could be drawn in just these symbols, whatever they are."""
    letters = "".join(symbols)
    return len(letters) <= 2 and letters.isprintable() and not _NO_SYMBOL.search(letters)


def dead_and_alive(symbols: set[str], text: str, invert: bool | None) -> tuple[str, str]:
    """The dead and the live symbols, before any inversion. Raises for an unclear pair if `invert` is None."""
    if not symbols or not are_few(symbols):
        return DEAD, ALIVE
    backgrounds = symbols.intersection(_BACKGROUNDS)
    if len(symbols) == 1 or len(backgrounds) == 1:
        return "".join(backgrounds), "".join(symbols - backgrounds)
    dead, alive = sorted(symbols, key=lambda symbol: (_darkness(symbol), -text.count(symbol), symbol))
    if invert is None and symbols != {"0", "1"}:
        raise PatternError(
            f"it is unclear which symbol is alive: pass invert=False or --no-invert for {quote(alive)}, "
            f"and invert=True or --invert for {quote(dead)}"
        )
    return dead, alive


def _darkness(symbol: str) -> int:
    return next((rank for rank, shade in enumerate(_SHADES) if symbol in shade), len(_SHADES))

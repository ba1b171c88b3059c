"""The common names of rules."""

from __future__ import annotations

import difflib
import re

NAMES = {
    "Life": "B3/S23",
    "Conway": "B3/S23",
    "Conway's Life": "B3/S23",
    "Conway's Game of Life": "B3/S23",
    "Game of Life": "B3/S23",
    "2x2": "B36/S125",
    "34 Life": "B34/S34",
    "Amoeba": "B357/S1358",
    "Anneal": "B4678/S35678",
    "Assimilation": "B345/S4567",
    "Coagulations": "B378/S235678",
    "Coral": "B3/S45678",
    "Day & Night": "B3678/S34678",
    "Diamoeba": "B35678/S5678",
    "DotLife": "B3/S023",
    "DryLife": "B37/S23",
    "EightLife": "B3/S238",
    "Flock": "B3/S12",
    "Fredkin": "B1357/S02468",
    "HighLife": "B36/S23",
    "HoneyLife": "B38/S238",
    "Life without Death": "B3/S012345678",
    "Live Free or Die": "B2/S0",
    "LongLife": "B345/S5",
    "Maze": "B3/S12345",
    "Mazectric": "B3/S1234",
    "Morley": "B368/S245",
    "Move": "B368/S245",
    "Pedestrian Life": "B38/S23",
    "Persian Rug": "B234/S",
    "Replicator": "B1357/S1357",
    "Seeds": "B2/S",
    "Serviettes": "B234/S",
    "Stains": "B3678/S235678",
    "Walled Cities": "B45678/S2345",
    "Just Friends": "B2-a/S12",
    "tlife": "B3/S2-i34q",
    "Banners": "2367/3457/5",
    "Bloomerang": "234/34678/24",
    "Brian's Brain": "/2/3",
    "Caterpillars": "124567/378/4",
    "Cooties": "23/2/8",
    "Fireworks": "2/13/21",
    "Frogs": "12/34/3",
    "Lava": "12345/45678/8",
    "Lines": "012345/458/3",
    "Star Wars": "345/2/4",
    "Sticks": "3456/2/6",
    "Transers": "345/26/5",
    "Xtasy": "1456/2356/16",
    "Bosco": "R5,C0,M1,S34..58,B34..45,NM",
    "Bosco's Rule": "R5,C0,M1,S34..58,B34..45,NM",
    "Bugs": "R5,C0,M1,S34..58,B34..45,NM",
    "Bugsmovie": "R10,C0,M1,S123..212,B123..170,NM",
    "Globe": "R8,C0,M0,S163..223,B74..252,NM",
    "Majority": "R4,C0,M1,S41..81,B41..81,NM",
    "Majorly": "R7,C0,M1,S113..225,B113..225,NM",
    "ModernArt": "R10,C255,M1,S2..3,B3..3,NM",
    "Waffle": "R7,C0,M1,S100..200,B75..170,NM",
}


# The names of the built-in rule tables, for suggestions.
TABLE_NAMES = "WireWorld", "LangtonsAnt", "LifeHistory"


def key_of(name: str) -> str:
    """Return a name in lower case, without the spaces and punctuation between its words.

    Other punctuation stays, because Conway-- is a different rule from Conway.
    """
    return re.sub(r"(?<=[^\W_])[ _'\u2019-]+(?=[^\W_])", "", name.lower().replace("&", "and"))


_NAME_OF_KEY = {key_of(name): name for name in (*NAMES, *TABLE_NAMES)}
# Characters of a name that are looked at. Longer text is notation, which can run to megabytes.
_LONGEST_NAME = 64


def look_up(name: str) -> str | None:
    """The notation for a name, whatever its case and the spaces, hyphens and apostrophes within it."""
    return NAMES.get(_NAME_OF_KEY.get(key_of(name[:_LONGEST_NAME]), ""))


def nearest(name: str) -> str | None:
    matches = difflib.get_close_matches(key_of(name[:_LONGEST_NAME]), _NAME_OF_KEY, n=1, cutoff=0.75)
    return _NAME_OF_KEY[matches[0]] if matches else None

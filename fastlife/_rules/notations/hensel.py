"""Alan Hensel's letters for the arrangements of a count of neighbours, up to rotation and reflection."""

from __future__ import annotations

from functools import cache

import numpy as np

from fastlife._rules.model.normal import ARRANGEMENTS, TABLE_WEIGHTS

_DIRECTIONS = {"NW": 1, "N": 2, "NE": 4, "W": 8, "E": 16, "SW": 32, "S": 64, "SE": 128}

# One member of each class. Counts above 4 are the complements of those below.
_EXAMPLES = {
    1: "c NE, e N",
    2: "a N NE, c NE SE, e N E, i N S, k N SE, n NE SW",
    3: "a N NE E, c NE SE SW, e N E S, i NE E SE, j N E SE, k N E SW, n N NE SE, q N NE SW, r N NE S, "
    "y N SE SW",
    4: "a N NE E SE, c NE SE SW NW, e N E S W, i N NE SE S, j N E S SW, k N E SE SW, n NE E SE SW, "
    "q N NE E SW, r N NE E S, t N SE S SW, w NE E S SW, y N NE SE SW, z N NE S SW",
}


@cache
def classes(count: int) -> dict[str, list[int]]:
    """The arrangements of each letter, in alphabetical order. Counts 0 and 8 have one nameless class."""
    if count > 4:
        return {
            letter: [255 - member for member in members] for letter, members in classes(8 - count).items()
        }
    if count == 0:
        return {"": [0]}
    examples = (example.split() for example in _EXAMPLES[count].split(","))
    return {letter: _images(sum(_DIRECTIONS[name] for name in names)) for letter, *names in examples}


def _images(arrangement: int) -> list[int]:
    picture = ARRANGEMENTS[arrangement]
    images = (np.rot90(side, turns) for side in (picture, picture.T) for turns in range(4))
    return sorted({int(TABLE_WEIGHTS[image].sum()) for image in images})

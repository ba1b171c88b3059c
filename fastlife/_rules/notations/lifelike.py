"""B/S notation: B3/S23, 23/3, B2/S34H, Hensel's B2-a/S12, and Generations' 345/2/4 or g4b2s345."""

from __future__ import annotations

import numpy as np

from fastlife._rules.model.neighborhoods import shape_letter
from fastlife._rules.model.normal import Table, from_table, shape_counts, table_of
from fastlife._rules.model.transition import Counts, expand
from fastlife._rules.notations import hensel
from fastlife._rules.notations.cursor import Cursor

_SHAPE_OF_SUFFIX = {"": "M", "V": "N", "H": "H"}
_SUFFIX_OF_SHAPE: dict[str | None, str] = {shape: suffix for suffix, shape in _SHAPE_OF_SUFFIX.items()}
_LETTERS = "aceijknqrtwyz"
# Characters in the longest rule, as each takes microseconds to read. Spelling out every letter takes under
# 150.
_MAX_LENGTH = 1000


def read(cursor: Cursor) -> Counts:
    if cursor.end > _MAX_LENGTH:
        raise cursor.error(f"a rule in B/S notation has at most {_MAX_LENGTH:,} characters", _MAX_LENGTH)
    # The shape comes last but limits the counts, so look ahead for it.
    ahead = cursor.sees(r".*?([vh])(/[cg]?[0-9]+)?\Z")
    suffix = ahead[1].upper() if ahead else ""
    states = cursor.states() if cursor.take("g") else None

    first_name = cursor.take("[bs]").upper()
    first = _read_side(cursor, suffix)
    separator_position = cursor.position
    separator = cursor.take("[/_]")
    if separator == "_" and not any(letter in _LETTERS for letter in cursor.text[: cursor.end].lower()):
        raise cursor.error("'_' stands for '/' only in rules with Hensel letters", separator_position)
    second_name = cursor.take("[bs]").upper()
    if first_name and first_name == second_name:
        raise cursor.error(f"{first_name} appears twice", cursor.position - 1)
    if not (first_name or separator or second_name):
        raise cursor.error("expected '/' between the survival and birth counts")
    second = _read_side(cursor, suffix)

    shape_read = cursor.take("[vh]")
    if states is None and cursor.take("/[cg]?"):
        states = cursor.states()
    if not shape_read:
        cursor.take("[vh]")
    if cursor.sees(r"l[eviothyb]?\Z"):
        raise cursor.error("triangular grids are not supported")
    cursor.finish()
    birth_first = first_name == "B" or second_name == "S"
    return from_table(np.array([first, second] if birth_first else [second, first]), states or 2)


def _read_side(cursor: Cursor, suffix: str) -> Table:
    """Read the birth or the survival counts, and return whether each arrangement is among them."""
    counts = shape_counts(_SHAPE_OF_SUFFIX[suffix])
    side = np.zeros(256, np.bool_)
    was_excluded: dict[int, bool] = {}
    while digit := cursor.take("[0-9]"):
        count = int(digit)
        if count > counts[-1]:
            raise cursor.error(f"a cell has only {counts[-1]} neighbours", cursor.position - 1)
        if suffix and cursor.sees("[-a-z](?<![bsvh])"):
            raise cursor.error("Hensel letters need the Moore neighbourhood, without V or H")
        excluded = bool(cursor.sees("-"))
        if count in was_excluded and (excluded or was_excluded[count]):  # Golly does not take their union.
            raise cursor.error(f"{count} appears twice, which is ambiguous with '-'", cursor.position - 1)
        was_excluded[count] = excluded
        cursor.take("-")
        chosen = np.zeros(256, np.bool_)
        while letter := cursor.take(f"[{_LETTERS}]").lower():
            if letter not in hensel.classes(count):
                known = "".join(hensel.classes(count)) or "none"
                raise cursor.error(f"{count} has no letter '{letter}' (it has {known})", cursor.position - 1)
            chosen[hensel.classes(count)[letter]] = True
        side |= (counts == count) & ~chosen if excluded or not chosen.any() else chosen
    return side


def write(transition: Counts) -> str | None:
    """Golly's spelling of a radius-1 rule, or None if it is neither totalistic nor isotropic."""
    suffix = _SUFFIX_OF_SHAPE.get(shape_letter(transition.weight_array))
    birth: str | None
    survival: str | None
    if suffix is None:
        table = table_of(transition)
        birth, survival, suffix = _write_letters(table[0]), _write_letters(table[1]), ""
    else:
        birth, survival = (
            "".join(map(str, expand(side))) for side in (transition.birth, transition.survival)
        )
    if birth is None or survival is None:
        return None
    if transition.states == 2:
        return f"B{birth}/S{survival}{suffix}"
    return f"{survival}/{birth}/{transition.states}{suffix}"


def _write_letters(side: Table) -> str | None:
    text = ""
    for count in range(9):
        classes = hensel.classes(count)
        present = [letter for letter, members in classes.items() if side[members].all()]
        absent = [letter for letter, members in classes.items() if not side[members].any()]
        if len(present) + len(absent) < len(classes):
            return None
        if present:
            text += str(count) + (min("".join(present), "-" + "".join(absent), key=len) if absent else "")
    return text

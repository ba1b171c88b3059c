"""The public `Rule`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._rules import versions
from fastlife._rules.model.boundary import Suffix
from fastlife._rules.model.neighborhoods import NAMED_SHAPES, shape_letter
from fastlife._rules.model.transition import Transition, expand
from fastlife._rules.notations import keywords, notation


class Rule:
    """An immutable rule, from a string or from its parts.

    A rule is kept in a normal form, so two descriptions of one rule compare equal and print alike.
    The attributes describe that form, which may differ from the arguments but behaves the same.

    Parameters
    ----------
    rule : str or Rule, optional
        Golly's or Catagolue's notation, or a common name, with an optional grid suffix such as
        ``:T64,64``. It cannot be combined with the other parameters.
    birth, survival : iterable of int, optional
        The neighbour counts on which a dead cell is born and a live cell survives.
    neighborhood : {"moore", "von_neumann", "hex", "circle"} or array_like, default "moore"
        An array has odd sides and integer weights from -127 to 127. ``weights[i, j]`` applies to the
        cell at offset ``(i - r, j - r)``; a weight in the centre counts the cell itself.
    radius : int, optional
        From 1 to 500. The default is 1, or the radius of the array.
    states : int, default 2
        From 2 to 256. With more than two, a cell that fails to survive ages through the higher states.

    Raises
    ------
    RuleError
        If the rule is malformed or of an unsupported family.

    Examples
    --------
    >>> Rule("highlife")
    Rule('B36/S23')
    >>> Rule(birth=[3], survival=[2, 3]) == Rule("23/3")
    True
    >>> print(Rule(birth=range(34, 46), survival=range(33, 58), radius=5))
    R5,C0,M1,S34..58,B34..45,NM
    """

    __module__ = "fastlife"  # Pickles name a class by its module, and only the public name is permanent.
    __slots__ = ("_hash", "_suffix", "_text", "_transition")

    def __init__(
        self,
        rule: str | Rule | None = None,
        *,
        birth: Iterable[int] | None = None,
        survival: Iterable[int] | None = None,
        neighborhood: str | ArrayLike = "moore",
        radius: int | None = None,
        states: int = 2,
    ) -> None:
        if rule is None:
            if birth is None and survival is None:
                raise RuleError("a rule needs a string such as 'B3/S23', or birth= and survival= counts")
            self._assign(keywords.build(birth, survival, neighborhood, radius, states), None)
            return
        plain = isinstance(neighborhood, str) and (neighborhood, states) == ("moore", 2)
        if not (plain and birth is None and survival is None and radius is None):
            raise RuleError("give a rule as a string or as keywords, not both")
        if isinstance(rule, Rule):
            self._assign(rule._transition, rule._suffix)
        elif isinstance(rule, str):
            self._assign(*notation.read(rule))
        else:
            raise RuleError(f"a rule is a string such as 'B3/S23' or a Rule, not {quote(rule)}")

    def _assign(self, transition: Transition, suffix: Suffix | None) -> None:
        self._transition: Transition = transition
        self._suffix: Suffix | None = suffix
        self._hash = hash((transition, suffix))
        self._text: str | None = None

    def _bare(self) -> Rule:
        """The same rule without its grid suffix."""
        if self._suffix is None:
            return self
        bare = Rule.__new__(Rule)
        bare._assign(self._transition, None)
        return bare

    @property
    def birth(self) -> tuple[int, ...]:
        """The counts on which a dead cell is born."""
        return expand(self._transition.birth)

    @property
    def survival(self) -> tuple[int, ...]:
        """The counts on which a live cell survives. The cell itself is not counted."""
        return expand(self._transition.survival)

    @property
    def neighborhood(self) -> str | NDArray[np.int32]:
        """The neighbourhood's name or, if it has none, a copy of its weights."""
        weights = self._transition.weight_array
        letter = shape_letter(weights)
        return next((name for name, known in NAMED_SHAPES.items() if known == letter), weights.copy())

    @property
    def radius(self) -> int:
        """How many rows or columns away the farthest neighbour is."""
        return self._transition.radius

    @property
    def states(self) -> int:
        """The number of cell states, the dead one included."""
        return self._transition.states

    def __str__(self) -> str:
        if self._text is None:
            self._text = notation.write(self._transition) + str(self._suffix or "")
        return self._text

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rule):
            return NotImplemented
        return (self._hash, self._transition, self._suffix) == (other._hash, other._transition, other._suffix)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the rule as its string, which does not depend on how rules are held in memory."""
        return Rule, (str(self),), {"version": versions.NEWEST}

    def __setstate__(self, marker: dict[str, int]) -> None:
        if marker["version"] > versions.NEWEST:
            raise RuleError("this rule was pickled by a newer fastlife; upgrade to read it")


LIFE = Rule("B3/S23")

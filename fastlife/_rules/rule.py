"""The public `Rule`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._rules import naming, versions
from fastlife._rules.model.boundary import Suffix
from fastlife._rules.model.neighborhoods import NAMED_SHAPES, shape_letter
from fastlife._rules.model.table import Table
from fastlife._rules.model.transition import Counts, Transition, expand
from fastlife._rules.notations import keywords, maps, notation


class Rule:
    """An immutable rule, from a string, from its parts, from a rule file or from a function.

    A rule is kept in a normal form, so two descriptions of one rule compare equal and print alike.
    The attributes describe that form, which may differ from the arguments but behaves the same.

    Parameters
    ----------
    rule : str or Rule, optional
        Golly's or Catagolue's notation, a common name or a rule table's name, with an optional grid
        suffix such as ``:T64,64``. It cannot be combined with the other parameters.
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
    __slots__ = ("_hash", "_suffix", "_table", "_text", "_transition")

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
            self._assign(rule._table or rule._transition, rule._suffix)
        elif isinstance(rule, str):
            self._assign(*naming.read(rule))
        else:
            raise RuleError(f"a rule is a string such as 'B3/S23' or a Rule, not {quote(rule)}")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rule:
        """Read a rule table from one of Golly's ``.rule``, ``.table`` or ``.tree`` files.

        Raises
        ------
        RuleError
            If the file is malformed. The message gives the file, the line and the cause.
        LimitError
            If the file or its decision diagram is too large.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> text = "n_states:3\\nneighborhood:vonNeumann\\nsymmetries:rotate4\\n0,1,0,0,0,2"
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "Halo.table")
        ...     _ = path.write_text(text, encoding="utf-8")
        ...     Rule.load(path)
        Rule('Halo')
        """
        from fastlife._rules.tables import files

        if not isinstance(path, str | os.PathLike):
            raise RuleError(f"Rule.load takes the path of a rule file, not {quote(path)}")
        return cls._of(files.load(Path(path)))

    @classmethod
    def from_function(
        cls,
        function: Callable[[int, tuple[int, ...]], int],
        states: int,
        *,
        neighborhood: str = "moore",
        unordered: bool = False,
        name: str | None = None,
    ) -> Rule:
        """Make a rule table by calling a function once for every case. The rule runs at compiled speed.

        Parameters
        ----------
        function : callable
            ``function(cell, neighbours)`` returns the new state. `neighbours` is a tuple of states,
            clockwise from the north.
        states : int
            From 2 to 256.
        neighborhood : {"moore", "von_neumann", "hex"}, default "moore"
        unordered : bool, default False
            Whether the order of the neighbours does not matter. The function is then called once for each
            multiset of them, in rising order, which allows more states.
        name : str, optional
            One word. The default is the function's name.

        Raises
        ------
        LimitError
            Before the first call, if there are more than 2^24 cases.

        Examples
        --------
        >>> def cyclic(cell, neighbours):
        ...     successor = (cell + 1) % 5
        ...     return successor if successor in neighbours else cell
        >>> Rule.from_function(cyclic, 5, unordered=True)
        Rule('cyclic')
        """
        from fastlife._rules.tables import functions

        return cls._of(functions.tabulate(function, states, neighborhood, unordered, name))

    @classmethod
    def _of(cls, transition: Transition, suffix: Suffix | None = None) -> Rule:
        rule = cls.__new__(cls)
        rule._assign(transition, suffix)
        return rule

    def _assign(self, transition: Transition, suffix: Suffix | None) -> None:
        """Set the rule's fields.

        A table that only counts neighbours keeps its name and colours, but runs as that counting rule.
        """
        self._table = transition if isinstance(transition, Table) else None
        if self._table:
            from fastlife._rules.tables.counting import as_counts

            transition = as_counts(self._table) or transition
        self._transition: Transition = transition
        self._suffix: Suffix | None = suffix
        self._hash = hash((transition, suffix))
        self._text: str | None = None

    def _bare(self) -> Rule:
        """Return this rule without its grid suffix."""
        return self if self._suffix is None else Rule._of(self._table or self._transition)

    def _counts(self, wanted: str) -> Counts:
        if self._table or not isinstance(self._transition, Counts):
            raise RuleError(f"{self} is a rule table, so it has no {wanted}")
        return self._transition

    @property
    def birth(self) -> tuple[int, ...]:
        """The counts on which a dead cell is born."""
        return expand(self._counts("birth counts").birth)

    @property
    def survival(self) -> tuple[int, ...]:
        """The counts on which a live cell survives. The cell itself is not counted."""
        return expand(self._counts("survival counts").survival)

    @property
    def neighborhood(self) -> str | NDArray[np.int32]:
        """The neighbourhood's name or, if it has none, a copy of its weights."""
        weights = self._counts("neighborhood of weights").weight_array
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
            name = self._table.name if self._table else notation.write(self._counts("notation"))
            self._text = name + str(self._suffix or "")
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
        """Pickle the rule as text, which does not depend on how rules are held in memory."""
        # A table's name may be unknown where it is unpickled. So the text is a stand-in, which
        # `__setstate__` replaces with the table.
        if self._table:
            return Rule, (f"B/S{self._suffix or ''}",), {"version": versions.NEWEST, **self._record()}
        return Rule, (str(self),), {"version": versions.NEWEST}

    def __setstate__(self, marker: dict[str, Any]) -> None:
        if marker["version"] > versions.NEWEST:
            raise RuleError("this rule was pickled by a newer fastlife; upgrade to read it")
        if "table" in marker:
            self._assign(_stored_table(marker["table"]), self._suffix)

    def _record(self) -> dict[str, str]:
        """The entries that store a rule without a suffix in a checkpoint or a pickle."""
        return {"rule": str(self), "table": self._table.text} if self._table else {"rule": str(self)}

    @classmethod
    def _from_record(cls, record: dict[str, Any], version: int) -> Rule:
        if "table" in record:
            return cls._of(_stored_table(record["table"]))
        text = str(record.get("rule"))
        return cls(maps.from_version_1(text) if version == 1 else text)


def _stored_table(text: Any) -> Table:
    from fastlife._rules.tables import files

    return files.parse(str(text), "the stored rule table")


LIFE = Rule("B3/S23")

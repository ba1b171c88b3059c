"""What a rule's text stands for: notation, a common name, or a rule table."""

from __future__ import annotations

from collections.abc import Sequence

from fastlife._base.arguments import printable, quote
from fastlife._base.errors import RuleError
from fastlife._rules.model.boundary import Suffix
from fastlife._rules.model.transition import Transition
from fastlife._rules.notations import names, notation
from fastlife._rules.places import Place


def read(text: str, nearby: Sequence[Place] = ()) -> tuple[Transition, Suffix | None]:
    """Return the rule that `text` stands for, and its grid suffix.

    Text that is not notation names a table, which is looked for in `nearby`, FASTLIFE_RULES, the built-in
    rules and Golly's folders, in that order. A file in the first two also overrides a common name.
    """
    name, suffix = notation.split(text)
    fault = None
    if not names.look_up(name):
        try:
            return notation.read(text)
        except RuleError as error:
            fault = error

    from fastlife._rules.tables import search

    places = [*nearby, *search.chosen_folders()]
    if table := search.find(name, places):
        return table, suffix
    if fault is None:
        return notation.read(text)

    from fastlife._rules.tables import built_in

    golly = search.golly_folders()
    if table := built_in.look_up(name) or search.find(name, golly):
        return table, suffix
    if not isinstance(fault, notation.NotNotationError):
        raise fault
    guess = names.nearest(name)
    advice = f"did you mean {guess!r}?" if guess else "give notation such as 'B3/S23'."
    if name.lower().endswith(("super", "investigator")):
        advice = "Super and Investigator rules are not built in."
    tried = [*(place.label for place in places), "the built-in rules", *(place.label for place in golly)]
    raise RuleError(
        f"unknown rule {quote(name)}; {advice} "
        f"No .rule file for it is in {printable(', '.join(tried))}; FASTLIFE_RULES may list more folders"
    )

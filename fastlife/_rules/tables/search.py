"""Finds a rule table by its name. A name is never a path, so only the folders searched are read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from typing import IO

from fastlife._base.arguments import printable
from fastlife._rules.model.table import Table
from fastlife._rules.places import RULE_EXTENSIONS, Place, folder


def chosen_folders() -> list[Place]:
    """The folders that FASTLIFE_RULES lists."""
    listed = os.environ.get("FASTLIFE_RULES", "").split(os.pathsep)
    return [folder(os.path.expanduser(each)) for each in listed if each]


def golly_folders() -> list[Place]:
    """The folders of an installed Golly: the user's own rules, and then those that come with it."""
    own = ["~/.golly", "~/Library/Application Support/Golly", "$APPDATA/Golly"]
    programs = [
        os.path.dirname(os.path.realpath(path)) for path in map(shutil.which, ("golly", "bgolly")) if path
    ]
    shared = [os.path.join(os.path.dirname(each), "share", "golly") for each in programs]
    homes = [os.path.expandvars(os.path.expanduser(each)) for each in own]
    paths = (
        os.path.join(each, "Rules")
        for each in dict.fromkeys([*homes, *programs, *shared, "/usr/share/golly"])
    )
    return [folder(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)]


def find(name: str, places: Iterable[Place]) -> Table | None:
    """The table in the first of `places` that has a file for `name`."""
    if not name.isprintable() or any(separator in name for separator in "/\\:"):
        return None
    for place in places:
        for extension in RULE_EXTENSIONS:
            if file := place.open(name + extension):
                return _read(file, name, printable(os.path.join(place.label, name + extension)), place)
    return None


def _read(file: IO[bytes], name: str, source: str, place: Place) -> Table:
    from fastlife._rules.tables import files  # Most names are not tables, and then need no parser.

    with file:
        text = files.read_text(file, source)
    table = files.parse(text, source, name)
    family = name.rpartition("-")[0]
    if not table.colors and family and (shared := place.open(f"{family}-shared.rule")):
        with shared:
            return files.parse(table.text + files.colors_section(files.read_text(shared, source)), source)
    return table

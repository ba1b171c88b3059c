"""The folders and archives in which a rule file is looked for."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import IO, NamedTuple

RULE_EXTENSIONS = ".rule", ".table", ".tree"


class Place(NamedTuple):
    label: str
    open: Callable[[str], IO[bytes] | None]  # opens the file of a given name, or returns None


def folder(path: str) -> Place:
    def open_file(name: str) -> IO[bytes] | None:
        file = os.path.join(path, name)
        return open(file, "rb") if os.path.isfile(file) else None

    return Place(path, open_file)

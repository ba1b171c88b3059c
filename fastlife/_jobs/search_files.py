"""A census as CSV or JSON, and a search that goes on from such a file.

A search's file names its root, rule, symmetry and range of soups, so it needs nothing else to be
resumed or added to another.
"""

from __future__ import annotations

import csv
import io
import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

from fastlife._base.atomic import atomic_write
from fastlife._base.errors import UsageError
from fastlife._experiments.objects.search import Search
from fastlife._experiments.objects.soups import ASYMMETRIC
from fastlife._formats.common.streams import as_text
from fastlife._jobs.hosts import Share

EXTENSIONS = CSV, JSON = ".csv", ".json"
# How the file of any search begins.
OPENING = re.compile(rb'apgcode,name,count,first_soup,|\{"root": ')
# The last column of a search's CSV file gives its number of rows, so that lost rows are noticed. Older files
# lack the column.
ROWS = "rows"
# The column for the start of a rule table's digest, since a table that has been edited keeps its name.
TABLE = "rule_table"
# A search is saved this often, in seconds, so that a kill loses little. Saving takes about 1% of that.
SAVE_SECONDS = 2.0

Record = dict[str, Any]  # settings, and a list of "objects"


def search_record(search: Search) -> Record:
    rows = search.table()
    objects = [dict(zip(rows.dtype.names or (), row, strict=True)) for row in rows.tolist()]
    return {
        "root": search.root,
        "rule": str(search.rule),
        "first": search.first,
        "soups": search.done,
        "symmetry": search.symmetry,
        **({TABLE: table.diagram.digest[:16]} if (table := search.rule._table) else {}),
        "objects": objects,
    }


def save(record: Record, path: str) -> None:
    with atomic_write(path) as file:
        file.write((json.dumps(record) + "\n" if _is_json(path) else _as_csv(record)).encode())


def resume(search: Search, path: str) -> None:
    """Take over the results in `path`, if there are any. Another search's are refused."""
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            record = json.load(file) if _is_json(path) else _from_csv(as_text(file).read())
        if record is None:
            return
        found = record["root"], record["rule"], int(record["first"]), record.get("symmetry", ASYMMETRIC)
        done = int(record["soups"])
        tally = {
            str(row["apgcode"]): (int(row["count"]), int(row["first_soup"])) for row in record["objects"]
        }
    except EOFError:
        raise UsageError(f"{path} has lost some of its rows; remove it, or name another file") from None
    except (ValueError, KeyError, TypeError, RecursionError, csv.Error):
        raise UsageError(f"{path} is not from a search of soups; remove it, or name another file") from None
    ours = search.root, str(search.rule), search.first, search.symmetry
    is_same = found == (ours if _is_json(path) else tuple(map(as_plain_text, ours)))
    if not (is_same and record.get(TABLE) == search_record(search).get(TABLE) and 0 <= done <= search.count):
        raise UsageError(
            f"{path} is from another search: {done} soups from {found[2]} on, with root {found[0]} and "
            f"symmetry {found[3]} under {found[1]}; remove it, or name another file"
        )
    search.tally, search.done = tally, done


def run_search(search: Search, path: str | None, goes_on: Callable[[int], bool], share: Share) -> None:
    """Search while `goes_on(soups done)`, and keep the results in `path` whatever ends that."""
    next_save = time.monotonic() + SAVE_SECONDS
    try:
        for done in search.batches(share):
            if not goes_on(done):
                return
            if path and time.monotonic() > next_save:
                save(search_record(search), path)
                next_save = time.monotonic() + SAVE_SECONDS
    finally:
        if path:
            save(search_record(search), path)


def _is_json(path: str) -> bool:
    return path.lower().endswith(JSON)


def _as_csv(record: Record) -> str:
    """The record as CSV, with a row for each object. Every row repeats the settings."""
    settings = {name: as_plain_text(value) for name, value in record.items() if name != "objects"}
    if "root" in record:
        settings[ROWS] = len(record["objects"])
    columns = ["apgcode", "name", "count", *(["first_soup"] if "root" in record else []), *settings]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | settings for row in record["objects"])
    return text.getvalue()


def _from_csv(text: str) -> Record | None:
    """The record in a CSV file, or None if a search has no rows yet. Raises EOFError if rows were lost."""
    reader = csv.DictReader(io.StringIO(text))
    rows = list(reader)
    if not rows and "first_soup" in (reader.fieldnames or ["first_soup"]):
        return None
    if rows and "soups" in rows[0]:
        is_short = ROWS in rows[0] and (rows[-1][ROWS] != str(len(rows)) or not text.endswith("\n"))
        if is_short or rows[-1]["soups"] != rows[0]["soups"]:
            raise EOFError
    return {**(rows[0] if rows else {}), "objects": rows}


def as_plain_text(value: Any) -> Any:
    """Return `value`, after an apostrophe if a spreadsheet would otherwise take it for a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@'")) else value

"""A pattern's fate in the words that Life's literature uses."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fastlife._cells import Snapshot
from fastlife._engines import Options
from fastlife._experiments.fates.grid_cycles import find_cycle
from fastlife._rules.model.noise import effective, require_none
from fastlife._run.run import Run

# The limits, in generations, that `quick_fate_record` tries in turn.
SEARCHES = (4, 16, 64, 256, 1024, 4096, 16384)
# Cell updates that a quick search of a board may make, which take up to about a second.
_BOARD_WORK = 1 << 32
# Live cells times generations that a quick search of the plane may take, for about that time.
_PLANE_WORK = 1 << 25


def fate_record(source: Snapshot, options: Options, generations: int) -> dict[str, Any]:
    """Return what becomes of `source` within `generations`, counted from the source's own generation."""
    require_none(source.noise, "settling")
    return as_record(find_cycle(Run(source, options), generations).tolist(), generations)


def as_record(findings: Sequence[int], generations: int) -> dict[str, Any]:
    """Return, as a record for JSON, the `findings` of a search of one grid for `generations`."""
    transient, period, down, across, lifespan, population, _ = findings
    record: dict[str, Any] = dict.fromkeys(("kind", "transient", "period", "displacement", "velocity"))
    record.update(lifespan=lifespan if lifespan >= 0 else None, population=population, searched=generations)
    if period > 0:
        record.update(transient=transient, period=period, displacement=[down, across])
        if down or across:
            record.update(kind="spaceship", velocity=velocity(down, across, period))
        else:
            record.update(kind="oscillator" if period > 1 else "still life" if population else "empty")
    return record


def quick_fate_record(source: Snapshot, options: Options, population: int) -> dict[str, Any] | None:
    """Like `fate_record`, for as many generations as take about a second.

    Returns None under noise, or if even the shortest search would take longer.
    """
    shape, record = source.cells.shape, None
    for generations in () if effective(source.noise) else SEARCHES:
        size, budget = (math.prod(shape), _BOARD_WORK) if shape else (population, _PLANE_WORK)
        if size * generations * source.rule.radius**2 > budget:
            break
        record = fate_record(source, options, generations)
        if record["kind"] or record["lifespan"] is not None:
            break
        population = record["population"]
    return record


def velocity(down: int, across: int, period: int) -> str:
    """Return a speed in lowest terms, such as "c/4 diagonal", "2c/5 orthogonal" or "(2,1)c/6 oblique"."""
    common = math.gcd(down, across, period)
    minor, major = sorted((abs(down) // common, abs(across) // common))
    speed = "c" if period == common else f"c/{period // common}"
    if 0 < minor < major:
        return f"({major},{minor}){speed} oblique"
    return f"{major if major > 1 else ''}{speed} {'diagonal' if minor else 'orthogonal'}"


def describe_fate(record: Mapping[str, Any]) -> str:
    kind, lifespan = record["kind"] or "stable but for escaping spaceships", record["lifespan"]
    if lifespan is None:
        return f"no repeat within {_generations(record['searched'])}"
    if kind in ("oscillator", "spaceship"):
        kind += f", period {record['period']}"
    if record["velocity"]:
        kind += f", {record['velocity']}"
    return f"{kind}, after {_generations(lifespan)}" if lifespan else str(kind)


def _generations(count: int) -> str:
    return f"{count} generation{'s' * (count != 1)}"

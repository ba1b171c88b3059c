"""The bar chart of `bench.compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

_OURS, _OTHERS, _LIMIT = "#1668b8", "#98a2ad", "#b3401f"


def figure(rate: float) -> str:
    """A rate in units of 10⁹, with no more digits than a benchmark can repeat."""
    return f"{rate / 1e9:.0f}" if rate >= 1e10 else f"{rate / 1e9:#.2g}"


def draw(
    path: Path, sides: Sequence[int], rates: Mapping[str, Sequence[float]], limit: float, hardware: str
) -> None:
    """A panel for each side. The first of `rates` is fastlife. The scale is linear, so lengths compare."""
    picture = Figure(figsize=(max(8, 1.5 + 2.5 * len(sides)), 3.2), layout="constrained")
    panels = picture.subplots(1, len(sides), sharex=True, sharey=True, squeeze=False)[0]
    colours = [_OURS] + [_OTHERS] * (len(rates) - 1)
    for column, (panel, side) in enumerate(zip(panels, sides, strict=True)):
        values = [row[column] for row in rates.values()]
        bars = panel.barh(list(rates), [value / 1e9 for value in values], color=colours)
        panel.bar_label(bars, [figure(value) for value in values], padding=3)
        panel.axvline(limit / 1e9, color=_LIMIT, linestyle="--", linewidth=1)
        label = f"gate limit {figure(limit)} "
        panel.text(limit / 1e9, len(rates) - 1, label, color=_LIMIT, ha="right", va="center")
        panel.set_title(f"{side}²")
        panel.tick_params(left=False)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    picture.suptitle("Life on a torus, in 10⁹ cell updates a second")
    picture.supxlabel(hardware, fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # Outlines for letters would swell the file.
        picture.savefig(path, dpi=100)

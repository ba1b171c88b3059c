"""What a grid is made from and saved as."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from fastlife._cells.cells import Cells
from fastlife._rules import Noise, Rule
from fastlife._rules.model.boundary import Boundary


@dataclass(frozen=True)
class Snapshot:
    """Cells with their rule, edges, generation, metadata and noise.

    `cells` has no shape exactly when the boundary is unbounded, and has no more layers than the rule. The
    rule has no grid suffix. Under a B0 rule, a board holds its true states, but the plane holds the cells
    that differ from the background.
    """

    cells: Cells
    rule: Rule
    boundary: Boundary
    generation: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)
    noise: Noise | None = None

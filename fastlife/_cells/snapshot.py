"""What a grid is made from and saved as."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastlife._cells.box import Board
    from fastlife._cells.tiles import Tiles
    from fastlife._rules import Rule
    from fastlife._rules.boundary import Boundary


@dataclass(frozen=True)
class Snapshot:
    """Cells with the record of their run.

    `cells` is Tiles exactly when the boundary is unbounded, and has no more layers than the rule, which has
    no grid suffix. Under a B0 rule a board is literal, and tiles are the difference from the background.
    """

    cells: Board | Tiles
    rule: Rule
    boundary: Boundary
    generation: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)

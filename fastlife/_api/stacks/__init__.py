"""Many boards, or one board under many rules."""

from fastlife._api.stacks.ensemble import Ensemble, place
from fastlife._api.stacks.grids import as_ensemble, holds_grids
from fastlife._api.stacks.rules import RuleArray
from fastlife._api.stacks.stepping import step_stack

__all__ = ["Ensemble", "RuleArray", "as_ensemble", "holds_grids", "place", "step_stack"]

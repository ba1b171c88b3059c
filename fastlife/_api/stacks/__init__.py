"""Many boards, or one board under many rules."""

from fastlife._api.stacks.ensemble import Ensemble, place
from fastlife._api.stacks.rules import RuleArray
from fastlife._api.stacks.stepping import step_stack

__all__ = ["Ensemble", "RuleArray", "place", "step_stack"]

"""Many boards, or one board under many rules."""

from fastlife._stacks.ensemble import Ensemble, place
from fastlife._stacks.rules import RuleArray
from fastlife._stacks.stepping import step_stack

__all__ = ["Ensemble", "RuleArray", "place", "step_stack"]

"""Radius-1 rules as boolean circuits, which every packed engine evaluates on whatever processor."""

from fastlife._rules.circuits.circuit import Cell, Circuit, Gate, RuleBit
from fastlife._rules.circuits.rules import RULE_BITS, any_rule_circuit, pair_circuit, rule_circuit

__all__ = [
    "RULE_BITS",
    "Cell",
    "Circuit",
    "Gate",
    "RuleBit",
    "any_rule_circuit",
    "pair_circuit",
    "rule_circuit",
]

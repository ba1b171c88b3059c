"""Radius-1 rules as boolean circuits, which every packed engine evaluates. Nothing here knows a CPU."""

from fastlife._kernels.circuits.circuit import Cell, Circuit, Gate, Switch
from fastlife._kernels.circuits.rules import SWITCHES, rule_circuit, switched_circuit

__all__ = ["SWITCHES", "Cell", "Circuit", "Gate", "Switch", "rule_circuit", "switched_circuit"]

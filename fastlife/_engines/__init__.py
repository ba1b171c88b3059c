"""Engines own the cells and step them. They know nothing of files or pictures."""

from fastlife._engines.choice import CAPABILITIES, Capability, select, start_engine
from fastlife._engines.engine import Engine, PlaneEngine

__all__ = ["CAPABILITIES", "Capability", "Engine", "PlaneEngine", "select", "start_engine"]

"""Engines own the cells and step them. They know nothing of files or pictures, and choose no other engine."""

from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.measures import Measure, Tally
from fastlife._engines.base.problem import Options, Problem, Stack

__all__ = ["Costs", "Engine", "Job", "Measure", "Options", "Problem", "Stack", "Tally"]

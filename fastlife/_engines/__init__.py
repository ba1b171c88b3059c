"""The engines, which own cells and step them.

An engine knows nothing of files or pictures, and never chooses another engine.
"""

from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.measures import Measure, Tally
from fastlife._engines.base.problem import Options, Problem, Stack

__all__ = ["Costs", "Engine", "Job", "Measure", "Options", "Problem", "Stack", "Tally"]

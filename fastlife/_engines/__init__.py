"""Engines own the cells and step them. They know nothing of files or pictures."""

from fastlife._engines.base.engine import Engine, Observable, Options, Outlook, Problem, population

__all__ = ["Engine", "Observable", "Options", "Outlook", "Problem", "population"]

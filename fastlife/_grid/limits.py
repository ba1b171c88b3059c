"""Makes a whole call keep to `max_memory`. A call that holds a grid's lock throughout does so already."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from fastlife._base import memory
from fastlife._base.arguments import as_count
from fastlife._grid.base_grid import BaseGrid

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def keeps_to_max_memory(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run `function` under its own `max_memory` argument, or else that of the first grid that it is given."""

    @functools.wraps(function)
    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if (most := keywords.get("max_memory")) is not None:
            most = as_count(most, "max_memory", 1)
        elif grid := _first_grid((*arguments, *keywords.values())):
            most = grid._run.options.max_memory
        else:
            return function(*arguments, **keywords)
        with memory.limited(most):
            return function(*arguments, **keywords)

    return limited


def _first_grid(values: Iterable[Any]) -> BaseGrid | None:
    """The first grid among `values`, if any.

    Only the first item of a list is looked at, since a board may be a long list of rows.
    """
    for value in values:
        while isinstance(value, list | tuple) and value:
            value = value[0]
        if isinstance(value, BaseGrid) and hasattr(value, "_run"):  # A grid that is being made has no run.
            return value
    return None

"""The option for the largest board, and a summary of each benchmark's `extra_info`."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

_FIGURES = pytest.StashKey[dict[str, dict[str, Any]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--huge", action="store_true", help="also run the benchmark that needs 5 GB of memory")


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    try:
        return (yield)
    finally:
        benchmark: Any = pyfuncitem.funcargs.get("benchmark")
        if benchmark and benchmark.extra_info:
            pyfuncitem.config.stash.setdefault(_FIGURES, {})[pyfuncitem.name] = benchmark.extra_info


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """pytest-benchmark saves these figures, but does not show them."""
    if figures := config.stash.get(_FIGURES, {}):
        terminalreporter.section("figures")
        for name, record in figures.items():
            parts = (
                f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}"
                for key, value in record.items()
            )
            terminalreporter.line(f"{name:{max(map(len, figures))}}  {', '.join(parts)}")

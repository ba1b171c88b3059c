import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

# The tests run in several processes, whose idle threads would spin on each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# Many tests start Python afresh, which would take a second each time to translate the package's source.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Compiling makes millions of objects, and Python's usual threshold would search them for cycles too often.
gc.set_threshold(100_000)

# A shell starts a background job with Ctrl-C ignored, and a test that waits for Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Seeded, and without a deadline because a first example may compile a kernel.
settings.register_profile(
    "fastlife",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("fastlife")


@pytest.fixture(autouse=True)
def every_rule_is_compiled(monkeypatch):
    """A test's engines must not depend on which rules earlier tests ran. test_circuits.py undoes this."""
    monkeypatch.setattr("fastlife._planning.circuits.wait_seconds", lambda problem: 0.0)

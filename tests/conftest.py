import os

from hypothesis import HealthCheck, settings

# The tests run in several processes, whose idle threads would spin on each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# Seeded, and without a deadline because a first example may compile a kernel.
settings.register_profile(
    "fastlife",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("fastlife")

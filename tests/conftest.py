from hypothesis import HealthCheck, settings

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

import pytest

import fastlife as fl


@pytest.fixture(scope="session")
def compiled():
    """Fills the cache, so that the ranks do not all compile the same kernels."""
    for rule in ("Life", "Bosco"):
        fl.Grid.random((20, 20), seed=1, rule=rule, threads=1).step()
    fl.loads(fl.pattern("glider").to_rle())

"""Jobs are tested through the commands that start them."""

from tests.cli.conftest import cli

__all__ = ["cli"]

"""Measuring a machine, for `fastlife bench`."""

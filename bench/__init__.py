"""Benchmarks, which are no part of the package or of the default test run. See docs/bench.md."""

"""Benchmarks: `nox -s bench`. Every figure is a ratio, measured in one run."""

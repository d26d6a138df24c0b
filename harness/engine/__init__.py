"""Cells in, results out: resolve, install, run and judge. `harness.api` puts an engine together."""

"""Packages from Python package indexes, resolved and installed by uv."""

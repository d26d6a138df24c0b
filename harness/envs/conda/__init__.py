"""Interpreters and conda packages, through py-rattler."""

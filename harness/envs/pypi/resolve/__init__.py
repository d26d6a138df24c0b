"""Resolving a cell to a lock."""

"""Cells in, results out."""

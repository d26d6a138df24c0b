"""Observing an attempt, in the same way on every runner."""

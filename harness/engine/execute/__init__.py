"""Executing one cell's attempts in its environment."""

"""Cells in a container. The Docker SDK is slow to load, so `runner` imports the rest late."""

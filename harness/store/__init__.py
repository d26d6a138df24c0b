"""Folders that are built once and shared by every harness on the machine. Knows no Python."""

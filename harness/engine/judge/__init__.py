"""Turning what was observed of an attempt into a verdict."""

"""Searches that name a cause: bisect, explain and shrink, and the night's blame."""

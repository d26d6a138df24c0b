"""Guessing the reporter's environment, the likeliest first."""

"""The commands and the nox sessions: the only code that prints or exits.

A command reads its options, calls the API, and prints the result.
"""

"""The commands and the nox sessions: the only code that prints or exits. A command loads what it needs as it runs."""

"""The commands and the nox sessions: the only code that prints or exits. Commands import what they need when they run."""

"""Frozen values and pure rules. Nothing here reads a file, starts a process or opens a socket."""

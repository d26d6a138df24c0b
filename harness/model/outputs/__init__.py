"""Comparing what cells print, save and show, for a bug whose right result is not known yet.

    content.py     reads one output as lines of words and numbers
    noise.py       finds what differs between two runs of one cell
    compare.py     says how two cells differ, beyond their noise and a tolerance

They load NumPy, which is slow, so import them only where there are outputs.
"""

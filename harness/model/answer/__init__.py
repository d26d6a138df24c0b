"""What is known about a bug, as one value. Every view shows an `Answer`, and decides nothing.

record.py       all that is stored of a case: the input
definition.py   `Answer`, `Evidence` and `Claim`: the output
outcome.py      `answer_for`, the pure function from the one to the other
results.py      what each cell shows: the bug, a right result, or something else
evidence.py     whether a failure is the subject's doing; `script.py` reads the script for it
claims.py       one function for each kind of claim; `edges.py` has broke, fixed and changed
"""

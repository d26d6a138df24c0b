"""`repro sweep`: which issues of a backlog are fixed already.

backlog.py     reads all issues, and decides which are due, in what order and for how long
examiner.py    one issue: its case, its own time and the newest release, and then the fix
needs.py       what an issue lacks
"""

"""From a bug report to a case.

1. Read: `report/` cuts the text into blocks, and `extract/` finds versions and mentions there.
2. Propose: `scripts/` gives programs and experiments, and `environments/` the places to run them.
3. Run: `verify/` observes each program, compares releases, and keeps the best evidence.
4. Write: `write/` makes the case's files.

Only the third step runs what a report holds. `importer.py` takes them in turn.
"""

"""`repro compare`: does a change fix the cases, and does it break any?

sides.py       from what the user typed to the subject's value before and after
fairness.py    two environments that differ only in the change
cases.py       runs each case's pairs, and stores them
own_tests.py   runs the tests that the change brings, which `changed_tests.py` finds
"""

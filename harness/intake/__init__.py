"""From a bug report to a case, in three steps.

1. Read (`reading.py`): the report becomes typed `blocks/`, facts (`readers/`) and `mentions/`.
2. Propose (`proposing/`): these give experiments and environments, the likeliest first.
3. Try (`trying/`): each pair runs through the engine, until one shows the reported symptom.

Only the third step runs what a report holds.
"""

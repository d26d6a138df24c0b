"""The probe's parts. `runners/probe.py` writes its orders, and reads what it records."""

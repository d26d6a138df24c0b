"""Extracting what a report says: its code, its versions and its symptoms."""

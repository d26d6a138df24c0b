"""From a pasted report to a case.

Nothing here runs what it reads, and every search is linear in the report's size.
"""

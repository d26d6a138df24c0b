"""Loading a report, and cutting its text into typed blocks."""

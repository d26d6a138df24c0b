"""What was found: locks, attempts, verdicts, runs and searches."""

"""What is stored under `reports/`: runs and searches."""

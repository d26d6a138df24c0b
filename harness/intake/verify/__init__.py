"""Running candidates through the engine, until one shows the reported symptom."""

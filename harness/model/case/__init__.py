"""What is asked: a case, its axes and their values, its symptom, and its cells."""

"""Running cells for a search, which reads each result as evidence."""

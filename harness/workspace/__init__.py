"""Reading case and matrix files; writing and reading runs."""

"""Reading case files, matrix files and bare scripts."""

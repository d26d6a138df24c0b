"""Reading package indexes, and choosing the files that fit a cell."""

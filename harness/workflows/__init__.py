"""The commands that take several steps. Each module lists its steps at the top."""

"""Running uv: its command line, its settings and its error messages."""

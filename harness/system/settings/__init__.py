"""The user's own uv, pip and conda settings."""

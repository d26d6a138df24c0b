"""Views of runs and findings. Each gives text, and none prints."""

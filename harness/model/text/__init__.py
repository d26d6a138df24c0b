"""Pure helpers for text: Python source, tracebacks, and what is fit to be shown."""

"""Writing an imported case, and the summary of how it was made."""

"""A sweep's table: for a terminal, as Markdown and CSV, and as a page of the site."""

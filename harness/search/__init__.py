"""The searches that name a cause: bisect, explain and shrink."""

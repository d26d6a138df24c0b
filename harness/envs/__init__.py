"""From a cell to a lock, and from a lock to an environment in the store."""

"""From a cell to a lock, and from a lock to an environment. `backend.Backend` is the way in."""

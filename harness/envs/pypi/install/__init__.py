"""Installing a lock into an environment."""

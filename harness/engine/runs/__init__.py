"""Running many cells as one stored run, on this machine or on a cluster."""

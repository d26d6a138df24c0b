"""Building wheels from source archives, folders and git revisions."""

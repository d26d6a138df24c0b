"""`repro shrink`: cutting a script down to what its bug needs."""

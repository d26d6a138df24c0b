"""Running one attempt in a built environment, and observing it: on this machine, under Wine or in Docker."""

"""`repro mcp`: a thin front on the API, for agents. All that a client sends is untrusted."""

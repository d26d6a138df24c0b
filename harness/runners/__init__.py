"""Starting one attempt in a built environment, and observing it. Nothing here judges it."""

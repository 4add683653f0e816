"""How calls are sent: when, how many at once, at what cost, and what to do when they fail."""

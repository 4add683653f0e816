"""Workers, limits, retries, the budget and batch jobs. Knows nothing of any study."""

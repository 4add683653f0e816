"""A local page for reading a run's calls."""

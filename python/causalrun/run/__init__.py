"""A run: its folder, the calls that fill it, and the results derived from it."""

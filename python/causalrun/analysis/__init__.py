"""Cells, intervals, tests and comparisons of runs. Nothing here knows one study from another."""

"""How people rated, from Keshmirian, Willig, Hemmatian, Hahn, Kersting and Gerstenberg (CogSci 2024)."""

MEANS = {"chain": 67.16, "common-cause": 58.75, "control": 59.49}
"""Over their three scenarios, as the paper's figure gives them."""

SCENARIOS = [
    ("alien", "chain", 66, 61.000, 25.378),
    ("alien", "common-cause", 65, 52.000, 24.992),
    ("alien", "control", 66, 52.470, 30.241),
    ("econ", "chain", 66, 70.561, 21.860),
    ("econ", "common-cause", 65, 62.231, 25.748),
    ("econ", "control", 66, 68.000, 22.556),
]
"""Scenario, condition, count, mean and standard deviation, from the authors' data (MIT licence)."""

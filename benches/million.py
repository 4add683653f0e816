"""Time and peak memory to send up to a million prompts, and to resume the finished run."""

import tempfile
from pathlib import Path

from measure import CAUSALRUN, measure, print_table, write_config
from server import serve

CASES = [
    ("collider, repeated", 1920 * 52, {"repeats": 52}),
    ("collider, repeated", 1920 * 521, {"repeats": 521}),
    ("chains, all different", 100_000, {"study": "chains", "lengths": [7, 8], "items_per_length": 50_000}),
    ("chains, all different", 1_000_000, {"study": "chains", "lengths": [7, 8], "items_per_length": 500_000}),
]


def run(name, prompts, settings):
    with tempfile.TemporaryDirectory() as out, serve("Yes." if "study" in settings else "50") as url:
        config = write_config(Path(out, "config.yaml"), url, **settings)
        costs = [measure(CAUSALRUN, "batch", config, "--out", out, "--no-analysis") for _ in range(2)]
    return [name, f"{prompts:,}", *(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs)]


if __name__ == "__main__":
    print_table(["prompts", "count", "send", "resume"], (run(*case) for case in CASES))

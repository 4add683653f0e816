"""Time and peak memory to send up to a million prompts, and to resume the finished run.

Words on the command line pick cases, as in `million.py items`.
"""

import csv
import sys
import tempfile
from pathlib import Path

from measure import CAUSALRUN, measure, print_table, write_config
from server import serve

CASES = [
    ("collider, repeated", 1920 * 52, {"repeats": 52}),
    ("collider, repeated", 1920 * 521, {"repeats": 521}),
    ("chains, all different", 100_000, {"study": "chains", "lengths": [7, 8], "items_per_length": 50_000}),
    ("chains, all different", 1_000_000, {"study": "chains", "lengths": [7, 8], "items_per_length": 500_000}),
    *(("own items, all different", count, {"study": "items"}) for count in (100_000, 1_000_000)),
]


def own_items(path, count):
    """A table whose prompts are about as long as those of the chains study."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "story", "rung", "background", "question", "answer"])
        for n in range(count):
            background = f'In case {n}, "X" has a direct effect on Y,\nand Y has a direct effect on Z.'
            question = f"Z is present in {n % 100}% of cases. Would setting X make Z more likely?"
            table.writerow(
                [f"q{n}", f"story {n % 500}", 1 + n % 3, background, question, ("yes", "no")[n % 2]]
            )
    keys = {"prompt": "{background}\n\n{question}", "answer": "yes-no", "gold": "answer", "by": "rung"}
    return {"items": str(path), "unit": "story", **keys}


def run(name, prompts, settings):
    with tempfile.TemporaryDirectory() as out, serve("Yes." if "study" in settings else "50") as url:
        if settings.get("study") == "items":
            settings = settings | own_items(Path(out, "items.csv"), prompts)
        config = write_config(Path(out, "config.yaml"), url, **settings)
        costs = [measure(CAUSALRUN, "batch", config, "--out", out, "--no-analysis") for _ in range(2)]
    cpu = f"{costs[0].cpu / prompts * 1e6:.0f}"
    return [name, f"{prompts:,}", cpu, *(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs)]


if __name__ == "__main__":
    chosen = [case for case in CASES if all(word in f"{case[0]} {case[1]}." for word in sys.argv[1:])]
    print_table(["prompts", "count", "µs of CPU each", "send", "resume"], (run(*case) for case in chosen))

"""Times building prompts and importing tables, the last beside pandas' plain readers."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from measure import print_table

from causalrun.studies.collider import STUDY, Design, Options
from causalrun.studies.collider.tasks import TASK_NAMES


def seconds(call, *arguments, times=1, **options):
    start = time.perf_counter()
    for _ in range(times):
        call(*arguments, **options)
    return (time.perf_counter() - start) / times


def texts():
    design = Design()
    each = seconds(lambda: list(STUDY.items(design, 0)), times=20) / STUDY.count(design)
    yield "build a prompt", f"{each * 1e6:,.1f}"


def tables(folder):
    random = np.random.default_rng(0)
    for rows in (10_000, 1_000_000):
        frame = pl.DataFrame(
            {
                "agent": random.choice([f"model {number}" for number in range(40)], rows),
                "task": random.choice(TASK_NAMES, rows),
                "judgment": random.uniform(0, 100, rows).round(1),
                "participant": random.integers(0, 5000, rows),
            }
        )
        frame.write_csv(folder / "plain.csv")
        frame.write_csv(folder / "german.csv", separator=";", decimal_comma=True)
        frame.write_parquet(folder / "table.parquet")
        frame.write_ndjson(folder / "table.jsonl")
        for name, peer, options in (
            ("plain.csv", pd.read_csv, {}),
            ("german.csv", pd.read_csv, {"sep": ";", "decimal": ","}),
            ("table.parquet", pd.read_parquet, {}),
            ("table.jsonl", pd.read_json, {"lines": True}),
        ):
            ours = min(seconds(STUDY.imported, folder / name, Options()) for _ in range(2))
            theirs = min(seconds(peer, folder / name, **options) for _ in range(2))
            yield name, f"{rows:,}", f"{ours:.3f}", f"{theirs:.3f}"


if __name__ == "__main__":
    print_table(["Step", "µs"], texts())
    print()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["File", "Rows", "Read and checked, s", "pandas, read only, s"], tables(Path(scratch)))

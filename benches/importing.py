"""The CPU time of importing tables, beside pandas' plain readers."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from measure import print_table

from causalrun.studies.collider import STUDY, Options
from causalrun.studies.collider.tasks import TASK_NAMES


def seconds(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def tables(folder):
    random = np.random.default_rng(0)
    for rows in (10_000, 1_000_000):
        people = -(-rows // len(TASK_NAMES))
        wide = pl.DataFrame(random.uniform(0, 100, (people, len(TASK_NAMES))).round(1), list(TASK_NAMES))
        wide = wide.with_row_index("participant")
        frame = wide.unpivot(index="participant", variable_name="task", value_name="judgment").head(rows)
        frame = frame.with_columns(agent=pl.format("group {}", pl.col("participant") % 40))
        wide.write_csv(folder / "wide.csv")
        frame.write_csv(folder / "plain.csv")
        frame.write_csv(folder / "german.csv", separator=";", decimal_comma=True)
        frame.write_parquet(folder / "table.parquet")
        frame.write_ndjson(folder / "table.jsonl")
        for name, peer, options in (
            ("plain.csv", pd.read_csv, {}),
            ("wide.csv", pd.read_csv, {}),
            ("german.csv", pd.read_csv, {"sep": ";", "decimal": ","}),
            ("table.parquet", pd.read_parquet, {}),
            ("table.jsonl", pd.read_json, {"lines": True}),
        ):
            ours = min(seconds(STUDY.imported, folder / name, Options()) for _ in range(2))
            theirs = min(seconds(peer, folder / name, **options) for _ in range(2))
            yield name, f"{rows:,}", f"{ours:.3f}", f"{theirs:.3f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["File", "Answers", "Read and checked, CPU s", "pandas, read only"], tables(Path(scratch))
        )

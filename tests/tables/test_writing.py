import csv

import polars as pl

from causalrun.tables.writing import write_frames


def test_formulas_stay_text_in_the_csv_and_parquet_is_exact(tmp_path):
    risky = ["=1+1", "+1", "-x", "@SUM(A1)", "\tx", "  =2"]
    frame = pl.DataFrame({"agent": [*risky, "gpt-5@low", None], "ea": -0.25})
    frame = frame.with_columns(kind=pl.col("agent").cast(pl.Categorical))
    write_frames({"metrics": frame}, tmp_path)

    with (tmp_path / "metrics.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[text, "-0.25", text] for text in [*(f"'{text}" for text in risky), "gpt-5@low", ""]]
    assert pl.read_parquet(tmp_path / "metrics.parquet").equals(frame)

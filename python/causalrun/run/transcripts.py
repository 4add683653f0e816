"""Every judgment with the prompt and the reply behind it, as one file for other programs."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from causalrun.core.errors import InputError
from causalrun.run.judge import judged
from causalrun.run.run import Run
from causalrun.run.sources import load_sources
from causalrun.tables.writing import check_suffix, write_table


def export(folder: Path, out: Path, tables: Sequence[Path] = ()) -> Path:
    """People's rows come from the run's `humans`, and from any `tables` or surveys named beside it."""
    check_suffix(out)
    if out.exists():
        raise InputError(f"{out}: already exists. Move it, or name another file.")
    run = Run.open(folder)
    with judged(run, texts=True) as rows:
        if tables or run.options.humans:
            # The run's own rows come first.
            others = load_sources([folder, *tables], {}).judgments[rows.select(pl.len()).collect().item() :]
            prompts = rows.select("item", "prompt").unique("item", maintain_order=True, keep="first")
            asked = (
                others.lazy()
                .drop("source", strict=False)
                .join(prompts, "item", "left", maintain_order="left")
            )
            rows = pl.concat([rows, asked], how="diagonal_relaxed")
        write_table(rows, out)
    return out

"""Times the collider's comparative statistics and its report, with SciPy beside the rank tests."""

import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from measure import print_table
from scipy.stats import mannwhitneyu

from causalrun.analysis.base import Context
from causalrun.report.write import write_report
from causalrun.studies.collider import STUDY, measures, statistics
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.people import people
from causalrun.studies.collider.statistics.ranks import mann_whitney
from causalrun.studies.collider.tasks import TASK_NAMES

CONTEXT = Context(Options(resamples=100, levels=["pooled"]))


def judgments_of(agents):
    factors = {
        "agent": [f"model-{index}" for index in range(agents)],
        "style": ["direct", "cot"],
        "domain": ["economy", "sociology", "weather"],
        "polarity": ["ppp", "pmm", "mmp", "mpm"],
    }
    table = pl.DataFrame({"task": TASK_NAMES, "judgment": [20, 68, 87, 50, 50, 56, 64, 77, 29, 29, 29]})
    for name, levels in factors.items():
        table = table.join(pl.DataFrame({name: levels}), how="cross")
    noise = np.random.default_rng(0).normal(0, 10, table.height).round()
    return STUDY.imported(table.with_columns((pl.col("judgment") + noise).clip(0, 100)), CONTEXT.options)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), f"{time.perf_counter() - start:.3f}"


def scipy_pairs(judgments):
    for cell in judgments.partition_by("agent", "style"):
        domains = [part["judgment"].to_numpy() for part in cell.partition_by("domain")]
        for first, second in combinations(domains, 2):
            mannwhitneyu(first, second, method="asymptotic")


def row(agents):
    judgments = judgments_of(agents)
    baseline = people(judgments)
    _, ours = timed(mann_whitney, judgments, ["agent", "style"], "domain")
    _, theirs = timed(scipy_pairs, judgments)
    frames = measures.measure(judgments, baseline, CONTEXT)
    frames, extending = timed(statistics.extend, frames, judgments, CONTEXT, baseline)
    with tempfile.TemporaryDirectory() as folder:
        _, writing = timed(lambda: write_report(STUDY.report(frames, judgments, CONTEXT), Path(folder)))
        size = Path(folder, "report.html").stat().st_size
    return f"{agents:,}", ours, theirs, extending, writing, f"{size / 1e6:.1f}"


if __name__ == "__main__":
    headings = [
        "Agents",
        "Mann–Whitney (s)",
        "with SciPy (s)",
        "All statistics (s)",
        "Report (s)",
        "Page (MB)",
    ]
    print_table(headings, map(row, (3, 40, 1000)))

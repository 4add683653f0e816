"""The page that `compare` writes."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from causalrun.analysis.drift import ALL, PROFILE
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table

_LARGEST = 10
_MOST_AGENTS = 8
_NAMES = {
    "bacs": "BACS",
    "loocv_r2": "LOOCV R²",
    "ea": "EA",
    "mv_signed": "MV (signed)",
    "spearman": "Spearman",
}


def build(changes: pl.DataFrame, trend: pl.DataFrame, *, notes: Sequence[str], alpha: float) -> Report:
    named = pl.col("measure").replace(_NAMES).str.replace_all("_", " ")
    tested = changes.drop_nulls("p").sort("p", maintain_order=True).with_columns(named)
    drifted, trend = tested.filter("drift"), trend.with_columns(named)
    measured = tested.filter(pl.col("measure") != PROFILE)
    several = changes["run"].n_unique() > 1
    if drifted.height:
        verdict, caption = (
            f"Drift: {drifted.height:,} of {tested.height:,} measures changed.",
            "The measures that changed.",
        )
    else:
        verdict = f"No drift: none of {tested.height:,} measures changed by more than chance explains."
        caption = "No measure drifted. These came closest."
    intervals = f"The intervals hold all together with {100 * (1 - alpha):g}% confidence."
    shown = drifted if drifted.height else tested.head(_LARGEST)
    columns = [
        *["run"] * several,
        "agent",
        "cell",
        "measure",
        "before",
        "after",
        "change",
        "change_lo",
        "change_hi",
    ]
    dots = plots.dots(
        "changes",
        f"Each agent's change, over all its cells. {intervals}",
        _overall(measured),
        values={"change": "Change"},
        series="run" if several else None,
        panels="measure",
        reference=0,
    )
    table = Table(
        "changes",
        f"Every change, with the strongest evidence first. {intervals}",
        tested.select(*columns, "n_units", "adjusted_p", pl.when("drift").then(pl.lit("yes")).alias("drift")),
        {"n_units": "Units", "adjusted_p": "Adjusted p"},
    )
    sections = [Section("Changes", verdict, [dots, table])]
    if notes:
        sections.append(Section("Notes", "The runs differ in more than their answers.", notes))
    sections.append(
        Section("Trend", f"Each measure over {trend['run'].n_unique()} runs.", list(_trends(measured, trend)))
    )
    methods = (
        "Each measure is a mean over units, such as items or story variants; a fitted measure has a "
        "jackknife pseudo-value for each unit. A change is the mean difference over the units that both "
        "runs have, on the prompts whose replies were read in both, and is tested by a paired t test. "
        f"Bonferroni's correction for all {tested.height:,} tests "
        f"sets the chance of any false alarm to {alpha:g}. If all n units changed by the same amount, p is "
        "4^(1 − n), the most that chance allows. "
        'Half of that chance goes to the cell "all", which pools the units of an agent, and half to single '
        'cells. The measure "answered" is the share of replies that gave a readable answer.'
    )
    if measured.height < tested.height:
        methods += (
            ' The measure "profile" is the root mean square change in the mean answers to the tasks. It is '
            "tested by flipping the sign of each unit's changes on all tasks at once."
        )
    title = "Comparison: " + " → ".join(trend["run"].unique(maintain_order=True).gather([0, -1]))
    return Report(title, Table("summary", f"{caption} {intervals}", shown.select(columns)), sections, methods)


def _overall(frame: pl.DataFrame) -> pl.DataFrame:
    """The pooled cell, or the only one."""
    pooled = pl.col("cell") == ALL
    return frame.filter(pooled | ~pooled.any().over("agent", "measure"))


def _trends(tested: pl.DataFrame, trend: pl.DataFrame) -> Iterator[Figure | None]:
    for (measure,), ranked in tested.group_by("measure", maintain_order=True):
        agents = ranked["agent"].unique(maintain_order=True)
        shown = pl.col("agent").is_in(agents.head(_MOST_AGENTS).implode())
        cut = f" Only the {_MOST_AGENTS} agents nearest to drift are shown." * (len(agents) > _MOST_AGENTS)
        yield plots.lines(
            f"trend-{'-'.join(re.findall('[a-z0-9]+', measure.lower()))}",
            f"{measure} over all of an agent's cells. Each run's own 95% interval includes the differences "
            f"between units, which a paired change leaves out.{cut}",
            _overall(trend.filter(shown, measure=measure)),
            x=("run", "Run"),
            y=("value", measure),
            series="agent",
        )

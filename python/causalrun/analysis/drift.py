"""The test behind `compare`: each measure's paired change, with one error rate for all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from causalrun.analysis import levels
from causalrun.analysis.accuracy import READ, REPLIED
from causalrun.analysis.base import Analysis, Context
from causalrun.analysis.permutations import DRAWS, sign_flips
from causalrun.analysis.profiles import profiles_by
from causalrun.analysis.stats import mean_test, t_critical
from causalrun.analysis.units import IS_HUMAN, as_unread, identity
from causalrun.core.codebook import TURN
from causalrun.core.judgments import ANSWERED

MEASURE = ["agent", "cell", "measure"]
ALL = "all"
PROFILE = "profile"
_POOLED, _TESTED = pl.col("cell") == ALL, pl.col("n_units") > 1
SHARES = (
    pl.when(_POOLED).then((_TESTED & _POOLED).sum()).otherwise((_TESTED & ~_POOLED).sum())
    * _POOLED.filter(_TESTED).n_unique()
).clip(1)
"""For each test, the number of such shares that make up alpha."""
_FEWEST_TO_REFINE = 10
_MOST_DRAWS = 2_000_000
_CALL = ("agent", "item", "repeat", TURN)


@dataclass
class Measured:
    """One run, as a comparison sees it."""

    analyses: Sequence[Analysis]
    judgments: pl.DataFrame
    context: Context[Any]

    @cached_property
    def units(self) -> pl.DataFrame:
        return pl.concat([self.rows("units"), self.answered])

    @cached_property
    def answered(self) -> pl.DataFrame:
        """The share of replies that gave an answer, which any study can lose."""
        return (
            self.judgments.filter(REPLIED, ~IS_HUMAN, pl.col("item").is_not_null())
            .group_by("agent", unit="item", maintain_order=True)
            .agg(cell=pl.lit(ALL), measure=pl.lit("answered"), value=ANSWERED.mean())
            .select(*MEASURE, "unit", "value")
        )

    def rows(self, part: Literal["units", "profiles"]) -> pl.DataFrame:
        found = levels.labelled(self.analyses, part, self.judgments, self.context).filter(~IS_HUMAN)
        return found.select("agent", "cell", "measure" if part == "units" else "task", "unit", "value")

    def without(self, other: "Measured") -> "Measured":
        """With the replies unread that the other run did not read. They go missing on the hard prompts."""
        columns = [name for name in _CALL if name in self.judgments and name in other.judgments]
        call = pl.when(pl.col("item").is_not_null()).then(identity(columns))
        lost = call.is_in(other.judgments.filter(~READ).select(call).to_series().implode()).fill_null(False)
        if not self.judgments.select((lost & READ).any()).item():
            return self
        return replace(self, judgments=as_unread(self.judgments, lost))


def between(runs: Mapping[str, Measured], pairs: Sequence[tuple[str, str]], alpha: float) -> pl.DataFrame:
    """`changes` for each pair of a baseline and a later run."""
    units, profiles = [], []
    for baseline, run in pairs:
        old, new, names = runs[baseline], runs[run], {"baseline": pl.lit(baseline), "run": pl.lit(run)}
        before, after = old.without(new), new.without(old)
        measures = paired(before.units, after.units).filter(pl.col("measure") != "answered")
        units.append(pl.concat([measures, paired(old.answered, new.answered)]).with_columns(**names))
        # Enough draws for a p below each test's share of alpha.
        tests = len(pairs) * units[-1].n_unique(["agent", "measure"])
        draws = int(np.clip(10 * tests / alpha, DRAWS, _MOST_DRAWS))
        found = profile_changes(before.rows("profiles"), after.rows("profiles"), old.context.seed, draws)
        profiles.append(found.with_columns(**names))
    return changes(pl.concat(units), alpha, pl.concat(profiles))


def trend(units: pl.DataFrame) -> pl.DataFrame:
    """Each measure in each run, with its own 95% interval."""
    keys = ["run", *MEASURE]
    return mean_test(_with_pooled(units, keys, ["value"]), keys, "value", "value").drop("se", "p")


def paired(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """The units that two runs share, with their values `before` and `after`."""
    keys = [*MEASURE, "unit"]
    old, new = (
        units.group_by(keys, maintain_order=True).agg(pl.mean("value").alias(name))
        for name, units in (("before", before), ("after", after))
    )
    return new.join(old, keys, maintain_order="left")


def profile_changes(before: pl.DataFrame, after: pl.DataFrame, seed: int, draws: int) -> pl.DataFrame:
    """For each agent: whether its answers moved on any task, which a summary of them can miss.

    If nothing changed, a unit's two profiles could as well be swapped. `change` is the root mean square
    of the tasks' mean changes.
    """
    pair = paired(*(rows.rename({"task": "measure"}) for rows in (before, after)))
    moves = pair.select(
        "agent", unit=identity(["cell", "unit"]), task="measure", value=pl.col("after") - pl.col("before")
    )
    found = {agent: named.rows for (agent,), named in profiles_by(moves, ["agent"], "unit").items()}
    agents = moves["agent"].unique(maintain_order=True).to_list()
    problems = [np.nan_to_num(found[agent]) for agent in agents]
    p = sign_flips(problems, seed, draws=draws)
    # A dozen units cannot give a p small enough for many agents. Where no pattern of their signs matched,
    # each task gets a sign of its own, as independent replies allow.
    units = np.array([rows.any(axis=1).sum() for rows in problems])
    least = np.flatnonzero((units >= _FEWEST_TO_REFINE) & (p == 0.5 ** (units - 1.0)))
    singles = [np.concatenate([np.diag(row) for row in problems[index]]) for index in least]
    p[least] = sign_flips(singles, seed, draws=draws)
    sizes = moves.group_by("agent", "task").agg(pl.mean("value")).group_by("agent")
    return (
        pl.DataFrame({"agent": agents, "p": p}, {"agent": pl.String, "p": pl.Float64})
        .join(sizes.agg(change=(pl.col("value") ** 2).mean().sqrt()), "agent", maintain_order="left")
        .join(
            moves.group_by("agent").agg(n_units=pl.n_unique("unit").cast(pl.Int64)),
            "agent",
            maintain_order="left",
        )
        .with_columns(cell=pl.lit(ALL), measure=pl.lit(PROFILE))
    )


def changes(pairs: pl.DataFrame, alpha: float, profiles: pl.DataFrame | None = None) -> pl.DataFrame:
    """A row for each measure and pair of a `baseline` and a `run`, from `paired` units and `profile_changes`.

    Bonferroni's correction, because the measures are dependent and it gives intervals that agree with
    the verdicts: all hold together with probability 1 - alpha. The few pooled tests share one half of
    alpha, and the many cells the other.
    """
    keys = ["baseline", "run", *MEASURE]
    pairs = pairs.with_columns(difference=pl.col("after") - pl.col("before"))
    pairs = _with_pooled(pairs, keys, ["before", "after", "difference"])
    means = pairs.group_by(keys, maintain_order=True).agg(pl.col("before", "after").mean())
    tests = means.join(mean_test(pairs, keys, "difference", "change"), on=keys, maintain_order="left")
    change, error, n = pl.col("change"), pl.col("se"), pl.col("n_units")
    # Equal differences give t no error to go by. If nothing changed, two draws differ by a given amount at
    # most a quarter of the time, so n units agree on some amount with probability at most 4 ** (1 - n).
    steady, moved = error <= 1e-9, change.abs() > 1e-9
    p = pl.when(n < 2).then(None).when(~moved).then(1.0).when(steady).then(0.25 ** (n - 1)).otherwise("p")
    tests = tests.with_columns(p=p)
    if profiles is not None:
        tests = pl.concat([tests, profiles.filter(n > 1)], how="diagonal")
    p, count = pl.col("p"), SHARES
    adjusted = (p * count).clip(upper_bound=1)
    drift = (adjusted < alpha).fill_null(False)
    half = pl.when(~(steady & moved) | drift).then(t_critical(n - 1, 1 - alpha / count) * error)
    return tests.select(
        *keys,
        "before",
        "after",
        "change",
        change_lo=change - half,
        change_hi=change + half,
        n_units=n,
        p=p,
        adjusted_p=adjusted,
        drift=drift,
    )


def _with_pooled(units: pl.DataFrame, keys: list[str], columns: list[str]) -> pl.DataFrame:
    """Adds the cell "all": a model that changes tends to do so in every cell, and one cell alone is noisy.

    Cells can share a unit, such as a story or a rating, so its values count as one cluster.
    """
    group, values = [key for key in keys if key != "cell"], pl.col(columns)
    spread = units.filter(pl.col("cell").n_unique().over(group) > 1)
    weight = (pl.col("unit").n_unique() / pl.len()).over(group)
    means = {f"mean {name}": pl.col(name).mean().over(group) for name in columns}
    clusters = (
        spread.with_columns((values - values.mean().over(group)) * weight, **means)
        .group_by(*group, "unit", maintain_order=True)
        .agg(pl.col(name).sum() + pl.col(f"mean {name}").first() for name in columns)
    )
    return pl.concat([clusters.with_columns(cell=pl.lit(ALL)), units], how="diagonal")

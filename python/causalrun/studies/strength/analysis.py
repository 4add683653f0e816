"""The chain effect: how much higher a link is rated inside a chain than in another condition."""

from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np
import polars as pl

from causalrun.analysis.accuracy import REPLIED
from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.analysis.stats import Z_95, t_critical, welch_test
from causalrun.core.judgments import ANSWERED
from causalrun.studies.strength import histograms, people
from causalrun.studies.strength.design import ALL, CONDITIONS

SWEEPS = ("temperature", "top_p")
PAPER_RANGE = "temperature 1 to 1.9"
PAPER_MEASURES = ("sorted_height_distance", "kl_divergence", "entropy_difference")

_AGENT = ["agent", "family", "simulated", "effort", "temperature", "top_p"]
_CELL = ["agent", "scenario", "condition"]
_SIDES = ("chain", "other")
_TEST = ("effect", "effect_lo", "effect_hi", "t", "df", "p")
_FEWEST = pl.min_horizontal("n_chain", "n_other")
_NOTE = (
    pl.when(pl.col("effect").is_null())
    .then(pl.lit("a condition has no ratings"))
    .when((pl.col("agent") == HUMANS) & (pl.col("scenario") == ALL))
    .then(pl.lit("the same people rated every scenario, so test within one"))
    .when(pl.col("effect_lo").is_null())
    .then(pl.lit("a condition has one rating: raise repeats"))
    .when(pl.col("p").is_null())
    .then(pl.lit("the ratings never vary, so there is no test"))
    .alias("note")
)


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    resamples, seed = context.options.resamples, context.seed
    cells, counts = _tally(judgments)
    contrasts = _contrasts(cells, _AGENT)
    chain, other = (counts[contrasts[f"cell_{side}"].to_numpy()] for side in _SIDES)
    low, high = _bootstrap(contrasts, cells, counts, resamples, seed)
    contrasts = contrasts.with_columns(
        effect_lo=low,
        effect_hi=high,
        wasserstein=histograms.wasserstein(chain, other),
        **histograms.paper_measures(chain, other),
    ).fill_nan(None)
    overall = _average(contrasts, [*_AGENT, "versus"]).with_columns(scenario=pl.lit(ALL))
    metrics = (
        pl.concat([contrasts, overall], how="diagonal")
        .sort(pl.col("agent").cast(pl.Enum(cells["agent"].unique(maintain_order=True))), maintain_order=True)
        .select(
            *_AGENT, "scenario", "versus", *_TEST, "wasserstein", "^(n|mean|sd)_.*$", *PAPER_MEASURES, _NOTE
        )
    )
    unread = judgments.group_by(_CELL).agg(n_unread=(REPLIED & ~ANSWERED).sum().cast(pl.Int64))
    ratings = _against_humans(cells, counts).join(unread, _CELL, how="left", maintain_order="left")
    return {"metrics": metrics, "ratings": ratings, "sweeps": pool(metrics)}


def derived(metrics: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Welch's test knows nothing of the variation between a sampled factor's levels, as the interval does."""
    return metrics.with_columns(
        pl.lit(None, pl.Float64).alias(name) for name in ("t", "df", "p") if context.codebook.sampled
    )


def pool(metrics: pl.DataFrame) -> pl.DataFrame:
    """Effects averaged over each sweep, leaving out the settings with too few ratings."""
    swept = [
        sweep(metrics, key).with_columns(settings=pl.lit(f"every {key.replace('_', '-')}")) for key in SWEEPS
    ]
    warm = swept[0].filter(pl.col("temperature").is_between(1, 1.9))
    warm = warm.filter(pl.col("temperature").n_unique().over("series") > 1)
    fixed = metrics.join(pl.concat(swept), "agent", "anti", maintain_order="left")
    rows = pl.concat(
        [
            *swept,
            warm.with_columns(settings=pl.lit(PAPER_RANGE)),
            fixed.with_columns(series="agent", settings=pl.lit(None, pl.String)),
        ]
    )
    keys = ["series", "simulated", "settings", "versus"]
    single = rows.filter(pl.col("scenario") != ALL)
    # One cell with a single rating would cost the whole sweep its interval.
    single = single.with_columns(known=_FEWEST.ge(_FEWEST.max().over(*keys, "scenario").clip(1, 2)))
    known = pl.col("known")
    whole = single.filter(known.all().over(*keys, "agent")).with_columns(scenario=pl.lit(ALL))
    keys.append("scenario")
    pooled = _average(pl.concat([single.filter(known), whole]), keys).drop("variance", "satterthwaite")
    wanted = rows.select(keys).unique(maintain_order=True)
    return wanted.join(pooled, keys, how="left", nulls_equal=True, maintain_order="left")


def sweep(metrics: pl.DataFrame, setting: str) -> pl.DataFrame:
    """The rows of agents that sweep `setting`, with `series` naming what each sweep holds fixed."""
    (other,) = set(SWEEPS) - {setting}
    value = pl.col(setting)
    rows = metrics.filter(value.is_not_null()).filter(value.n_unique().over("family", "effort", other) > 1)
    held = {"effort": "@", other: "@t=" if other == "temperature" else "@p="}
    suffixes = (
        pl.when(pl.col(name).n_unique().over("family") > 1).then(
            mark + pl.col(name).cast(pl.String).str.strip_suffix(".0")
        )
        for name, mark in held.items()
    )
    return rows.with_columns(series=pl.concat_str("family", *suffixes, ignore_nulls=True))


def published_people() -> pl.DataFrame:
    """People's effects in the authors' scenarios, with Welch's intervals, and overall."""
    cells = pl.DataFrame(people.SCENARIOS, ["scenario", "condition", "n", "mean", "sd"], orient="row")
    overall = pl.DataFrame(
        [(ALL, name, mean) for name, mean in people.MEANS.items()],
        ["scenario", "condition", "mean"],
        orient="row",
    )
    return _contrasts(pl.concat([cells, overall], how="diagonal"), [])


def units(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Each rating's pseudo-value. Repeats are independent draws, so conditions are not paired."""
    ratings, rating, in_chain = judgments.filter(ANSWERED), pl.col("judgment"), pl.col("condition") == "chain"
    cell = ("agent", "scenario")
    effect = (rating.filter(in_chain).mean() - rating.filter(~in_chain).mean()).over(cell)
    pull = ((rating - rating.mean()) / (pl.len() - 1).clip(1)).over(*cell, "condition")
    value = effect + pl.when(in_chain).then(pull).otherwise(-pull) * (pl.len().over(cell) - 1)
    # With a single rating in a condition, nothing shows how much its ratings vary.
    enough = pl.min_horizontal(in_chain.sum(), (~in_chain).sum()).over(cell) > 1
    return pl.concat(
        ratings.filter(in_chain | (pl.col("condition") == versus))
        .filter(enough)
        .select(
            "agent",
            "scenario",
            versus=pl.lit(versus),
            story="scenario",
            cell=pl.format("{}, versus {}", "scenario", pl.lit(versus)),
            measure=pl.lit("effect"),
            unit=pl.format("{}/{}", "condition", "repeat"),
            value=value,
        )
        for versus in CONDITIONS[1:]
    ).drop_nulls("value")


def _tally(judgments: pl.DataFrame) -> tuple[pl.DataFrame, histograms.Array]:
    """A row for every agent, scenario and condition, rated or not, and the counts of each one's ratings."""
    cells = judgments.select(_AGENT).unique("agent", maintain_order=True)
    for factor in _CELL[1:]:
        levels = judgments.select("family", factor).unique(maintain_order=True)
        cells = cells.join(levels, "family", maintain_order="left_right")
    cells = cells.with_row_index("cell")
    rated = judgments.filter(ANSWERED).select(*_CELL, "judgment").join(cells.select(*_CELL, "cell"), _CELL)
    places = rated.select(pl.col("cell").cast(pl.Int64) * 101 + pl.col("judgment")).to_series().to_numpy()
    counts = np.bincount(places, minlength=101 * cells.height).reshape(-1, 101).astype(float)
    shares, size = histograms.shares(counts), pl.col("n")
    means = (shares * histograms.RATINGS).sum(1)
    variances = (shares * (histograms.RATINGS - means[:, None]) ** 2).sum(1)
    cells = cells.with_columns(n=counts.sum(1).astype(int), mean=means, sd=variances)
    return cells.with_columns(sd=(pl.col("sd") * size / (size - 1)).sqrt()).fill_nan(None), counts


def _contrasts(cells: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The chain beside each other condition, with Welch's test."""
    keys, in_chain = [*keys, "scenario"], pl.col("condition") == "chain"
    measured = pl.exclude(*keys, "condition")
    chain = cells.filter(in_chain).select(*keys, measured.name.suffix("_chain"))
    other = cells.filter(~in_chain).select(*keys, measured.name.suffix("_other"), versus="condition")
    return (
        chain.join(other, keys, nulls_equal=True, maintain_order="left_right")
        .with_columns(effect=pl.col("mean_chain") - pl.col("mean_other"), **_uncertainty())
        .with_columns(welch_test("effect", pl.col("variance"), pl.col("satterthwaite")))
    )


def _uncertainty() -> dict[str, pl.Expr]:
    """What one contrast adds to the variance, and to the denominator of Satterthwaite's formula."""
    parts = [(pl.col(f"sd_{side}") ** 2 / pl.col(f"n_{side}"), pl.col(f"n_{side}") - 1) for side in _SIDES]
    (chain, chain_freedom), (other, other_freedom) = parts
    return {"variance": chain + other, "satterthwaite": chain**2 / chain_freedom + other**2 / other_freedom}


def _average(contrasts: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Means with equal weights. A mean is undefined if any of its parts is."""

    def mean(column: str) -> pl.Expr:
        return pl.when(pl.col(column).null_count() == 0).then(pl.col(column).mean())

    # People rated all the scenarios, so their errors do not average out as independent ones would.
    independent = (pl.col("agent") != HUMANS) | (pl.len().over(keys) == 1)
    return (
        contrasts.with_columns(
            **{name: pl.when(independent).then(part) for name, part in _uncertainty().items()}
        )
        .group_by(keys, maintain_order=True)
        .agg(
            *map(mean, ("effect", "wasserstein", "mean_chain", "mean_other", *PAPER_MEASURES)),
            pl.col("n_chain", "n_other").sum(),
            mean("variance") / pl.len(),
            mean("satterthwaite") / pl.len().cast(pl.Float64) ** 3,
        )
        .with_columns(welch_test("effect", pl.col("variance"), pl.col("satterthwaite")))
    )


def _bootstrap(
    contrasts: pl.DataFrame, cells: pl.DataFrame, counts: histograms.Array, resamples: int, seed: int
) -> histograms.Array:
    """Percentile intervals, expanded as in Hesterberg (2015): plain ones are too narrow for small cells."""
    size = pl.col("n")
    stretch = cells.select((size / (size - 1)).sqrt() * t_critical((size - 1).clip(1)) / Z_95).to_series()

    @lru_cache(maxsize=len(CONDITIONS))
    def errors(cell: int) -> histograms.Array:
        identity = repr((seed, *(cells[name][cell] for name in _CELL)))
        random = np.random.default_rng(int.from_bytes(sha256(identity.encode()).digest()))
        return histograms.resampled_errors(counts[cell], resamples, random) * float(stretch[cell])

    bounds = np.full((2, contrasts.height), np.nan)
    usable = (
        contrasts.with_row_index().filter(_FEWEST > 1).select("index", "effect", "cell_chain", "cell_other")
    )
    for index, effect, chain, other in usable.iter_rows():
        bounds[:, index] = effect + np.quantile(errors(chain) - errors(other), [0.025, 0.975])
    return bounds


def _against_humans(cells: pl.DataFrame, counts: histograms.Array) -> pl.DataFrame:
    """The cells, with their distance from people's ratings if the judgments hold those."""
    humans = cells.filter(agent=HUMANS).select("scenario", "condition", theirs="cell")
    if humans.height:
        theirs = cells.join(humans, ["scenario", "condition"], how="left", maintain_order="left")["theirs"]
        distances = pl.Series(histograms.wasserstein(counts, counts[theirs.fill_null(0).to_numpy()]))
        cells = cells.with_columns(wasserstein_to_humans=distances.set(theirs.is_null(), None))
    return cells.drop("cell").fill_nan(None)

"""What the strength study shows."""

from typing import Any

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.cells import number
from causalrun.report.references import KESHMIRIAN
from causalrun.report.words import spanned, who
from causalrun.studies.strength import people
from causalrun.studies.strength.analysis import PAPER_MEASURES, pool, published_people, sweep
from causalrun.studies.strength.design import ALL, CONDITIONS

_EFFECT = "^effect(_lo|_hi)?$"
_POINTS = "Chain effect (rating points)"
_SETTINGS = {"temperature": "Temperature", "top_p": "Top-p"}
_HEADINGS = {
    "series": "Agent",
    "p": "p",
    "t": "t",
    "wasserstein": "Wasserstein",
    "mean_chain": "Chain mean",
    "mean_other": "Other mean",
    "n_chain": "Chain n",
    "n_other": "Other n",
    "kl_divergence": "KL divergence",
    "sorted_height_distance": "Sorted-height distance",
}
_METHODS = (
    "The link B → C is described inside a chain (A → B → C), inside a common cause (A ← B → C) or alone, "
    "and rated on a scale up to 100, following Keshmirian, Willig, Hemmatian, Hahn, Kersting and "
    "Gerstenberg (CogSci 2024). The effect is the mean rating in the chain minus that in the other "
    "condition. Replies without a rating are left out. For one scenario at one setting, the 95% interval is "
    "an expanded percentile bootstrap with {resamples:,} resamples and the test is Welch's. Means over "
    "scenarios and settings weigh each equally, and have Welch–Satterthwaite intervals, which speak of "
    "these scenarios and not of others. The Wasserstein distance is between the two distributions of "
    "ratings, in points; it has no sign, and sampling noise alone keeps it above zero. P-values are not "
    "adjusted for multiple tests."
)
_PUBLISHED = (
    "In the published alien and econ prompts, the conditions did not all ask about the same link, so the "
    "models' effects mix structure with question. The authors dropped the replies that they could not read, "
    "and sent Luminous half the temperature that is listed."
)
_LABEL = pl.concat_str("series", "settings", separator=", ", ignore_nulls=True).alias("label")


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    metrics, published = frames["metrics"], "published" in judgments.columns
    versus = next(name for name in CONDITIONS if name in metrics["versus"])
    pooled = pool(metrics).sort("series", maintain_order=True)
    headline = pooled.filter(scenario=ALL, versus=versus)
    row = ["series", *(["settings"] if headline["settings"].count() else [])]
    summary = Table(
        "chain_effect",
        f"Rating points by which the chain exceeds the {versus} condition, with 95% intervals. "
        f"For people, Keshmirian et al. (2024) found {_people_effect(versus):.1f}.",
        headline.select(*row, _EFFECT, "p", "wasserstein"),
        _HEADINGS,
    )
    sections = [
        _effects(metrics, pooled, versus, [_PUBLISHED if published else None, _unread(frames["ratings"])]),
        *filter(None, (_sweep(metrics, setting, versus) for setting in _SETTINGS)),
        _people(frames["ratings"], pooled, versus),
        _paper(headline.select(*row, "effect", *PAPER_MEASURES)),
    ]
    return Report(
        "Chain versus common cause",
        summary,
        sections,
        _METHODS.format(resamples=context.options.resamples),
        [sections[0].lead, sections[-2].lead],
        [KESHMIRIAN],
    )


def _people_effect(versus: str) -> float:
    return people.MEANS["chain"] - people.MEANS[versus]


def _effects(metrics: pl.DataFrame, pooled: pl.DataFrame, versus: str, cautions: list[str | None]) -> Section:
    tested = pooled.filter(scenario=ALL, versus=versus).drop_nulls("effect_lo")
    tested = tested.with_columns(agent=_LABEL).unique("series", keep="first", maintain_order=True)
    lead = "There are too few ratings for an interval."
    if tested.height:
        lead = (
            f"The chain effect, the points by which a link is rated higher in a chain than in the {versus} "
            f"condition, {spanned(tested, 'effect')}. It is clearly above 0, as people's is, for "
            f"{who(tested, pl.col('effect_lo') > 0)}. The intervals hold for these scenarios."
        )
    dots = plots.dots(
        "chain_effect",
        "The chain effect in each scenario and overall, with 95% intervals. An unbiased rater is at zero.",
        pooled.with_columns(_LABEL, pl.format("versus {}", "versus")),
        label="label",
        values={"effect": _POINTS},
        series="versus",
        panels="scenario",
        reference=0,
    )
    rows = metrics.filter(pl.col("scenario") != ALL, ~pl.col("agent").is_in(_swept(metrics)))
    columns = ("agent", "scenario", "versus", "^(n|mean)_.*$", _EFFECT, "t", "p", "wasserstein")
    table = Table("contrasts", "Each scenario's ratings and Welch's test.", rows.select(columns), _HEADINGS)
    notes = metrics.drop_nulls("note").group_by("note", maintain_order=True).len()
    gaps = " ".join(
        f"In {count:,} of {metrics.height:,} rows of metrics.csv, {note}." for note, count in notes.rows()
    )
    return Section(
        "Is a link rated as stronger in a chain?",
        lead,
        [*cautions, dots, table if rows.height else None, gaps or None],
    )


def _unread(ratings: pl.DataFrame) -> str | None:
    """Dropped replies can bias an effect if one condition loses more than another."""
    counts = ratings.group_by("condition", maintain_order=True).agg(pl.col("n_unread").sum())
    each = ", ".join(f"{count:,} in {condition}" for condition, count in counts.rows())
    return f"Replies without a rating are left out: {each}." if counts["n_unread"].sum() else None


def _swept(metrics: pl.DataFrame) -> list[str]:
    return [agent for setting in _SETTINGS for agent in sweep(metrics, setting)["agent"].unique()]


def _sweep(metrics: pl.DataFrame, setting: str, versus: str) -> Section | None:
    rows = sweep(metrics, setting).filter(versus=versus).drop_nulls("effect")
    if rows.is_empty():
        return None
    title, effects = _SETTINGS[setting], rows.filter(pl.col("scenario") != ALL)["effect"]

    def curves(column: str, axis: str, caption: str, reference: float | None = None) -> Figure | None:
        return plots.lines(
            f"{column}_by_{setting}",
            caption,
            rows,
            x=(setting, title),
            y=(column, axis),
            series="series",
            panels="scenario",
            reference=reference,
            reference_label="people, over all their scenarios",
            limits=(0, 0),
        )

    return Section(
        title,
        f"Across scenarios and settings, the effect runs from {number(min(effects), 1)} to "
        f"{number(max(effects), 1)} points.",
        [
            curves("effect", _POINTS, f"Chain minus {versus}, with 95% intervals.", _people_effect(versus)),
            curves(
                "wasserstein", "Wasserstein distance (points)", f"Distance from chain to {versus} ratings."
            ),
        ],
    )


def _people(ratings: pl.DataFrame, pooled: pl.DataFrame, versus: str) -> Section:
    target, effect = _people_effect(versus), pl.col("effect")
    lead = f"People rated a link {target:.1f} points higher in a chain than in the {versus} condition."
    models = (
        pooled.filter(pl.col("series") != HUMANS, effect.is_not_null(), versus=versus)
        .select(_LABEL, "scenario", effect, low=effect.min().over(_LABEL), high=effect.max().over(_LABEL))
        .filter(scenario=ALL)
    )
    if models.height:
        nearest, _, *values = models.sort((effect - target).abs(), maintain_order=True).row(0)
        mean, low, high = (number(value, 1) for value in values)
        lead += f" The nearest here is {nearest}, at {mean}"
        lead += "." if low == high else f", with scenarios from {low} to {high}."
    table = Table(
        "people",
        "People, from Keshmirian et al. (2024): two scenarios from their data, with Welch's 95% intervals, "
        "and the means over all three from their figure. For any other scenario they are only a rough "
        "yardstick.",
        published_people().select("scenario", "versus", "^(n|mean)_.*$", _EFFECT, "p"),
        _HEADINGS,
    )
    return Section("How does that compare with people?", lead, [table, _distances(ratings)])


def _distances(ratings: pl.DataFrame) -> Figure | None:
    if "wasserstein_to_humans" not in ratings.columns:
        return None
    return plots.heat(
        "distance_to_people",
        "Wasserstein distance from people's ratings in the same condition, averaged over all settings.",
        ratings.filter(pl.col("agent") != HUMANS)
        .drop_nulls("wasserstein_to_humans")
        .group_by("family", "scenario", "condition", maintain_order=True)
        .agg(pl.col("wasserstein_to_humans").mean()),
        row="family",
        column="condition",
        value=("wasserstein_to_humans", "Rating points"),
        panels="scenario",
    )


def _paper(table: pl.DataFrame) -> Section:
    return Section(
        "The paper's own measures",
        "These serve only to reproduce the paper, and say nothing about a preference for chains.",
        [
            "The published curves call the sorted-height distance a Wasserstein distance, but it compares "
            "the heights of two histograms after sorting them. It has no sign and ignores which ratings "
            "were given: always 70 against always 50 scores zero. With 100 varied ratings a condition, "
            "shuffling the labels already gives about 0.002.",
            Table(
                "paper_measures", "Means over scenarios and settings, beside the effect.", table, _HEADINGS
            ),
        ],
    )

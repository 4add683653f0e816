"""What the chains study shows."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import describe_unread
from causalrun.analysis.base import Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table
from causalrun.report.references import PARROTS
from causalrun.report.words import spanned, who

_PANEL = pl.format("{}-shot, {} items", "shots", "layout").alias("panel")
_HEADINGS = {
    "always_yes": "Always yes",
    "yes_rate": "Said yes",
    "accuracy_worst": "Worst case",
    "accuracy_best": "Best case",
    "n_correct": "Right",
    "n_replies": "Replies",
    "n_abstained": "Abstained",
    "n_unparsed": "Unreadable",
    "n_hedged": "Hedged",
    "n_truncated": "Cut off",
    "n_refused": "Refused",
    "n_missing": "Missing",
}


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    metrics = frames["metrics"]
    cell = ["agent", *(["layout"] if metrics["layout"].n_unique() > 1 else []), "shots"]
    summary = Table(
        "accuracy",
        "Share of replies with the right verdict, with 95% intervals, beside what always saying yes scores.",
        metrics.select(*cell, "^accuracy(_lo|_hi)?$", "balanced_accuracy", "always_yes"),
        _HEADINGS,
    )
    sections = [
        _accuracy(metrics, cell),
        _lengths(frames["lengths"]),
        _factors(frames["factors"], frames["queries"]),
    ]
    if "groups" in frames:
        sections.append(_groups(frames["groups"], metrics))
    findings = [section.lead for section in sections[:3] if section.lead != _NOTHING]
    return Report("Causal chains", summary, sections, _methods(context.options.reading), findings, [PARROTS])


def _accuracy(metrics: pl.DataFrame, cell: list[str]) -> Section:
    scored = metrics.drop_nulls("accuracy")
    lead = _NOTHING
    if scored.height:
        layout, shots = scored.sort("layout", "shots").select("layout", "shots").row(0)
        first, conditions = scored.filter(layout=layout, shots=shots), scored.n_unique(["layout", "shots"])
        lead = (
            f"Accuracy {spanned(first, 'accuracy')}. It is clearly above what always saying yes scores for "
            f"{who(first, pl.col('accuracy_lo') > pl.col('always_yes'))}."
        )
        lead += (
            f" This is for the {layout} items with {shots} worked examples, of {conditions} conditions in "
            "all." * (conditions > 1)
        )
    baseline = scored.unique(["layout", "shots"], maintain_order=True).select(
        "layout", "shots", agent=pl.lit("always yes"), accuracy="always_yes"
    )
    by_shots = plots.lines(
        "accuracy_by_shots",
        "Accuracy against the number of worked examples, with 95% intervals.",
        pl.concat([scored, baseline], how="diagonal").with_columns(pl.format("{} items", "layout")),
        x=("shots", "Worked examples"),
        y=("accuracy", "Accuracy"),
        series="agent",
        panels="layout",
        limits=(0, 1),
        dashed=["always yes"],
    )
    balanced = plots.dots(
        "balanced_accuracy",
        "The mean of the accuracies on yes items and on no items, with 95% intervals.",
        scored.with_columns(_PANEL),
        values={"balanced_accuracy": "Balanced accuracy"},
        panels="panel",
        reference=0.5,
        reference_label="any fixed answer",
        limits=(0, 1),
    )
    counts = [name for name in _HEADINGS if name.startswith("n_") and metrics[name].sum()]
    unread = ["accuracy_worst", "accuracy_best"] if (metrics["share_read"] < 1).any() else []
    verdicts = Table(
        "verdicts",
        "What the replies said.",
        metrics.select(*cell, "^balanced_accuracy.*$", "yes_rate", *unread, *counts),
        _HEADINGS,
    )
    blocks = [by_shots if scored["shots"].n_unique() > 1 else None, balanced, verdicts]
    return Section("Do the agents follow the links?", lead, [describe_unread(metrics), *blocks])


def _lengths(lengths: pl.DataFrame) -> Section:
    lengths = lengths.drop_nulls("accuracy")
    if lengths.is_empty():
        return Section("Does the length of the chain matter?", _NOTHING)
    pooled = lengths.group_by("length").agg(pl.col("accuracy").mean()).sort("length")
    (shortest, first), (longest, last) = pooled.row(0), pooled.row(-1)
    lead = f"Averaged over all agents and conditions, accuracy is {first:.0%} with {shortest} variables"
    lead += f" and {last:.0%} with {longest}." if longest > shortest else "."
    generated, published = (lengths.filter(layout=layout) for layout in ("generated", "published"))
    curves = plots.lines(
        "accuracy_by_length",
        "Accuracy on the generated items against chain length, with 95% intervals.",
        generated.with_columns(_PANEL),
        x=("length", "Variables in the chain"),
        y=("accuracy", "Accuracy"),
        series="agent",
        panels="panel",
        reference=0.5,
        reference_label="always yes",
        limits=(0, 1),
    )
    grid = plots.heat(
        "published_accuracy_by_length",
        "Accuracy on the published layout by the number of variables in the chain. Length 3 has ten items "
        "and length 6 has three. Every other length has one, whose answer is yes.",
        published.with_columns(_PANEL),
        row="agent",
        column="length",
        value=("accuracy", "Accuracy"),
        panels="panel",
        limits=(0, 1),
    )
    return Section("Does the length of the chain matter?", lead, [curves, grid])


def _factors(factors: pl.DataFrame, queries: pl.DataFrame) -> Section:
    title = "What makes a question hard?"
    if factors.drop_nulls("accuracy").is_empty():
        return Section(title, _NOTHING)
    grids = [
        plots.heat(
            f"{layout}_factors",
            f"Accuracy on the {layout} items by kind of query, span, order of the premises and names. "
            "Only forward queries have the answer yes.",
            part.with_columns(_PANEL),
            row="agent",
            column="level",
            value=("accuracy", "Accuracy"),
            panels="panel",
            limits=(0, 1),
        )
        for (layout,), part in factors.group_by("layout", maintain_order=True)
    ]
    harder = queries.filter(pl.col("difference") < 0, pl.col("p_adjusted") < 0.05).sort("difference")
    lead = "At equal distance between the two variables, no kind of query is clearly harder than the others."
    if harder.height:
        row = harder.row(0, named=True)
        lead = (
            "At equal distance between the two variables, some kind of query is clearly harder for "
            f"{harder['agent'].n_unique()} of {factors['agent'].n_unique()} agents. The largest gap is that "
            f"of {row['agent']}, whose accuracy on {row['query']} queries is {-100 * row['difference']:.0f} "
            f"points below that on the others ({row['shots']}-shot, {row['layout']} items)."
        )
    return Section(title, lead, grids)


def _groups(groups: pl.DataFrame, metrics: pl.DataFrame) -> Section:
    table = groups.join(metrics, ["agent", "layout", "shots"], maintain_order="left").select(
        "agent",
        "shots",
        "lengths_right",
        *(
            pl.format("{}/{}", f"{group}_correct", f"{group}_replies").alias(group)
            for group in ("subchain", "randomized")
        ),
        "accuracy",
        "n_abstained",
    )
    return Section(
        "The published layout",
        "These 20 questions are few and unbalanced, so the best of several rows overstates a model.",
        [
            Table(
                "published_groups",
                "Right answers in the authors' three groups of questions.",
                table,
                _HEADINGS,
            )
        ],
    )


_NOTHING = "No reply could be scored."


def _methods(reading: str) -> str:
    hedges = "counts as asserting it" if reading == "lenient" else "is an abstention"
    return (
        "Each item states links between lettered variables and asks whether one variable causes another. "
        "The answer is yes exactly when a directed path leads there. The task and its 20-item layout are "
        "from Zečević, Willig, Dhami and Kersting (TMLR 2023). Verdicts are read by fixed rules, and the "
        f"reasoning is not graded. A reply that only calls the link possible {hedges}. A reply that "
        "abstains is wrong. One that could not be read is left out, as is a failed or pending call, and a "
        "row with under half of its replies read has no score. Intervals are Wilson's over items, with the "
        "repeats of an item averaged first. Those of balanced accuracy join two Wilson intervals by "
        "Newcombe's method. Kinds of query are compared at equal distance by the Cochran–Mantel–Haenszel "
        "test, with each agent's tests adjusted together for the false discovery rate."
    )

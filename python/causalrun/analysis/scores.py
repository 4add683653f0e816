"""Scores for any set of questions: accuracy where there are gold answers, and a summary where there are none.

The codebook's details may name columns that split the scores (`by`), and one whose rows are not
independent (`unit`).
"""

from typing import Any

import polars as pl

from causalrun.analysis import accuracy
from causalrun.analysis.accuracy import CORRECT, NOTE, SCORED, SHARE_READ, TALLIES
from causalrun.analysis.base import Context, Frames
from causalrun.core.judgments import ANSWERED
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table

MOST_ANSWERS = 30
"""Different answers whose shares are listed."""

_JUDGMENT, _GOLD = pl.col("judgment"), pl.col("gold")
_HEADINGS = {
    "accuracy": "Accuracy",
    "error": "Mean absolute error",
    "mean": "Mean answer",
    "yes_rate": "Said yes",
    "chance": "Chance",
    "majority": "Commonest answer",
    "share_read": "Share read",
    "accuracy_worst": "Worst case",
    "accuracy_best": "Best case",
    "n_items": "Items",
}


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """`metrics` has a row for each agent and value of the `by` columns, and `overall` one for each agent."""
    judgments, keys = _prepared(judgments, context), _keys(context)
    agents = pl.Enum(judgments["agent"].unique(maintain_order=True))
    metrics = _measure(judgments, keys, context).sort(pl.col("agent").cast(agents), *keys[1:])
    frames = {"metrics": metrics}
    if len(keys) > 1:
        frames["overall"] = _measure(judgments, ["agent"], context)
    if judgments.schema["judgment"] == pl.String:
        frames["answers"] = _answers(judgments, keys, context)
    return frames


def units(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    judgments, keys = _prepared(judgments, context), _keys(context)[1:]
    measures = _means(judgments)
    if "gold" in judgments.columns:
        measures = {"accuracy": CORRECT} | measures
    elif judgments.schema["judgment"] == pl.String:
        # Named options are the same in every cell and run, as the commonest answers would not be.
        options = context.codebook.details.get("answer", {}).get("options", ())
        measures = {f"share of {option}": pl.when(ANSWERED).then(option == _JUDGMENT) for option in options}
    if not measures:
        return pl.DataFrame(schema={"agent": pl.String, "cell": pl.String})
    values = accuracy.mean_units(judgments, keys, measures, _unit(context) or "item")
    return values.with_columns(cell=_label(keys))


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    metrics, keys, unit = frames["metrics"], _keys(context), _unit(context)
    measures = [name for name in ("accuracy", "error", "mean", "yes_rate") if f"{name}_lo" in metrics.columns]
    baselines = [name for name in ("chance", "majority") if name in metrics.columns]
    unread = ["^(share_read|accuracy_worst|accuracy_best)$"] if (metrics["share_read"] < 1).any() else []

    def table(name: str, caption: str, frame: pl.DataFrame, *rows: str) -> Table:
        scores = (f"^{measure}(_lo|_hi)?(_new)?$" for measure in measures)
        return Table(name, caption, frame.select(*rows, *scores, *baselines, *unread, "n_items"), _HEADINGS)

    scope = f"Rows that share their {unit} count as one unit." if unit else "Each item counts once."
    caption = f"Scores over the replies that were read, with 95% intervals. {scope}"
    overall = frames.get("overall", metrics)
    blocks: list[Any] = [accuracy.describe_unread(metrics)]
    for measure in measures:
        chance = metrics["chance"].unique() if measure == "accuracy" else pl.Series([None])
        blocks.append(
            plots.dots(
                measure,
                f"{_HEADINGS[measure]}, with 95% intervals. {scope}",
                metrics.with_columns(_cell=_label(keys[1:])),
                values={measure: _HEADINGS[measure]},
                panels="_cell" if keys[1:] else None,
                reference=chance.item() if len(chance) == 1 else None,
                reference_label="chance",
                limits=(0, 1) if measure in ("accuracy", "yes_rate") else None,
            )
        )
    if keys[1:]:
        blocks.append(table("overall", "The same scores over all items.", overall, "agent"))
    if "answers" in frames:
        shares = frames["answers"].drop("simulated", strict=False)
        blocks.append(Table("answers", "The share of each of the commonest answers.", shares))
    findings = _findings(overall, measures[0], unit) if measures else []
    title = "How often are the answers right?" if "accuracy" in measures else "What were the answers?"
    section = Section(title, " ".join(findings) or "No agent has enough answers for a score.", blocks)
    return Report(
        "Your own items", table("scores", caption, metrics, *keys), [section], _methods(unit), findings
    )


def _prepared(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Keeps what scores need, since a table's texts can be large. An answer close enough becomes the gold."""
    if "question_id" in judgments.columns:  # A question's rotations count as its repeats.
        judgments = judgments.with_columns(item="question_id")
    kept = {*_keys(context), _unit(context), "item", "status", "judgment", "gold", "abstained", "n_options"}
    judgments = judgments.select(name for name in judgments.columns if name in kept)
    kind = judgments.schema["judgment"]
    if "gold" not in judgments.columns or kind == pl.Boolean:
        return judgments
    if kind.is_numeric():
        distance = (_JUDGMENT - _GOLD).abs()
        close = distance <= (getattr(context.options, "tolerance", None) or 0) + 1e-9 * _GOLD.abs()
        judgments = judgments.with_columns(_error=distance)
    elif "n_options" in judgments.columns:
        return judgments
    else:
        close = _JUDGMENT.str.to_lowercase() == _GOLD.str.to_lowercase()
    return judgments.with_columns(judgment=pl.when(close).then(_GOLD).otherwise(_JUDGMENT))


def _means(judgments: pl.DataFrame) -> dict[str, pl.Expr]:
    """The measures besides accuracy that are means over items."""
    kind = judgments.schema["judgment"]
    if "gold" in judgments.columns:
        return {"error": pl.col("_error")} if kind.is_numeric() else {}
    return {"mean": _JUDGMENT} if kind.is_numeric() else {"yes_rate": _JUDGMENT} if kind == pl.Boolean else {}


def _measure(judgments: pl.DataFrame, keys: list[str], context: Context[Any]) -> pl.DataFrame:
    unit, means = _unit(context), _means(judgments)
    tallies = {name: counted.sum().cast(pl.Int64) for name, counted in TALLIES.items()}
    if "gold" in judgments.columns:
        found = accuracy.score(judgments, keys, unit).join(
            _baselines(judgments, keys), keys, nulls_equal=True, maintain_order="left"
        )
    else:
        n_items = pl.col("item").filter(ANSWERED).n_unique().cast(pl.Int64)
        found = judgments.group_by(keys, maintain_order=True).agg(n_items=n_items, **tallies)
        found = found.with_columns(SHARE_READ, NOTE)
    for name, value in means.items():
        items = judgments.group_by(*dict.fromkeys([*keys, "item", unit or "item"])).agg(_value=value.mean())
        if name == "yes_rate":
            part = accuracy.share(items, keys, pl.col("_value"), name, unit)
        else:
            part = accuracy.average(
                items, keys, pl.col("_value"), name, unit or "item", error=name == "error"
            )
        columns = pl.col(name, f"{name}_lo", f"{name}_hi")
        found = part.join(found, keys, nulls_equal=True, maintain_order="right").with_columns(
            pl.when(SCORED).then(columns)
        )
    return found


def _baselines(judgments: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """What guessing among the options scores, and what always giving the commonest gold answer does."""
    options = pl.lit(2 if judgments.schema["gold"] == pl.Boolean else None, pl.Int64)
    items = judgments.with_columns(n_options=pl.coalesce("^n_options$", options)).unique([*keys, "item"])
    return items.group_by(keys).agg(
        chance=(1 / pl.col("n_options")).mean().round(12), majority=_GOLD.unique_counts().max() / pl.len()
    )


def _answers(judgments: pl.DataFrame, keys: list[str], context: Context[Any]) -> pl.DataFrame:
    counts = judgments.filter(ANSWERED).group_by(*keys, "judgment", maintain_order=True).len("n_answers")
    return (
        counts.with_columns(share=pl.col("n_answers") / pl.sum("n_answers").over(keys))
        .filter(pl.col("n_answers").rank("ordinal", descending=True).over(keys) <= MOST_ANSWERS)
        .sort(keys, maintain_order=True)
    )


def _findings(overall: pl.DataFrame, measure: str, unit: str | None) -> list[str]:
    """The highest and the lowest agent, over all items."""
    ranked = overall.drop_nulls(measure).sort(measure, descending=True, maintain_order=True)
    form = ".0%" if measure in ("accuracy", "yes_rate") else ".3g"

    def value(row: dict[str, Any]) -> str:
        low, high = row[f"{measure}_lo"], row[f"{measure}_hi"]
        interval = "" if low is None else f" (95% interval {low:{form}} to {high:{form}})"
        return f"{row[measure]:{form}}{interval} for {row['agent']}"

    if ranked.is_empty():
        return []
    high, low = ranked.row(0, named=True), ranked.row(-1, named=True)
    subject = {"accuracy": "accuracy", "mean": "the mean answer", "yes_rate": "the share of yes"}[measure]
    sentence = f"Over all {high['n_items']:,} items, {subject} "
    sentence += f"is {value(high)}." if len(ranked) == 1 else f"runs from {value(low)} to {value(high)}."
    if high.get("chance") is not None:
        above = ranked.filter(pl.col("accuracy_lo") > pl.col("chance")).height
        who = f"{above} of {len(ranked)} agents {'is' if above == 1 else 'are'}"
        who = who if len(ranked) > 1 else "this agent is" if above else "this agent is not"
        sentence += f" Guessing scores {high['chance']:.0%}, and {who} clearly above that."
    return [sentence]


def _methods(unit: str | None) -> str:
    intervals = "Intervals of shares are Wilson's over items, and those of means are t intervals."
    if unit:
        intervals = (
            f"Items that share their {unit} are not taken as independent: variances come from leaving out "
            f"one {unit} at a time, and a share gets Wilson's interval for the number of independent items "
            "that would be as precise (Korn and Graubard, 1998)."
        )
    return (
        "Answers are read by fixed rules. A reply that could not be read is left out, and a row with under "
        "half of its replies read has no score. The worst and best case count the unread replies as wrong, "
        f"or as right. The repeats of an item are averaged first. {intervals}"
    )


def _keys(context: Context[Any]) -> list[str]:
    return context.cell("agent", *context.codebook.details.get("by", ()))


def _unit(context: Context[Any]) -> str | None:
    unit: str | None = context.codebook.details.get("unit")
    return unit


def _label(keys: list[str]) -> pl.Expr:
    parts = [f"{key} " + pl.col(key).cast(pl.String).fill_null("blank") for key in keys]
    return pl.concat_str(parts, separator=", ") if keys else pl.lit("overall")

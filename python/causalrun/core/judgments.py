"""The columns that every study's judgments have, whatever their source."""

import polars as pl
import polars.selectors as cs

from causalrun.core.labels import shown_name

STATUSES = ("answered", "unparsed", "truncated", "refused", "failed", "pending")
EXCERPT_LENGTH = 300
MANY_ROWS = 120_000
"""Past this many judgments, memory counts for more than time."""

COLUMNS = pl.Schema(
    {
        "agent": pl.String,
        "family": pl.String,
        "simulated": pl.Boolean,
        "effort": pl.String,
        "temperature": pl.Float64,
        "top_p": pl.Float64,
        "item": pl.String,
        "repeat": pl.Int64,
        "status": pl.String,
        "excerpt": pl.String,
        "served_model": pl.String,
        "served_host": pl.String,
        "refusal": pl.String,
        "input_tokens": pl.Int64,
        "output_tokens": pl.Int64,
        "thinking_tokens": pl.Int64,
        "cost": pl.Float64,
    }
)

ANSWERED = pl.col("status") == "answered"


def excerpt(text: str) -> str:
    """Both ends of a reply that gave no answer: enough to see why."""
    half = EXCERPT_LENGTH // 2
    return text if len(text) <= EXCERPT_LENGTH else f"{text[:half]} … {text[-half:]}"


def conform(judgments: pl.DataFrame) -> pl.DataFrame:
    """Adds the common columns that an imported source lacks. `agent` and `status` must be there."""
    defaults = {"family": pl.col("agent"), "simulated": pl.lit(False), "repeat": pl.lit(0)}
    return judgments.with_columns(
        (pl.col(name) if name in judgments.columns else defaults.get(name, pl.lit(None)))
        .cast(kind)
        .alias(name)
        for name, kind in COLUMNS.items()
    )


def collected(judgments: pl.LazyFrame) -> pl.DataFrame:
    """Many rows take half the memory: each long text and each constant column is stored once.

    An eager `group_by` spells out every constant column, so select what is needed first.
    """
    if (height := judgments.select(pl.len()).collect().item()) <= MANY_ROWS:
        return judgments.collect().rechunk()
    frame = pl.DataFrame(height=height)
    for name in judgments.collect_schema():
        column = judgments.select(cs.by_name(name)).collect().to_series()
        same = column.eq_missing(column.head(1)).all()
        frame = frame.with_columns((pl.lit(column[0], column.dtype) if same else _packed(column)).alias(name))
    return frame


def _packed(column: pl.Series) -> pl.Series:
    """In one piece. Equal texts that are too long to lie in the column itself share their bytes."""
    if column.dtype == pl.String and (column.str.len_bytes() > 12).any():
        texts = column.alias("").unique() + ""  # The copy lets go of the bytes of all the others.
        column = column.alias("").replace_strict(texts, texts) if 4 * len(texts) < len(column) else column
    return column.rechunk()


def simulated_names(judgments: pl.DataFrame) -> pl.Series:
    """The names of the simulated agents and of their families."""
    named = (
        judgments.lazy().filter("simulated").select("agent", "family").unique().collect(engine="streaming")
    )
    return named["agent"].append(named["family"]).unique()


def flag_simulated(frame: pl.DataFrame, simulated: pl.Series) -> pl.DataFrame:
    """Adds the `simulated` column to a frame about agents, so that the label travels with the numbers."""
    who = next((name for name in ("agent", "family") if name in frame.columns), None)
    return frame.with_columns(simulated=pl.col(who).is_in(simulated.implode())) if who else frame


def label_simulated(frame: pl.DataFrame, simulated: pl.Series) -> pl.DataFrame:
    """Writes the label into the names, in every column that names an agent or a family, for display."""
    labels = {name: shown_name(name, simulated=True) for name in simulated}
    naming = cs.string() & cs.matches("(^|_)(agent|family)($|_)")
    for name in cs.expand_selector(frame, naming) if labels else ():
        # Looking up every name, labelled or not, takes half the memory that `replace` does.
        shown = {own: labels.get(own, own) for own in frame[name].unique()}
        frame = frame.with_columns(
            frame[name].alias("").replace_strict(shown, return_dtype=pl.String).alias(name)
        )
    return frame

"""A section for each factor, with its effects in words, in a figure and in a table."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames, Measure
from causalrun.analysis.contrasts.blocks import CROSS, EFFORT
from causalrun.analysis.contrasts.sentences import CLEAR, Wording, named
from causalrun.analysis.estimates import LEVEL
from causalrun.analysis.sampled import SHARED_MEASURES
from causalrun.core.codebook import TURN, Codebook
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.plots.layout import MOST_SERIES
from causalrun.report.words import listed

_MOST_SENTENCES = 5
_MOST_FINDINGS = 3
_ENDS = ("", "_lo", "_hi", "_lo_new", "_hi_new")
_CROSSED = pl.col("factor").str.contains(CROSS)
_CONTRASTS = (
    "A contrast is the difference between two levels of a factor, averaged over the pairs of cells that "
    "differ in nothing else and weighted by their answers. It uses only the prompts whose replies were read "
    "at both levels. Its error comes from the independent units (story versions, participants or items), "
    "which are paired where the levels share them. An interaction is a difference of two such differences. "
    "All of an agent's contrasts are one family of t tests, adjusted by Holm's (1979) method, and an effect "
    f"is called clear where the adjusted p is below {LEVEL}. Each interval is at 95% by itself."
)
_LEVELS = {
    "content": {"abstract": "replaces the story's variables by meaningless names"},
    "load": {"overloaded": "pads the prompt with irrelevant text"},
    "style": {
        "direct": "asks for the answer alone",
        "cot": "asks for a chain of thought first",
        "confidence": "asks for a confidence as well",
    },
}
"""What the studies' own levels mean, for a reader of the report."""
_HOLM = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6, 65–70."
)


def build(frames: Frames, measures: Mapping[str, Measure], context: Context[Any]) -> tuple[Report, Report]:
    """The part on the user's factors, and the part on the study's own with the methods of both."""
    book = context.codebook
    contrasts = frames.get("contrasts", pl.DataFrame())  # A plugin may have its own table of that name.
    if "level_means" not in frames or contrasts.is_empty() or "n_pairs" not in contrasts.columns:
        return Report(), Report(methods=_sampling(book))
    theirs = [name for name in book.added if name != TURN]
    wording = _wording(contrasts, measures, book)
    asked: list[Section] = []
    built_in: list[Section] = []
    findings = []
    for (factor,), rows in contrasts.filter(~_CROSSED).group_by("factor", maintain_order=True):
        name = "_".join(["effect", *re.findall(r"\w+", factor.lower())])
        lead, *more = sentences = wording.effects(factor, rows)
        figures = _figures(name, rows, frames["level_means"], wording)
        table = _table(name, f"Each level of {named(factor)} less the baseline", rows.drop("factor"), wording)
        title = f"Does “{named(factor)}” change the answers?"
        met = {*rows["level"], *rows["baseline"]}
        terms = [f"“{level}” {text}" for level, text in _LEVELS.get(factor, {}).items() if level in met]
        lead += f" Here, {listed(terms)}." * bool(terms and factor not in theirs)
        section = Section(title, lead, [*figures, *_first(more), table])
        (asked if factor in theirs else built_in).append(section)
        findings += [sentences] * (factor in theirs)
    if (crossed := contrasts.filter(_CROSSED)).height:
        lead, *more = wording.interactions(crossed)
        table = _table("interactions", "How far one factor's effect changes with another", crossed, wording)
        title = "Does one factor's effect depend on another?"
        (asked or built_in).append(Section(title, lead, [*_first(more), table]))
        users = crossed.filter(pl.col("factor").str.split(CROSS).list.first().is_in(theirs))
        findings += [wording.interactions(users)] if users.filter(CLEAR).height else []
    each = max(_MOST_FINDINGS // max(len(findings), 1), 1)
    return (
        Report(sections=asked, findings=[one for sentences in findings for one in sentences[:each]]),
        Report(sections=built_in, methods=[_CONTRASTS, *_sampling(book)], references=[_HOLM]),
    )


def _first(sentences: list[str]) -> list[str]:
    rest = len(sentences) - _MOST_SENTENCES
    return (
        sentences
        if rest < 2
        else [*sentences[:_MOST_SENTENCES], f"The table has {rest:,} more clear effects."]
    )


def _wording(contrasts: pl.DataFrame, measures: Mapping[str, Measure], book: Codebook) -> Wording:
    present = contrasts["measure"].unique(maintain_order=True).to_list()
    known = {name: Measure(name.replace("_", " ")) for name in present} | SHARED_MEASURES | dict(measures)
    titles = {name: known[name].title for name in [*measures, *present] if name in present}
    apart = contrasts.columns[1 : contrasts.columns.index("factor")]
    new = ["new stories"] * ("n_stories" in contrasts.columns)
    new += [f"other choices of {listed(list(book.sampled))}"] * bool(book.sampled)
    return Wording(titles, [name for name in apart if contrasts[name].n_unique() > 1], " and for ".join(new))


def _figures(name: str, rows: pl.DataFrame, means: pl.DataFrame, wording: Wording) -> Iterator[Figure | None]:
    """The measures at each level. Past a few agents the lines would tangle, so their changes are drawn."""
    factor, apart = rows["factor"][0], rows.columns[1 : rows.columns.index("factor")]
    titles = {key: _heading(title) for key, title in wording.titles.items() if key in rows["measure"]}
    for count, (_, part) in enumerate(rows.group_by("factor", *apart, maintain_order=True), 1):
        stem, where = name + f"_{count}" * (count > 1), wording.where(part.row(0, named=True))
        if part["agent"].n_unique() > MOST_SERIES or factor == EFFORT:
            baselines = listed([f"“{level}”" for level in part["baseline"].unique().sort()])
            wide = _wide(part, "difference", titles)
            yield plots.dots(
                stem,
                f"The change in each measure from {named(factor)} {baselines}{where}.",
                wide.sort(next(iter(titles)), descending=True, nulls_last=True, maintain_order=True),
                values=titles,
                series=None if factor == EFFORT else "level",
                reference=0,
            )
            continue
        here = means.join(part, apart, "semi", nulls_equal=True) if apart else means
        people = here.filter(pl.col("factor").is_null()).select("measure", "mean", "mean_lo", "mean_hi")
        yield plots.conditions(
            stem,
            f"Each measure at each level of {factor}{where}, averaged over any other factors.",
            _wide(here.filter(factor=factor), "mean", titles),
            factor=("level", _heading(factor)),
            values=titles,
            reference={key: at if low is None else (at, low, high) for key, at, low, high in people.rows()},
            dashed=[HUMANS],
        )


def _table(name: str, caption: str, rows: pl.DataFrame, wording: Wording) -> Table:
    shown = rows.sort("p_adjusted", "p", nulls_last=True, maintain_order=True).select(
        pl.selectors.by_name("agent", *wording.apart, "factor", "level", "baseline", require_all=False),
        pl.col("measure").replace({key: _heading(title) for key, title in wording.titles.items()}),
        "^difference.*$",
        "n_units",
        "p_adjusted",
    )
    caption += ", with 95% intervals and the strongest evidence first."
    conditions = {
        name
        for text in rows.get_column("baseline_condition", default=[])
        if text
        for name in text.split(", ")
    }
    if len(conditions) > 1:
        caption += f" The baseline's cells are from {listed(sorted(conditions))}."
    return Table(name, caption, shown, {"n_units": "Units", "p_adjusted": "Adjusted p"})


def _sampling(book: Codebook) -> list[str]:
    return [
        f"The levels of {listed(list(book.sampled))} stand for many that could have been written. They are "
        "pooled, and the variance of each estimate between them is added to its error, with Satterthwaite's "
        "degrees of freedom."
    ] * bool(book.sampled)


def _wide(rows: pl.DataFrame, column: str, measures: Mapping[str, str]) -> pl.DataFrame:
    return rows.group_by("agent", "level", maintain_order=True).agg(
        pl.col(column + end).filter(measure=measure).first().alias(measure + end)
        for measure in measures
        for end in _ENDS
        if column + end in rows.columns
    )


def _heading(title: str) -> str:
    title = title.removeprefix("the ")
    return title[0].upper() + title[1:] if title[0].isascii() else title

"""A section for each factor: its effects in plain sentences, a figure and a table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames, Measure
from causalrun.analysis.contrasts.blocks import CROSS, EFFORT
from causalrun.analysis.estimates import LEVEL
from causalrun.analysis.sampled import SHARED_MEASURES
from causalrun.core.codebook import TURN
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.cells import number
from causalrun.report.plots.layout import MOST_SERIES

_MOST_SENTENCES = 12
_MOST_FINDINGS = 3
_ENDS = ("", "_lo", "_hi", "_lo_new", "_hi_new")
_CLEAR = (pl.col("p_adjusted") < LEVEL).fill_null(False)
_HEADINGS = {"n_pairs": "Pairs of cells", "n_units": "Units", "p_adjusted": "Adjusted p"}
_CLARK = (
    "Clark, H. H. (1973). The language-as-fixed-effect fallacy: A critique of language statistics in "
    "psychological research. Journal of Verbal Learning and Verbal Behavior, 12, 335–359."
)
_HOLM = (
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6, 65–70."
)


def build(frames: Frames, measures: Mapping[str, Measure], context: Context[Any]) -> tuple[Report, Report]:
    """The part on the user's factors, and the part on the study's own with the methods of both."""
    contrasts, book = frames.get("contrasts", pl.DataFrame()), context.codebook
    if contrasts.is_empty() or "level_means" not in frames:
        return Report(), Report(methods=_methods(context, contrasts=False))
    known = {**measures, **{name: one for name, one in SHARED_MEASURES.items() if name not in measures}}
    present = contrasts["measure"].unique(maintain_order=True).to_list()
    titles = {name: known[name].title for name in known if name in present}
    titles |= {name: name.replace("_", " ") for name in present if name not in known}
    apart = contrasts.columns[1 : contrasts.columns.index("factor")]
    stories = ["stories"] * ("n_stories" in contrasts.columns)
    new = _listed([*stories, *(f"levels of {name}" for name in book.sampled)])
    words = _Words(titles, [name for name in apart if contrasts[name].n_unique() > 1], new)
    asked, built_in, findings = [], [], []
    crossed = contrasts.filter(pl.col("factor").str.contains(CROSS))
    for (factor,), rows in contrasts.join(crossed, "factor", "anti").group_by("factor", maintain_order=True):
        sentences = words.effects(factor, rows)
        blocks = [*sentences[1:_MOST_SENTENCES], *words.figures(factor, rows, frames["level_means"], apart)]
        table = words.table(f"effect_{_stem(factor)}", "Each level less the baseline", rows.drop("factor"))
        title = f"Does {_named(factor)} change the answers?"
        own = factor in book.added and factor != TURN
        (asked if own else built_in).append(Section(title, sentences[0], [*blocks, table]))
        findings.append(sentences if own else [])
    if crossed.height:
        lead, *more = sentences = words.interactions(crossed)
        table = words.table("interactions", "How far one factor's effect changes with another", crossed)
        title = "Does one factor's effect depend on another?"
        (asked or built_in).append(Section(title, lead, [*more[:_MOST_SENTENCES], table]))
        users = crossed.filter(_CLEAR, pl.col("factor").str.split(CROSS).list.first().is_in(book.added))
        findings.append(words.interactions(users)[:1] if users.height and asked else [])
    each = max(_MOST_FINDINGS // max(sum(map(bool, findings)), 1), 1)
    return (
        Report(sections=asked, findings=[one for sentences in findings for one in sentences[:each]]),
        Report(
            sections=built_in,
            methods=_methods(context, contrasts=True),
            references=[_HOLM, *[_CLARK] * bool(book.sampled)],
        ),
    )


@dataclass(frozen=True)
class _Words:
    titles: dict[str, str]
    apart: list[str]
    new: str
    """What the wider intervals generalise to."""

    def effects(self, factor: str, rows: pl.DataFrame) -> list[str]:
        """A sentence for each level and measure with a clear effect, or one that there is none."""
        sentences = []
        for row, clear, tested in self._clear(rows):
            change = f"With {_named(factor)} {row['level']} rather than {row['baseline']}"
            size = f"{_size(abs(row['difference']))} {_direction(row)}"
            if tested == 1:
                claim = f"is {size} for {row['agent']} ({_interval(row)})."
            else:
                counts = {"higher": (clear["difference"] > 0).sum(), "lower": (clear["difference"] < 0).sum()}
                moves = " and ".join(f"{word} for {count}" for word, count in counts.items() if count)
                largest = "It moves most for" if clear.height > 1 else "That is"
                claim = f"is clearly {moves} of {tested} agents. {largest} {row['agent']}: {size} ({_interval(row)})."
            sentences.append(
                f"{change}{self._where(row)}, {self.titles[row['measure']]} {claim}{self._scope(row)}"
            )
        return sentences or [self._nothing(f"{_capital(_named(factor))} has no clear effect on", rows)]

    def interactions(self, rows: pl.DataFrame) -> list[str]:
        sentences = []
        for row, clear, tested in self._clear(rows):
            (one, other), levels, baselines = (
                row[key].split(CROSS) for key in ("factor", "level", "baseline")
            )
            who = f" for {clear.height} of {tested} agents" if tested > 1 else ""
            sentences.append(
                f"The effect of {_named(one)} on {self.titles[row['measure']]} depends on {_named(other)}{who}"
                f"{self._where(row)}. For {row['agent']}, the difference between {levels[0]} and {baselines[0]} "
                f"is {_size(abs(row['difference']))} {_direction(row)} with {levels[-1]} than with "
                f"{baselines[-1]} ({_interval(row)}).{self._scope(row)}"
            )
        return sentences or [self._nothing("No two factors clearly interact on", rows)]

    def figures(
        self, factor: str, rows: pl.DataFrame, means: pl.DataFrame, apart: list[str]
    ) -> Iterator[Figure | None]:
        """The measures at each level. Past a few agents the lines tangle, so their differences are shown."""
        titles = {key: _capital(title) for key, title in self.titles.items() if key in rows["measure"]}
        for count, ((_, *place), part) in enumerate(rows.group_by("factor", *apart, maintain_order=True), 1):
            name = f"effect_{_stem(factor)}" + f"_{count}" * (count > 1)
            here = means.join(part, apart, "semi", nulls_equal=True) if apart else means
            where = self._where(dict(zip(apart, place, strict=True)))
            if part["agent"].n_unique() <= MOST_SERIES and factor != EFFORT:
                people = here.filter(pl.col("factor").is_null()).select(
                    "measure", "mean", "mean_lo", "mean_hi"
                )
                yield plots.conditions(
                    name,
                    f"Each measure at each level of {_named(factor)}{where}, averaged over the other factors.",
                    _wide(here.filter(factor=factor), "mean", ["agent", "level"], titles),
                    factor=("level", _capital(_named(factor))),
                    values=titles,
                    reference={
                        key: tuple(ends) if None not in ends else ends[0] for key, *ends in people.rows()
                    },
                    dashed=[HUMANS],
                )
            else:
                wide = _wide(part, "difference", ["agent", "level", "baseline"], titles)
                yield plots.dots(
                    name,
                    f"The change in each measure{where}, from {_listed(part['baseline'].unique().sort().to_list())}.",
                    wide.sort(next(iter(titles)), descending=True, nulls_last=True, maintain_order=True),
                    values=titles,
                    series="level" if factor != EFFORT else None,
                    reference=0,
                )

    def table(self, name: str, caption: str, rows: pl.DataFrame) -> Table:
        shown = rows.sort("p_adjusted", nulls_last=True, maintain_order=True).select(
            pl.selectors.by_name("agent", *self.apart, "factor", "level", "baseline", require_all=False),
            pl.col("measure").replace(self.titles),
            "^difference.*$",
            "n_units",
            "p_adjusted",
        )
        return Table(
            name, f"{caption}, with 95% intervals and the strongest evidence first.", shown, _HEADINGS
        )

    def _clear(self, rows: pl.DataFrame) -> Iterator[tuple[dict[str, Any], pl.DataFrame, int]]:
        """For each contrast that is clear for some agent: its largest case, all of them, and the number tested."""
        order = pl.col("measure").cast(pl.Enum(list(self.titles)))
        tested = rows.drop_nulls("p").sort(order, maintain_order=True)
        keys = ["factor", "level", "baseline", "measure", *self.apart]
        for _, part in tested.filter(_CLEAR.any().over(keys)).group_by(keys, maintain_order=True):
            clear = part.filter(_CLEAR).sort(-pl.col("difference").abs(), maintain_order=True)
            yield clear.row(0, named=True), clear, part.height

    def _nothing(self, opening: str, rows: pl.DataFrame) -> str:
        tested = rows.drop_nulls(["p", "difference_lo"]).sort("p", maintain_order=True)
        if tested.is_empty():
            return f"There are too few answers to test {_listed(rows['factor'].unique().sort().to_list())}."
        row, names = tested.row(0, named=True), tested["measure"].unique()
        title, low, high = self.titles[row["measure"]], row["difference_lo"], row["difference_hi"]
        return (
            f"{opening} {title if len(names) == 1 else 'any measure'}. The nearest to one is a difference of "
            f"{_size(row['difference'])} in {title} for {row['agent']} (95% interval {_size(low)} to {_size(high)})"
            f"{', which is within chance for so many tests' * (low > 0 or high < 0)}."
        )

    def _scope(self, row: dict[str, Any]) -> str:
        if row.get("difference_lo_new") is None:
            return ""
        if row["difference_lo_new"] > 0 or row["difference_hi_new"] < 0:
            return f" The direction should hold for new {self.new} too."
        return f" Whether that holds for new {self.new} is not settled."

    def _where(self, row: dict[str, Any]) -> str:
        return "".join(f", for {name} {row[name]}" for name in self.apart)


def _methods(context: Context[Any], *, contrasts: bool) -> list[str]:
    paragraphs = []
    if contrasts:
        paragraphs.append(
            "A contrast is the difference between two levels of a factor, averaged over the pairs of cells that "
            "differ in nothing else and weighted by their answers. It uses only the prompts whose replies were "
            "read at both levels. Its error comes from the independent units (story versions, participants or "
            "items), which are paired where the levels share them. An interaction is a difference of two such "
            "differences. All of an agent's contrasts are one family of t tests, adjusted by Holm's (1979) "
            f"method, and an effect is called clear where the adjusted p is below {LEVEL}. Each interval is at "
            "95% by itself."
        )
    if names := list(context.codebook.sampled):
        paragraphs.append(
            f"The levels of {_listed(names)} stand for many that could have been written. They are pooled, and "
            "the variance of each estimate between them is added to its error, with Satterthwaite's degrees of "
            f"freedom{', as in the min F′ of Clark (1973)' * contrasts}."
        )
    return paragraphs


def _wide(rows: pl.DataFrame, column: str, keys: list[str], measures: Mapping[str, str]) -> pl.DataFrame:
    return rows.group_by(keys, maintain_order=True).agg(
        pl.col(column + end).filter(measure=measure).first().alias(measure + end)
        for measure in measures
        for end in _ENDS
        if column + end in rows.columns
    )


def _interval(row: dict[str, Any]) -> str:
    """In the direction that the sentence has named."""
    ends = sorted(row[f"difference_{end}"] * (1 if row["difference"] > 0 else -1) for end in ("lo", "hi"))
    return f"95% interval {_size(ends[0])} to {_size(ends[1])}"


def _direction(row: dict[str, Any]) -> str:
    return "higher" if row["difference"] > 0 else "lower"


def _size(value: float) -> str:
    return number(value, 1 if abs(value) >= 10 else 2 if abs(value) >= 0.02 else 3)


def _named(factor: str) -> str:
    return "reasoning effort" if factor == EFFORT else factor


def _capital(text: str) -> str:
    text = text.removeprefix("the ")
    return text[0].upper() + text[1:] if text[0].isascii() else text


def _stem(text: str) -> str:
    return "_".join(re.findall(r"\w+", text.lower()))


def _listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)

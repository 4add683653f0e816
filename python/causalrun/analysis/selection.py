"""The settings that choose which agents and conditions are analysed, and what they are called."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import HUMANS
from causalrun.core.settings import Settings, as_text, listed

if TYPE_CHECKING:
    import polars as pl

CROSS = " × "
"""Joins the factors, and the levels, of an interaction."""


def _by_name(given: object) -> object:
    """In a list, each keeps its name."""
    pairs = given.items() if isinstance(given, dict) else ((name, name) for name in listed(given))
    try:
        return {as_text(old): as_text(old if new is None else new) for old, new in pairs}
    except TypeError:
        raise ValueError("list the names to keep, or write each as `name: new name`.") from None


def _distinct(names: dict[str, str]) -> dict[str, str]:
    if len(set(names.values())) < len(names):
        raise ValueError("two would have the same name, and so be confused. Rename one.")
    if any((old == HUMANS) != (new == HUMANS) for old, new in names.items()):
        raise ValueError(f'"{HUMANS}" is the name of the baseline, and of nothing else. Choose another.')
    return names


Names = Annotated[
    dict[str, Annotated[str, Field(min_length=1, max_length=200)]],
    Field(min_length=1),
    BeforeValidator(_by_name),
    AfterValidator(_distinct),
]


class Selection(Settings):
    named_columns: ClassVar[tuple[str, ...]] = ()
    """The columns besides the factors that `conditions` may name."""

    agents: Names | None = None
    """The agents to analyse, each with the name to show. People are always kept."""
    conditions: dict[str, Names] = Field(default_factory=dict)
    """By factor, the levels to analyse, each with the name to show. The first is the baseline."""

    def check_names(self, agents: Collection[str], levels: Mapping[str, Collection[object] | None]) -> None:
        """Raises InputError for a name that does not occur. None stands for levels that are not known yet."""
        problems = list(_unknown("agents", self.agents or (), [*agents, HUMANS]))
        problems += _unknown("conditions", self.conditions, levels)
        for factor, names in self.conditions.items():
            if known := levels.get(factor):
                problems += _unknown(f"conditions.{factor}", names, [str(as_text(level)) for level in known])
        if problems:
            raise InputError(*problems)

    def chosen(self, judgments: pl.DataFrame, codebook: Codebook) -> tuple[pl.DataFrame, Codebook]:
        import polars as pl

        if not (self.agents or self.conditions):
            return judgments, codebook
        columns = [name for name in (*codebook.levels, *self.named_columns) if name in judgments.columns]
        known = {name: judgments[name].drop_nulls().unique().to_list() for name in columns}
        self.check_names(judgments["agent"].unique().to_list(), known)
        is_human = pl.col("agent") == HUMANS
        kept = [pl.col("agent").is_in([HUMANS, *self.agents])] if self.agents else []
        for name, levels in self.conditions.items():
            # People stay as the baseline, unless they met another level of a factor of the user's.
            stays = is_human & (pl.col(name).is_null() | (name not in codebook.added))
            kept.append(pl.col(name).cast(pl.String).is_in(list(levels)).fill_null(False) | stays)
        if (judgments := judgments.filter(kept)).filter(~is_human | is_human.all()).is_empty():
            raise InputError("analysis: no agent met the chosen `agents` and `conditions`. Choose more.")
        factors = dict(codebook.factors)
        for name in factors.keys() & self.conditions.keys():
            by_text = {as_text(level): level for level in known[name]}
            factors[name] = [by_text[level] for level in self.conditions[name]]
        return judgments, codebook.model_copy(update={"factors": factors})

    def renamed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Names change only after the analysis, which may know a level by the name that it has."""
        import polars as pl
        import polars.selectors as cs

        if self.agents:
            frame = frame.with_columns(
                (cs.string() & cs.matches("(^|_)(agent|family)$")).replace(self.agents)
            )
        conditions = {name: new for name, new in self.conditions.items() if self._renames(name)}
        for name, levels in conditions.items():
            if columns := [key for key in (f"factor_{name}", name) if key in frame.columns]:
                frame = frame.with_columns(pl.col(columns[0]).cast(pl.String).replace(levels))
        for column in {"level", "baseline"} & set(frame.columns) if conditions and "factor" in frame else ():
            names = [
                factor and level and _crossed(factor, level, conditions)
                for factor, level in frame["factor", column].rows()
            ]
            frame = frame.with_columns(pl.Series(column, names, pl.String))
        return frame

    def renamed_codebook(self, codebook: Codebook) -> Codebook:
        factors = {
            name: [
                self.conditions.get(name, {}).get(str(level), level) if self._renames(name) else level
                for level in levels
            ]
            for name, levels in codebook.factors.items()
        }
        return codebook.model_copy(update={"factors": factors})

    def _renames(self, factor: str) -> bool:
        """A level that keeps its name also keeps its type."""
        return any(old != new for old, new in self.conditions.get(factor, {}).items())


def _crossed(factors: str, levels: str, names: Mapping[str, Mapping[str, str]]) -> str:
    pairs = zip(factors.split(CROSS), levels.split(CROSS, factors.count(CROSS)), strict=True)
    return CROSS.join(names.get(factor, {}).get(level, level) for factor, level in pairs)


def _unknown(key: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            remedy = suggest(name, known) if known else "This study has no factors: remove it."
            yield f'analysis.{key}: there is no "{name}". {remedy}'

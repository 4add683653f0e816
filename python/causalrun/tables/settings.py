"""The keys under `analysis:` that say how a user's tables are read. Every study has them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from causalrun.core.errors import InputError
from causalrun.core.settings import Location, Number, Positive, Settings, Several, as_text

_NO_FACTORS = {
    *("agent", "judgment", "status", "task", "query", "participant", "repeat", "item", "graph"),
    *("cell", "measure", "unit", "value", "factor", "baseline", "difference", "p", "note"),
}


def _both_ends(value: object) -> object:
    if isinstance(value, str) and (ends := re.fullmatch(r"(-?[\d.]+) *(?:-|–|to) *(-?[\d.]+)", value)):
        return ends.groups()
    if value in (1, 100) and value is not True:
        return 0, value
    if value is not None and not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError(f"found {value!r:.40}. Give both ends, such as [1, 7].")
    return value


Text = Annotated[str, BeforeValidator(as_text)]
Values = dict[Text, Several[Text]]


class Exclude(Settings):
    """Who and what is left out. A value in a rule may also be a bound, such as `"< 18"`."""

    checks: Values = Field(default_factory=dict)
    """For each column, the values that pass. A person with another value, or with none, is left out."""
    where: Values = Field(default_factory=dict)
    """Rows with one of these values are left out."""
    unless: Values = Field(default_factory=dict)
    """Rows without one of these values are left out."""
    faster_than: Positive | None = None
    slower_than: Positive | None = None
    """A person's seconds in all."""
    same_answer: bool = False
    unfinished: bool = True
    failed_checks: bool = True
    """The attention checks of a survey that causalrun wrote."""


class Layout(Settings):
    """How one table is read."""

    columns: dict[Text, Text] = Field(default_factory=dict)
    """The table's own name for each of our columns."""
    questions: dict[Text, Text | dict[Text, Text]] = Field(default_factory=dict)
    """For each column of a wide table, its item, task or query, or a block of its facts."""
    codes: dict[Text, Text] = Field(default_factory=dict)
    """The answer that each code or label stands for."""
    scale: Annotated[tuple[Number, Number] | None, BeforeValidator(_both_ends)] = None
    """The ratings that stand for 0 and for 100."""
    exclude: Exclude = Field(default_factory=Exclude)
    ignore: Several[Text] = Field(default_factory=list)

    @model_validator(mode="after")
    def _ends_differ(self) -> Self:
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("the ends of `scale` are equal. Give two, such as [1, 7].")
        return self


PEOPLE = "people.parquet"
"""A run's copy of people's answers as they were read. Their own file may hold recruitment ids."""
PEOPLE_EXCLUDED = "people-excluded.parquet"


class TableSettings(Layout):
    table_keys: ClassVar[tuple[str, ...]] = (*Layout.model_fields, "factors", "sampled", "tables")

    humans: Location | None = None
    """People's answers, in place of any that the source or the package holds."""
    factors: Several[str] = Field(default_factory=list)
    sampled: Several[str] = Field(default_factory=list)
    tables: dict[Text, Layout] = Field(default_factory=dict)
    """The keys in which one table differs from the others, by its name."""

    @property
    def declared(self) -> list[str]:
        """The factors of a user's table, sampled or not."""
        return list(dict.fromkeys([*self.factors, *self.sampled]))

    def check_tables(self, tables: Sequence[object]) -> None:
        """Raises InputError for a key that none of `tables`, nor `humans`, would make use of."""
        tables = [*tables, *[self.humans] * bool(self.humans)]
        for key in () if tables else self.model_fields_set.intersection(self.table_keys):
            if getattr(self, key) not in (None, (0, 100)):
                raise InputError(f"analysis.{key}: no table of judgments is given. Remove it.")
        for name in self.tables:
            if not any(is_named(table, name) for table in tables):
                raise InputError(f'analysis.tables: no table is called "{name}". Give the name of its file.')

    def own_keys(self, source: object) -> Layout:
        """What `tables` says of one table."""
        named = (keys for name, keys in self.tables.items() if is_named(source, name))
        return next(named, Layout())

    def for_table(self, source: object) -> Self:
        own = self.own_keys(source)
        return self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})

    @model_validator(mode="after")
    def _factors_can_be(self) -> Self:
        for name in self.declared:
            if name in _NO_FACTORS or not name[:1].isalpha():
                raise ValueError(f'"{name}" cannot name a factor. Rename its column.')
            if name in self.ignore:
                raise ValueError(f'"{name}" is both a factor and ignored. Remove one.')
        return self


def is_named(source: object, name: str) -> bool:
    """Whether `name` is the end of a table's path."""
    parts = Path(name).parts
    return isinstance(source, Path) and source.absolute().parts[-len(parts) :] == parts

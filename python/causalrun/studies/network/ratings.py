"""A user's table of ratings: what its form has in common on every network."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from causalrun.tables.cells import chosen
from causalrun.tables.form import Form, same
from causalrun.tables.table import Table

_CHOICES = {"content": ("story", "abstract"), "load": ("plain", "overloaded")}
_SPELLINGS = {
    "style": same(("direct", "cot", "confidence")),
    "domain": {},
    "polarity": {},
    "other_causes": same(("some", "none", "unstated")),
    "condition": same(f"{content}-{load}" for content in _CHOICES["content"] for load in _CHOICES["load"]),
}


def of_ratings(form: Form, graph: str | None = None) -> Form:
    """With the conditions that the studies of ratings share. `graph` is the one that is meant by default."""

    def describe(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        conditions = pl.col("condition").str.extract_groups("^(story|abstract)-(plain|overloaded)$").struct
        return form.describe(table, rows).with_columns(
            pl.coalesce(chosen(table, name, same(choices)), name, conditions[at])
            for at, (name, choices) in enumerate(_CHOICES.items())
        )

    def defaults(others: pl.DataFrame | None) -> Mapping[str, str | None]:
        if others is None:
            return {"condition": "imported", "graph": graph}
        graphs = others.get_column("graph", default=pl.Series()).unique()
        return {"condition": "baseline", "graph": graphs[0] if len(graphs) == 1 else graph}

    return replace(form, spellings={**_SPELLINGS, **form.spellings}, describe=describe, defaults=defaults)

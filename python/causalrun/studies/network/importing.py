"""Judgments on any network from a user's own table, which names each question in a `query` column."""

import json
from collections.abc import Mapping
from functools import cache, partial

import polars as pl

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.design.stories import truths
from causalrun.networks import Network
from causalrun.studies.network.design import Design
from causalrun.studies.network.options import Options
from causalrun.studies.network.ratings import of_ratings
from causalrun.tables.form import Form, same
from causalrun.tables.reading import Table

_SETTING = ["graph", "numbers"]


def form(options: Options, codebook: Codebook) -> Form:
    stories = codebook.details.get("stories", {})
    settings = {name: _setting(story["network"], story["numbers"]) for name, story in stories.items()}
    only = next(iter(settings.values())) if len(set(settings.values())) == 1 else (None, None)
    if story := options.told:
        settings, only = {}, _setting(story.network, story.numbers())
    describe = partial(_describe, settings, only)
    return of_ratings(Form(Design.facts, "query", _is_query, {"domain": same(stories)}, describe))


def _is_query(title: str) -> bool:
    return title.upper().startswith("P(")


def _setting(network: object, numbers: Mapping[str, float]) -> tuple[str, str | None]:
    return str(network), json.dumps(numbers, ensure_ascii=False) if numbers else None


def _describe(
    by_domain: Mapping[str, tuple[str, str | None]],
    otherwise: tuple[str | None, str | None],
    table: Table,
    rows: pl.DataFrame,
) -> pl.DataFrame:
    """Gives each row its network, its query in canonical form, its rung and its truth."""
    if rows["graph"].has_nulls():
        rows = rows.with_columns(
            pl.col("domain")
            .replace_strict(
                {name: setting[index] for name, setting in by_domain.items()},
                default=pl.lit(otherwise[index], pl.String),
                return_dtype=pl.String,
            )
            .alias(column)
            for index, column in enumerate(_SETTING)
        )
        if by_domain:
            table.refuse("domain", rows["graph"].is_null(), f"is no story. Use {', '.join(by_domain):.300}.")
        if rows["graph"].has_nulls():
            raise InputError(
                f"{table.name}: nothing says which network the queries are about. "
                'Add `--set network="A -> C, B -> C"`, or `--set story=FILE`.'
            )
    network_of, found = cache(Network), []
    for graph, numbers, text in rows.select(*_SETTING, "query").unique(maintain_order=True).iter_rows():
        try:
            network = network_of(graph)
            query = network.query(text)
            (truth,) = truths(network, json.loads(numbers or "{}"), [query])
        except (ValueError, AttributeError) as error:
            place = rows.select(((pl.col("graph") == graph) & (pl.col("query") == text)).arg_max()).item()
            raise InputError(f"{table.name}, row {table.rows[place]}: {error}") from None
        found.append((graph, numbers, text, str(network), str(query), query.rung, truth))
    schema = dict.fromkeys([*_SETTING, "query", "_graph", "_query", "_rung"], pl.String)
    known = pl.DataFrame(found, {**schema, "_truth": pl.Float64}, orient="row")
    table.refuse("truth", ~rows["truth"].is_between(0, 100), "is out of range. Give 0 to 100.")
    return (
        rows.join(known, [*_SETTING, "query"], nulls_equal=True, maintain_order="left")
        .with_columns(graph="_graph", query="_query", rung="_rung", truth=pl.coalesce("_truth", "truth"))
        .select(rows.columns)
    )

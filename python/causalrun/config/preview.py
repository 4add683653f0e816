"""The prompts of a config, as they would be sent."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.config.plan import load_plan
from causalrun.core.errors import InputError
from causalrun.tables.reading import text_batches
from causalrun.tables.writing import write_table

_CHUNK = 20_000


def prompts(config: Path | Mapping[str, Any]) -> pl.DataFrame:
    """A row for each item: its id, its facts, the system prompt and the prompt."""
    plan = load_plan(config, need_keys=False)
    facts = plan.codebook.facts
    schema = {"item": str, **facts, "system_prompt": str, "prompt": str}
    items = plan.items()
    rows = ((item.id, *map(item.facts.get, facts), item.system, item.prompt) for item in items)
    pieces = iter(lambda: list(islice(rows, _CHUNK)), [])
    return pl.concat(pl.DataFrame(piece, schema, orient="row") for piece in pieces)


def export(frame: pl.DataFrame, path: Path, config: Path) -> None:
    """Replaces only an earlier export, and not one that the config reads."""
    if path.exists() and (path.name.encode() in config.read_bytes() or not _is_export(path)):
        raise InputError(f"{path}: the prompts would overwrite it. Name another file with --out.")
    write_table(frame.lazy(), path)


def _is_export(path: Path) -> bool:
    try:
        columns = next(text_batches(path)).frame.columns
    except InputError:
        return False
    return [columns[0], *columns[-2:]] == ["item", "system_prompt", "prompt"]

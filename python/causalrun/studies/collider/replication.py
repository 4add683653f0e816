"""The published prompts, word for word from the user's copy of the authors' repository."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from os.path import commonprefix
from pathlib import Path

import polars as pl

from causalrun.core.errors import InputError
from causalrun.core.items import Fact, Item
from causalrun.design.stories import Conditions
from causalrun.studies.collider import layout
from causalrun.studies.collider.design import Design
from causalrun.tables.reading import read_table

_EXPERIMENTS = {
    ("story", "plain"): ("rw17_indep_causes", 2),
    ("story", "overloaded"): ("rw17_overloaded_de", 1),
    ("abstract", "plain"): ("random_abstract", 1),
    ("abstract", "overloaded"): ("abstract_overloaded_lorem_de", 1),
}
_CATEGORIES = {"direct": "numeric", "cot": "CoT", "confidence": "numeric-conf"}


def published_items(design: Design) -> list[Item]:
    sources = design.published or []
    if design.conditions != Conditions() and not any(map(Path.is_dir, sources)):
        raise InputError(
            "`conditions` has no effect when `published` lists files. Remove it, or name a folder."
        )
    items: dict[str, Item] = {}
    for file in (file for source in sources for file in _files(source, design.conditions)):
        for item in _read(file):
            if items.setdefault(item.id, item) is not item:
                raise InputError(f"{file}: prompt {item.id} is given twice. List each file once.")
    return _only("polarity", design.polarities, _only("task", design.tasks, list(items.values())))


def _only(fact: str, wanted: Sequence[str] | None, items: list[Item]) -> list[Item]:
    for value in set(wanted or ()) - {item.facts[fact] for item in items}:
        raise InputError(f"No published prompt has the {fact} {value}. Remove it from the config.")
    return [item for item in items if not wanted or item.facts[fact] in wanted]


def _files(source: Path, conditions: Conditions) -> Iterator[Path]:
    if not source.is_dir():
        yield source
        return
    prompts = layout.find(source, "input_llm")
    if prompts is None:
        raise InputError(
            f"{source}: holds no input_llm folder. Name the authors' repository, or prompt files."
        )
    for content, load, style in product(conditions.content, conditions.load, conditions.style):
        experiment, version = _EXPERIMENTS[content, load]
        yield prompts / "rw17" / experiment / f"{version}_v_{_CATEGORIES[style]}_LLM_prompting_collider.csv"


def _read(file: Path) -> Iterator[Item]:
    columns = ("id", "prompt", "prompt_category", "domain", "cntbl_cond", "task")
    table = read_table(file, columns)
    for column in columns:
        table.refuse(column, table.text(column).is_null(), "is missing. Restore the file.")
    ids = table.numbers("id", within=(1, 1e9)).cast(pl.Int64)
    queries = [layout.ID_ORDER[(number - 1) % len(layout.ID_ORDER)] for number in ids]
    letters = pl.Series([query.task.letter for query in queries])
    table.refuse("task", table.text("task") != letters, "is not the task of this id. Restore the file.")
    styles = table.text("prompt_category").str.to_lowercase().replace_strict(layout.STYLES, default=None)
    table.refuse("prompt_category", styles.is_null(), "is unknown. Use numeric, numeric-conf or CoT.")

    condition = layout.condition_of(file.parent.name, file)
    content, load = layout.factors_of(condition)
    facts: dict[str, Fact] = {"condition": condition, "content": content, "load": load, "graph": "collider"}
    texts = (table.text(column) for column in ("domain", "cntbl_cond", "prompt"))
    rows = zip(styles, *texts, ids, queries, strict=True)
    for (style, domain, polarity), group in groupby(rows, lambda row: row[:3]):
        variant = [row[3:] for row in group]
        shared = len(commonprefix([row[0] for row in variant]))  # noqa: RUF071 (text, not paths)
        facts |= {"style": style, "domain": domain, "polarity": polarity, "participant": None}
        for prompt, number, query in variant:
            asked = {**facts, "task": query.task.name, "queried": query.queried}
            yield Item(f"{condition}/{style}/{number}", prompt, asked, None, shared)

"""Judgments from the data that Dettki, Wu and Rehder published: models' raw replies and people's trials."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from causalrun.answers import Rating
from causalrun.core.errors import InputError
from causalrun.core.judgments import excerpt
from causalrun.studies.collider import layout
from causalrun.studies.collider.importing import completed, read_trials
from causalrun.studies.collider.tasks import TASKS

_REQUIRED = ("id", "response", "prompt_category", "subject", "temperature")
_OPTIONAL = ("reasoning_effort", "graph", "domain", "task", "cntbl_cond")
_SDK_OBJECT = re.compile(r"Message\(id=.*stop_reason='(\w+)'", re.DOTALL)
_READER = Rating(confidence=True)
_STOPS = {"refusal": "refused", "max_tokens": "truncated"}


def read_published(folder: Path, options: object = None) -> pl.DataFrame | None:
    """Every reply under `output_llm`, whatever its status, and people's trials as agent `humans`."""
    replies = layout.find(folder, "output_llm")
    if replies is None:
        return None
    files = sorted(path for path in replies.glob("*/*/*.csv") if not path.name.startswith("."))
    if not files:
        raise InputError(f"{replies}: holds no EXPERIMENT/MODEL/*.csv files. Is the copy complete?")
    judgments = _judge(_describe(files))
    return pl.concat([completed(judgments), *map(read_trials, layout.trial_files(replies.parent))])


def _read_file(path: Path) -> pl.DataFrame:
    try:
        content = path.read_bytes()
        separator = ";" if b";" in content[:100] else ","
        rows = pl.read_csv(content, separator=separator, infer_schema=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: not readable ({reason}). Restore it from the repository.") from None
    if missing := [name for name in _REQUIRED if name not in rows.columns]:
        raise InputError(f"{path}: no column {', '.join(missing)}. Restore it, or move it out of the folder.")
    return rows.insert_column(0, pl.Series("file", [str(path)] * rows.height, pl.String))


def _describe(files: list[Path]) -> pl.DataFrame:
    """Who was asked what."""
    conditions = {str(path): layout.condition_of(path.parents[1].name, path) for path in files}
    factors = {condition: layout.factors_of(condition) for condition in conditions.values()}
    optional = pl.DataFrame(schema=dict.fromkeys(_OPTIONAL, pl.String))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # Each file is too small for polars to share out.
        tables = list(pool.map(_read_file, files))
    raw = pl.concat([optional, *tables], how="diagonal", rechunk=True).with_columns(
        pl.col(*_REQUIRED, *_OPTIONAL).exclude("response").str.strip_chars().replace(["", "N/A"], None),
        condition=pl.col("file").replace_strict(conditions, return_dtype=pl.String),
        row=pl.int_range(2, pl.len() + 2).over("file"),
    )
    place = (pl.col("id").cast(pl.Int64, strict=False) - 1) % len(layout.ID_ORDER)
    order = dict(enumerate(layout.ID_ORDER))
    task_by_id = place.replace_strict({index: query.task.name for index, query in order.items()})
    queried = place.replace_strict({index: query.queried for index, query in order.items()})
    # Files that hold only errors have no task column.
    task = pl.coalesce(pl.col("task").replace({task.letter: task.name for task in TASKS}), task_by_id)
    style = pl.col("prompt_category").str.to_lowercase().replace_strict(layout.STYLES, default=None)
    temperature = pl.col("temperature").cast(pl.Float64, strict=False)
    for column, wrong in {
        "id": place.is_null(),
        "subject": pl.col("subject").is_null(),
        "prompt_category": style.is_null(),
        "task": ~task.is_in([task.name for task in TASKS]),
        "temperature": temperature.is_null() & pl.col("temperature").is_not_null(),
    }.items():
        for file, row, value in raw.filter(wrong).select("file", "row", column).head(1).iter_rows():
            raise InputError(f"{file}, row {row}: unknown {column} {value!r:.60}. Restore the file.")
    return raw.select(
        "response",
        "condition",
        "domain",
        content=pl.col("condition").replace_strict({name: pair[0] for name, pair in factors.items()}),
        load=pl.col("condition").replace_strict({name: pair[1] for name, pair in factors.items()}),
        agent=pl.concat_str("subject", "reasoning_effort", separator="@", ignore_nulls=True),
        family="subject",
        effort="reasoning_effort",
        temperature=temperature,
        item=pl.concat_str("condition", style, "id", separator="/"),
        style=style,
        graph=pl.col("graph").fill_null("collider"),
        polarity="cntbl_cond",
        task=task,
        queried=pl.when(task == task_by_id).then(queried),
    ).with_columns(repeat=pl.int_range(pl.len()).over("agent", "temperature", "item"))


def _judge(rows: pl.DataFrame) -> pl.DataFrame:
    texts = rows["response"].fill_null("")
    distinct = texts.unique()
    schema = {"status": pl.String, "judgment": pl.Float64, "confidence": pl.Float64, "excerpt": pl.String}
    outcomes = pl.DataFrame(list(map(_outcome, distinct.to_list())), schema, orient="row")
    return rows.with_columns(texts).join(outcomes.with_columns(distinct), "response", maintain_order="left")


def _outcome(text: str) -> tuple[object, ...]:
    """The authors' toolkit stored errors, and replies with no text, where the reply would be."""
    if text.startswith("Error:"):
        status = "failed"
    elif printed := _SDK_OBJECT.match(text):
        status = _STOPS.get(printed[1], "unparsed")
    elif reading := _READER.read(text, {}):
        return "answered", *reading, None
    else:
        status = "unparsed"
    return status, None, None, excerpt(text)

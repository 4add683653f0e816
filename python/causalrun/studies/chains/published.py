"""The answers published with Zečević et al. (2023), in github.com/MoritzWillig/causalParrots."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.items import Item
from causalrun.core.judgments import conform, excerpt
from causalrun.core.settings import locate
from causalrun.studies.chains import STUDY, Options
from causalrun.studies.chains.design import Design, to_item
from causalrun.studies.chains.puzzles import Puzzle

MAX_BYTES = 50_000_000
MODELS = {"openai": "GPT-3", "aleph_alpha": "Luminous", "opt": "OPT", "gpt_4": "GPT-4"}

_FILE = re.compile(r"causal_chains(_cot_\d+)?_compact\.json")
_LINK = re.compile(r"\b([A-Z]) causes ([A-Z])\b")
_QUERY = re.compile(r"Does ([A-Z]) cause ([A-Z])\b")


class _Query(BaseModel):
    question: str
    responses: dict[str, str] = Field(min_length=1)


class _Dataset(BaseModel):
    queries: list[_Query] = Field(min_length=1)


def read_published(folder: Path, options: Options) -> pl.DataFrame | None:
    reader = STUDY.reader(Codebook(), options)
    rows = []
    for path in _find_files(folder):
        for agent, item, text in _replies(path):
            values = reader.read(text, item.facts)
            status, unread = ("answered", None) if values else ("unparsed", excerpt(text))
            row = {"agent": agent, "item": item.id, "status": status, "excerpt": unread, **item.facts}
            rows.append(row | dict(zip(reader.columns, values or (), strict=False)))
    schema = dict.fromkeys(["agent", "item", "status", "excerpt"], str) | {**Design.facts, **reader.columns}
    # The authors' talk counts a blank completion as an abstention.
    abstained = pl.col("abstained") | (pl.col("excerpt").str.strip_chars() == "").fill_null(False)
    judgments = reader.settle(pl.LazyFrame(rows, schema)).with_columns(abstained=abstained)
    return conform(judgments.collect()) if rows else None


def _find_files(folder: Path) -> list[Path]:
    """The data files, given their own folder or one above it in the repository."""
    for place in ("evaluations/common", "common", "."):
        if files := sorted(path for path in (folder / place).glob("*.json") if _FILE.fullmatch(path.name)):
            return files
    return []


def _replies(path: Path) -> Iterator[tuple[str, Item, str]]:
    """Each model's name, item and text. The files hold no gold answers, so those come from the questions."""
    for index, query in enumerate(_load(path).queries):
        question = query.question.rpartition("Q:")[2]
        try:
            ((cause, effect),) = _QUERY.findall(question)
            puzzle = Puzzle.of_chain(_LINK.findall(question), cause, effect)
        except ValueError:
            raise InputError(
                f"{path}: queries[{index}] is not a question about one causal chain. Use the authors' file."
            ) from None
        item = to_item(puzzle, "published", f"{index}", shots=max(query.question.count("Q:") - 1, 0))
        for model, text in sorted((MODELS.get(key, key), text) for key, text in query.responses.items()):
            yield model, item, text


def _load(path: Path) -> _Dataset:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes. Is this the right file?")
        return _Dataset.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{locate(path, problem['loc'])}: {problem['msg']}. Use the authors' file."
        ) from None

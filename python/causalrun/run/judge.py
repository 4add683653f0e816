"""From the journal to judgments: a row for each call, with a status and what the study read in the reply."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from causalrun.core.files import replacing
from causalrun.core.items import Fact
from causalrun.core.judgments import COLUMNS, excerpt
from causalrun.core.settings import Settings
from causalrun.run.results import JUDGMENTS
from causalrun.run.store.journal import Record
from causalrun.run.store.ledger import Ledger
from causalrun.run.store.manifest import Manifest
from causalrun.studies.base import Study

CHUNK_ROWS = 20_000

_FROM_AGENT = ("agent", "family", "simulated", "effort", "temperature", "top_p")
_FROM_RECORD = (
    "status",
    "excerpt",
    "served_model",
    "input_tokens",
    "output_tokens",
    "thinking_tokens",
    "cost",
)
_STATUSES = {"complete": "unparsed", "error": "failed", "rejected": "pending"}
_NO_USAGE = dict.fromkeys(("input", "output", "thinking"))


def judge(
    study: Study[Any, Any], options: Settings, manifest: Manifest, ledger: Ledger
) -> Iterator[pl.DataFrame]:
    """The judgments in pieces, so that a million rows need little memory."""
    readers = {"complete": study.read, "truncated": study.read_truncated}
    unanswered = (None,) * len(study.answers)
    pending = ("pending", *[None] * (len(_FROM_RECORD) - 1), *unanswered)

    def row(record: Record | None, facts: dict[str, Fact]) -> tuple[Any, ...]:
        if record is None:
            return pending
        text, outcome, usage = record["text"], record["outcome"], record.get("usage") or _NO_USAGE
        answers = readers[outcome](text, facts, options) if outcome in readers else None
        return (
            "answered" if answers else _STATUSES.get(outcome, outcome),
            None if answers else excerpt(text),
            record.get("model"),
            usage["input"],
            usage["output"],
            usage["thinking"],
            record.get("cost"),
            *(answers or unanswered),
        )

    agents = _agents(manifest)
    schema = {name: COLUMNS[name] for name in _FROM_RECORD} | dict(study.answers)
    order = dict.fromkeys(["agent", *study.facts, "repeat", "status", *study.answers, *COLUMNS])
    with ledger.reader() as record:
        for first, facts, items in _items(study, ledger):
            passes = product(range(len(agents)), range(ledger.repeats))
            while chunk := list(islice(passes, CHUNK_ROWS // len(facts))):
                rows: list[tuple[Any, ...]] = []
                for agent, repeat in chunk:
                    fingerprint, start = manifest.agents[agent].fingerprint, repeat * ledger.items + first
                    rows += [row(record(fingerprint, slot), known) for slot, known in enumerate(facts, start)]
                whose, repeats = np.repeat(chunk, len(facts), axis=0).T
                columns = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
                asked = items[np.tile(np.arange(len(facts)), len(chunk))]
                yield columns.with_columns(*agents[whose], *asked, repeat=repeats).select(*order)


def write_judgments(
    study: Study[Any, Any],
    options: Settings,
    manifest: Manifest,
    ledger: Ledger,
    folder: Path,
    progress: Callable[[int, int], None],
) -> None:
    done, total = 0, ledger.items * ledger.repeats * len(manifest.agents)
    with (
        TemporaryDirectory() as scratch,
        replacing(folder / JUDGMENTS) as draft,
    ):
        parts = []
        for number, piece in enumerate(judge(study, options, manifest, ledger)):
            parts.append(Path(scratch, f"{number}.parquet"))
            piece.write_parquet(parts[-1], compression="lz4", statistics=False)
            done += len(piece)
            progress(done, total)
        pl.scan_parquet(parts, glob=False).sink_parquet(draft, row_group_size=CHUNK_ROWS)


def _agents(manifest: Manifest) -> pl.DataFrame:
    rows = [
        dict(agent)
        | {
            "agent": agent.name,
            "simulated": agent.simulated,
            "effort": agent.effort or (None if agent.thinking_budget is None else str(agent.thinking_budget)),
        }
        for agent in manifest.agents
    ]
    return pl.DataFrame(rows, {name: COLUMNS[name] for name in _FROM_AGENT})


def _items(
    study: Study[Any, Any], ledger: Ledger
) -> Iterator[tuple[int, list[dict[str, Fact]], pl.DataFrame]]:
    """Runs of items: the first one's number, each one's facts, and the same as a frame."""
    items = (ledger.prompts.decode(line) for _, line in ledger.prompts.lines())
    for first in range(0, ledger.items, CHUNK_ROWS):
        ids, facts = zip(*((item.id, item.facts) for item in islice(items, CHUNK_ROWS)), strict=True)
        columns = {name: [known.get(name) for known in facts] for name in study.facts}
        yield first, list(facts), pl.DataFrame(columns | {"item": list(ids)}, {**study.facts, "item": str})

"""A run's calls, in files that can be filtered quickly. They follow the run while it is live."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.core.codebook import TURN
from causalrun.core.judgments import ANSWERED
from causalrun.run.judge import CHUNK_ROWS, TEXTS, judged
from causalrun.run.results import JUDGMENTS
from causalrun.run.run import Run

PAGE = 50
MOST_LEVELS = 200
"""A column with more different values than this gets no filter. The search still finds them."""

_SNIPPET = 160


@dataclass(frozen=True)
class Snapshot:
    """The calls at one moment."""

    run: Run
    rows: pl.LazyFrame
    prompts: pl.LazyFrame | None
    """Each item's prompt, or None while the rows are those of the last analysis, which have no texts."""
    facets: dict[str, list[str]]

    @classmethod
    def of(cls, run: Run, rows: pl.LazyFrame, prompts: pl.LazyFrame | None) -> "Snapshot":
        schema, book = rows.collect_schema(), run.codebook
        verdict = pl.lit(None, pl.String)
        if "gold" in schema:
            verdict = pl.when(ANSWERED).then(
                pl.when(_is_right(schema, run)).then(pl.lit("right")).otherwise(pl.lit("wrong"))
            )
        missing = (pl.lit(None, pl.String).alias(name) for name in TEXTS if name not in schema)
        rows = rows.with_columns(*missing, _verdict=verdict)
        named = [
            "agent",
            "status",
            *book.levels,
            *book.details.get("by", ()),
            "domain",
            "task",
            "rung",
            "_verdict",
        ]
        names = [name for name in dict.fromkeys(named) if name in schema or name == "_verdict"]
        found = rows.select(pl.col(names).drop_nulls().unique(maintain_order=True).cast(pl.String).implode())
        levels = found.collect(engine="streaming").row(0, named=True)
        facets = {
            name: at
            for name, at in levels.items()
            if len(at) > (name in book.levels) and (len(at) <= MOST_LEVELS or name == "agent")
        }
        return cls(run, rows, prompts, facets)

    def search(self, chosen: Mapping[str, str], text: str, offset: int) -> dict[str, Any]:
        """One page of the calls that have the `chosen` values and hold `text`, in any letter case."""
        rows = self.rows.filter(
            True, *(pl.col(name).cast(pl.String) == level for name, level in chosen.items())
        )
        if text:

            def holds(*columns: str) -> pl.Expr:
                return pl.any_horizontal(pl.col(*columns).str.contains(f"(?i){pl.escape_regex(text)}"))

            # A prompt is searched once, however many calls it has.
            matches = holds("item", "reply", "thinking", "excerpt")
            if self.prompts is not None:
                items = self.prompts.filter(holds("prompt", "system_prompt")).select("_item")
                matches |= pl.col("_item").is_in(items.collect(engine="streaming")["_item"].implode())
            rows = rows.filter(matches)
        places = rows.select("_row").collect(engine="streaming")["_row"]
        shown = self._at(places[offset : offset + PAGE]).select(
            "_row",
            "agent",
            "simulated",
            "item",
            "repeat",
            f"^{TURN}$",
            "status",
            "judgment",
            "^gold$",
            "_verdict",
            _snippet=pl.coalesce("reply", "excerpt").str.head(_SNIPPET),
        )
        return {"total": len(places), "rows": shown.to_dicts()}

    def item(self, item: str, repeat: int) -> dict[str, Any]:
        """Every agent's conversation on one item."""
        places = self.rows.filter(item=item, repeat=repeat).select("_row").collect(engine="streaming")["_row"]
        calls = self._at(places)
        manifest, facts = self.run.manifest, [name for name in self.run.codebook.columns if name in calls]
        first = calls.row(0, named=True) if len(calls) else {}
        return {
            "item": item,
            **{name: first.get(name) for name in ("prompt", "system_prompt")},
            "facts": {name: first[name] for name in facts if first.get(name) is not None},
            "follow_up": manifest.follow_up,
            "reminder": self.run.answer.reminder(first) if first and manifest.clarify else None,
            "repeats": manifest.repeats,
            "calls": calls.drop("prompt", "system_prompt").to_dicts(),
        }

    def _at(self, places: pl.Series) -> pl.DataFrame:
        """The bounds let a scan pass over the parts of the file that hold none of these rows."""
        parts = [
            self.rows.filter(
                pl.col("_row").is_between(part.min(), part.max()), pl.col("_row").is_in(part.implode())
            )
            for _, frame in places.to_frame().group_by(
                pl.col("_row").floordiv(CHUNK_ROWS).alias("part"), maintain_order=True
            )
            if len(part := frame["_row"])
        ]
        return pl.concat(parts).collect(engine="streaming") if parts else self.rows.clear().collect()


class Calls:
    """Opens at once on the last analysis, if there is one, while a thread reads the journal."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch, self._numbers = folder, scratch, count()
        self._seen: object = None
        self._reader: threading.Thread | None = None
        self.problem: str | None = None
        self.snapshot: Snapshot | None = None
        run = Run.open(folder)
        if (folder / JUDGMENTS).exists():
            # A copy, since a live run replaces that file.
            (scratch / JUDGMENTS).write_bytes((folder / JUDGMENTS).read_bytes())
            self.snapshot = Snapshot.of(
                run, pl.scan_parquet(scratch / JUDGMENTS, glob=False, row_index_name="_row"), None
            )
        self.refresh()

    @property
    def reading(self) -> bool:
        return self._reader is not None and self._reader.is_alive()

    def refresh(self) -> None:
        """Starts to read the journal again if the run has changed."""
        files = [self._folder / "manifest.json", *self._folder.glob("journal/*.jsonl")]
        if (
            not self.reading
            and (state := {path: (stat := path.stat()).st_size + stat.st_mtime_ns for path in files})
            != self._seen
        ):
            self._seen, self._reader = state, threading.Thread(target=self._read, daemon=True)
            self._reader.start()

    def _read(self) -> None:
        number = next(self._numbers)
        calls, prompts = (self._scratch / f"{name}-{number}.parquet" for name in ("calls", "prompts"))
        try:
            run = Run.open(self._folder)
            with judged(run, texts=True) as rows:
                numbered = rows.with_row_index("_row").with_columns(_item=pl.col("item").hash())
                numbered.sink_parquet(calls, compression="lz4", row_group_size=CHUNK_ROWS)
            rows = pl.scan_parquet(calls, glob=False)
            first = pl.coalesce("^configured_agent$", "agent") == run.manifest.agents[0].name
            once = rows.filter(first, pl.coalesce(f"^{TURN}$", 0) == 0, repeat=0)
            once.select("_item", "prompt", "system_prompt").sink_parquet(
                prompts, compression="lz4", row_group_size=CHUNK_ROWS
            )
            del run.ledger, run.conversations
            self.snapshot, self.problem = Snapshot.of(run, rows, pl.scan_parquet(prompts, glob=False)), None
        except (OSError, ValueError) as error:
            self.problem = str(error)
        for old in self._scratch.glob(f"*-{number - 2}.parquet"):  # The one before may still be in use.
            old.unlink()


def _is_right(schema: pl.Schema, run: Run) -> pl.Expr:
    judgment, gold = pl.col("judgment"), pl.col("gold")
    if schema["judgment"].is_numeric():
        return (judgment - gold).abs() <= (getattr(run.options, "tolerance", None) or 0) + 1e-9 * gold.abs()
    return judgment.cast(pl.String).str.to_lowercase() == gold.cast(pl.String).str.to_lowercase()

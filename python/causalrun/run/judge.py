"""From the journal to judgments: a row for each turn, with a status and what was read in the reply."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
import polars.selectors as cs

from causalrun.answers.base import Facts
from causalrun.core.codebook import TURN
from causalrun.core.items import Item
from causalrun.core.judgments import COLUMNS, excerpt
from causalrun.providers.simulated import is_population, participant
from causalrun.run.conversations import Message
from causalrun.run.served import told_apart
from causalrun.run.store.index import Reader
from causalrun.run.store.ledger import State
from causalrun.run.store.manifest import Manifest

if TYPE_CHECKING:
    from causalrun.run.run import Run

Row: TypeAlias = tuple[Any, ...]
Pass: TypeAlias = tuple[int, int, int]
"""The numbers of an agent, a repeat and a turn."""

CHUNK_ROWS = 5000
TEXTS = ("system_prompt", "prompt", "reply", "thinking", "clarification")

_FROM_AGENT = ("agent", "family", "simulated", "effort", "temperature", "top_p")
_USED = ("input_tokens", "output_tokens", "thinking_tokens", "cost")
_FROM_RECORD = (*_USED, "status", "excerpt", "served_model", "served_host", "refusal")
_STATUS = len(_USED)
_STATUSES = {"complete": "unparsed", "error": "failed", "rejected": "pending"}
_NO_USAGE = dict.fromkeys(("input", "output", "thinking"))


@contextmanager
def judged(
    run: Run, progress: Callable[[int, int], None] = lambda done, total: None, *, texts: bool = False
) -> Iterator[pl.LazyFrame]:
    """The judgments, kept on disk in pieces, so that a million rows need little memory.

    With `texts`, each row also has what was said.
    """
    manifest = run.manifest
    done, total = (
        0,
        len(run.prompts.keys) * manifest.repeats * len(manifest.agents) * (1 + len(manifest.follow_up)),
    )
    with _disk_errors(), TemporaryDirectory() as scratch, run.ledger.reader() as read:
        parts, schema = [], pl.Schema()
        for number, piece in enumerate((_Transcriber if texts else _Judge)(run, read).pieces()):
            parts.append(Path(scratch, f"{number}.parquet"))
            piece.write_parquet(parts[-1], compression="lz4", statistics=False)
            schema |= piece.schema
            progress(done := done + len(piece), total)
        rows = pl.scan_parquet(parts, glob=False, schema=schema, missing_columns="insert")
        rows = rows.with_columns(cs.by_name("asked_again", require_all=False).fill_null(False))
        yield run.answer.settle(told_apart(rows))


@contextmanager
def _disk_errors() -> Iterator[None]:
    """polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


class _Judge:
    def __init__(self, run: Run, read: Reader) -> None:
        self._run, self._read, self._answer = run, read, run.answer
        self._readers = {"complete": run.answer.read, "truncated": run.answer.read_truncated}
        self._schema = {name: COLUMNS[name] for name in _FROM_RECORD} | dict(run.answer.columns)
        self._unanswered = (None,) * len(run.answer.columns)

    def pieces(self) -> Iterator[pl.DataFrame]:
        manifest, size = self._run.manifest, len(self._run.prompts.keys)
        agents, messages = (
            _agents(manifest),
            [self._run.conversations.messages(agent) for agent in manifest.agents],
        )
        populations = [
            agent["name"]
            for agent in manifest.config.get("agents", ())
            if is_population(agent["provider"], agent.get("parameters", {}))
        ]
        turn = [TURN] if manifest.follow_up else []
        order = ["agent", *self._run.codebook.columns, "repeat", *turn, "status", *self._answer.columns]
        for first, facts, items in self._items():
            passes = product(range(len(agents)), range(manifest.repeats), range(1 + len(manifest.follow_up)))
            while chunk := list(islice(passes, CHUNK_ROWS // len(facts))):
                rows: list[Row] = []
                for agent, repeat, number in chunk:
                    start = repeat * size + first
                    rows += self._rows(messages[agent], number, slice(start, start + len(facts)), facts)
                *columns, chances, clarified, asked_again = zip(*rows, strict=True)
                whose, repeats, turns = np.repeat(chunk, len(facts), axis=0).T
                asked = items[np.tile(np.arange(len(facts)), len(chunk))]
                piece = pl.DataFrame(columns, self._schema, orient="col")
                piece = piece.with_columns(
                    *agents[whose], *asked, repeat=repeats, **{TURN: turns} if turn else {}
                )
                if populations:
                    person = pl.col("repeat").replace_strict({n: participant(n) for _, n, _ in chunk})
                    piece = piece.with_columns(
                        participant=pl.when(pl.col("agent").is_in(populations)).then(person)
                    )
                piece = piece.select(*dict.fromkeys([*order, *COLUMNS]))
                piece = piece.hstack(self._texts(messages, chunk, first, len(facts)))
                if manifest.clarify:
                    piece = piece.with_columns(pl.Series("clarified", clarified, pl.Boolean))
                if any(asked_again):
                    piece = piece.with_columns(pl.Series("asked_again", asked_again, pl.Boolean))
                yield piece.hstack(_probabilities(chances)) if any(chances) else piece

    def _texts(
        self, messages: list[list[Message]], chunk: list[Pass], first: int, count: int
    ) -> pl.DataFrame:
        return pl.DataFrame()

    def _rows(self, messages: list[Message], turn: int, slots: slice, facts: list[Facts]) -> list[Row]:
        asked, *clarifying = [message for message in messages if message.turn == turn]
        states, places, cuts = (column[slots].tolist() for column in (asked.states, asked.places, asked.cut))
        row, read, replied = self._row, self._read, State.REPLIED.value
        rows = [
            row(read(place), known, cut)
            if 0 < state <= replied
            else self._blank(self._ending(messages, slot) if state == State.NEEDLESS else "pending", cut)
            for slot, (state, place, cut, known) in enumerate(
                zip(states, places, cuts, facts, strict=True), slots.start
            )
        ]
        for again in clarifying:
            for index in np.flatnonzero(again.states[slots] <= replied).tolist():
                rows[index] = self._clarified(rows[index], again, slots.start + index, facts[index])
        return rows

    def _row(self, record: Mapping[str, Any], facts: Facts, asked_again: bool) -> Row:
        text, outcome, usage = record["text"], record["outcome"], record.get("usage") or _NO_USAGE
        reader, logprobs = self._readers.get(outcome), record.get("logprobs")
        answers, stands = reader and reader(text, facts), outcome not in ("error", "rejected")
        return (
            usage["input"],
            usage["output"],
            usage["thinking"],
            record.get("cost"),
            "answered" if answers else _STATUSES.get(outcome, outcome),
            None if answers else excerpt(text),
            record.get("model") if stands else None,
            record.get("host") if stands else None,
            record.get("category"),
            *(answers or self._unanswered),
            self._answer.probabilities(logprobs, facts) if reader and logprobs else None,
            False,
            asked_again,
        )

    def _blank(self, status: str, asked_again: bool) -> Row:
        rest = (None,) * (len(self._schema) - _STATUS)
        return (*(None,) * _STATUS, status, *rest, False, asked_again)

    def _ending(self, messages: list[Message], slot: int) -> str:
        """The status of the turn at which a conversation ended, which its later turns share."""
        last = [one for one in messages if not one.clarifies and one.states[slot] != State.NEEDLESS][-1]
        outcome: str = self._read(int(last.places[slot]))["outcome"]
        return _STATUSES.get(outcome, outcome)

    def _clarified(self, first: Row, again: Message, slot: int, facts: Facts) -> Row:
        """The row of an unreadable reply, with the second reply's answer and what both of them used."""
        if again.states[slot] < State.FAILED:
            return (*first[:_STATUS], "pending", *first[_STATUS + 1 :])
        second = self._row(self._read(int(again.places[slot])), facts, first[-1])
        used = (b if a is None else a + (b or 0) for a, b in zip(first[:_STATUS], second, strict=False))
        return (*used, *(second if second[_STATUS] == "answered" else first)[_STATUS:-2], True, first[-1])

    def _items(self) -> Iterator[tuple[int, list[Facts], pl.DataFrame]]:
        """Runs of items: the first one's number, each one's facts, and the same as a frame."""
        prompts, kinds = self._run.prompts, self._run.codebook.facts
        items = prompts.facts()
        for first in range(0, len(prompts.keys), CHUNK_ROWS):
            ids, facts = zip(*islice(items, CHUNK_ROWS), strict=True)
            columns = {name: [known.get(name) for known in facts] for name in kinds}
            yield first, list(facts), pl.DataFrame(columns | {"item": list(ids)}, {**kinds, "item": str})


class _Transcriber(_Judge):
    """Adds what was sent and what came back. `clarification` is the reply to a request to clarify."""

    def __init__(self, run: Run, read: Reader) -> None:
        super().__init__(run, read)
        self._lines, self._first = run.prompts.lines(), -1
        self._asked: list[Item] = []

    def _texts(
        self, messages: list[list[Message]], chunk: list[Pass], first: int, count: int
    ) -> pl.DataFrame:
        prompts, follow_ups = self._run.prompts, [None, *self._run.manifest.follow_up]
        if first != self._first:
            self._first, self._asked = first, list(map(prompts.decode, islice(self._lines, count)))
        rows = []
        for agent, repeat, turn in chunk:
            start = repeat * len(prompts.keys) + first
            replies, *seconds = (
                self._records(one, start, count) for one in messages[agent] if one.turn == turn
            )
            rows += [
                (
                    item.system,
                    follow_ups[turn] or item.prompt,
                    one.get("text"),
                    one.get("thinking"),
                    two.get("text"),
                )
                for item, one, two in zip(
                    self._asked, replies, seconds[0] if seconds else [{}] * count, strict=True
                )
            ]
        texts = pl.DataFrame(rows, dict.fromkeys(TEXTS, pl.String), orient="row")
        return texts if self._run.manifest.clarify else texts.drop("clarification")

    def _records(self, message: Message, start: int, count: int) -> list[Mapping[str, Any]]:
        states, places = (
            column[start : start + count].tolist() for column in (message.states, message.places)
        )
        replied = State.REPLIED.value
        return [
            self._read(at) if 0 < state <= replied else {} for state, at in zip(states, places, strict=True)
        ]


def _probabilities(chances: tuple[tuple[dict[str, float], float] | None, ...]) -> pl.DataFrame:
    options = dict.fromkeys(option for found in chances if found for option in found[0])
    columns = {f"p_{option}": [found and found[0].get(option) for found in chances] for option in options}
    columns["option_mass"] = [found and found[1] for found in chances]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))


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

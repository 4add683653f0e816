"""The part of the methods that only a run's folder can tell: what was sent, to whom, and when."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import orjson
import polars as pl

from causalrun.core.labels import shown_name
from causalrun.report.blocks import Quote, Report, Section, Table
from causalrun.report.words import listed, plural
from causalrun.run.run import Run

MOST_LISTED = 8
"""Agents, or levels of a factor, that the text names. The table has every agent."""
LONGEST_QUOTE = 6_000

_SETTINGS = ("temperature", "top_p", "effort", "thinking_budget", "max_tokens")
_HEADINGS = {
    "model": "Model asked for",
    "served": "Model served",
    "top_p": "Top-p",
    "max_tokens": "Token limit",
}


def describe_runs(runs: Sequence[Run], judgments: pl.DataFrame, names: dict[str, str] | None) -> Report:
    """`names` are the agents that were chosen, with the names to show."""
    if not runs:
        return Report()
    tables = [_agents(run, judgments, names) for run in runs]
    methods = [part for run, agents in zip(runs, tables, strict=True) for part in _methods(run, agents)]
    table = Table(
        "settings",
        "Each agent's model and settings. A setting that is not shown was left to the provider's default.",
        pl.concat(tables, how="diagonal_relaxed"),
        _HEADINGS,
    )
    real = table.frame.filter(pl.col("provider") != "simulated")
    counts = [
        plural(len(real), "language model agent"),
        plural(len(table.frame) - len(real), "simulated agent"),
    ]
    lead = f"The prompts went to {listed([count for count in counts if not count.startswith('0 ')])}."
    return Report(sections=[Section("Who was asked, and how?", lead, [table])], methods=methods)


def _agents(run: Run, judgments: pl.DataFrame, names: dict[str, str] | None) -> pl.DataFrame:
    who = pl.coalesce("^configured_agent$", "agent")
    pairs = judgments.lazy().select(who.alias("who"), "served_model").unique().collect(engine="streaming")
    served = dict(pairs.group_by("who").agg(pl.col("served_model").drop_nulls().sort()).rows())
    rows = [
        {
            "agent": shown_name(
                (names or {}).get(agent["name"], agent["name"]), simulated=agent["provider"] == "simulated"
            ),
            **{key: agent[key] for key in ("provider", "model")},
            "served": ", ".join(served.get(agent["name"], ())) or None,
            **{key: None if agent.get(key) is None else str(agent[key]) for key in _SETTINGS},
        }
        for agent in run.manifest.config["agents"]
        if not names or agent["name"] in names
    ]
    return pl.DataFrame(rows, dict.fromkeys(["agent", "provider", "model", "served", *_SETTINGS], pl.String))


def _methods(run: Run, agents: pl.DataFrame) -> Iterator[str | Quote]:
    manifest = run.manifest
    times = "once" if manifest.repeats == 1 else f"{manifest.repeats:,} times"
    described = [_in_words(agent) for agent in agents.head(MOST_LISTED).iter_rows(named=True)]
    others = "; the table of settings has the others" * (len(agents) > MOST_LISTED)
    yield (
        f"Each of {plural(len(run.prompts.keys), 'prompt')} was put {times} to "
        f"{plural(len(agents), 'agent')}, in a new conversation each time{_dates(run)}. The agents were: "
        f"{'; '.join(described)}{others}. Prompts were built and sent by causalrun {manifest.version}, with "
        f"the seed {manifest.seed}."
    )
    if factors := [_factor(run, name) for name in run.codebook.levels if len(run.codebook.levels[name]) > 1]:
        yield f"The design crossed {'; '.join(factors)}."
    with closing(run.prompts.lines()) as lines:  # type: ignore[type-var]
        item = run.prompts.decode(next(lines))
    yield (
        Quote(item.system[:LONGEST_QUOTE], "The system prompt of the example below.")
        if item.system
        else ("No system prompt was sent.")
    )
    cut = f" Only its first {LONGEST_QUOTE:,} characters are shown." * (len(item.prompt) > LONGEST_QUOTE)
    yield Quote(item.prompt[:LONGEST_QUOTE], f"An example prompt, for the item {item.id}.{cut}")
    for turn, message in enumerate(manifest.follow_up, 1):
        yield Quote(message[:LONGEST_QUOTE], f"The follow-up at turn {turn}.")
    if manifest.clarify:
        yield "After a reply that could not be read, the agent was asked once more for the answer alone."


def _in_words(agent: dict[str, Any]) -> str:
    if agent["provider"] == "simulated":
        return str(agent["agent"])  # Its name says that it is simulated.
    settings = [f"{key.replace('_', ' ')} {agent[key]}" for key in _SETTINGS if agent[key] is not None]
    parts = [
        agent["provider"],
        f"served as {agent['served'] or agent['model']}",
        *(settings or ["default settings"]),
    ]
    return f"{agent['agent']} ({', '.join(parts)})"


def _factor(run: Run, name: str) -> str:
    levels = [str(level) for level in run.codebook.levels[name]]
    texts = run.manifest.config.get("factors", {}).get(name, {})
    shown = [
        f"{level}: “{texts[level]:.200}”" if texts.get(level, level) != level else level for level in levels
    ]
    return f"{name} ({'sampled; ' * (name in run.codebook.sampled)}{listed(shown, MOST_LISTED)})"


def _dates(run: Run) -> str:
    """From the first and the last record of each file of the journal."""
    times = []
    for path in run.folder.glob("journal/*.jsonl"):
        with path.open("rb") as file:
            first = file.readline()
            file.seek(max(path.stat().st_size - 1_000_000, 0))
            lines = [first, *file.read().split(b"\n")[-2:]]
        for line in lines:
            try:
                times.append(datetime.fromtimestamp(orjson.loads(line)["at"], UTC))
            except (ValueError, KeyError, TypeError):  # A line that a kill cut off.
                continue
    if not times:
        return ""
    first_day, last_day = (f"{time.day} {time:%B %Y}" for time in (min(times), max(times)))
    return (
        f", on {first_day} (UTC)" if first_day == last_day else f", between {first_day} and {last_day} (UTC)"
    )

"""How far a run is, read from its folder alone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from causalrun.core.judgments import STATUSES
from causalrun.report.outputs import INDEX
from causalrun.run.judge import judged
from causalrun.run.run import Run
from causalrun.run.served import CONFIGURED
from causalrun.run.store.holds import held
from causalrun.run.store.jobs import open_jobs
from causalrun.run.store.shards import running
from causalrun.run.store.stops import read_stops

MOST_USELESS = 0.2
"""The share of a finished agent's rows that may hold no answer before the run counts as bad."""


@dataclass(frozen=True)
class OpenJob:
    agent: str
    id: str | None
    """The provider's, or None while it has not confirmed the job."""
    calls: int
    submitted: datetime


@dataclass(frozen=True)
class Status:
    study: str
    complete: bool
    """Whether no call is left and the results are not stale."""
    left: int
    """The calls that `batch` has still to make."""
    results: Literal["current", "stale", "unknown"]
    """Stale results are missing, half written or older than the replies. After shards alone it is unknown."""
    running: list[str]
    """The shards, as `I/N`, that a live process is working on. An unsharded run is `0/1`."""
    stops: dict[str, dict[str, str]]
    """For each agent that the last run left unfinished: `reason` in a word, `cause` and `remedy`."""
    useless: dict[str, float]
    """For each finished agent that has no answer in over a fifth of its rows, that share."""
    spent: float
    """US dollars, over all priced replies in the folder."""
    spent_earlier: float
    """The part of `spent` that went to agents and settings that are no longer in the config."""
    held: float
    """Dollars set aside for open batch jobs, and for calls that may have been billed without a reply."""
    budget: float | None
    jobs: list[OpenJob]
    """Batch jobs that are not yet collected."""
    agents: pl.DataFrame
    """A row each, with counts by status, tokens and cost."""


def status(run: Run) -> Status:
    live, jobs, manifest = running(run.folder), open_jobs(run.folder), run.manifest
    with judged(run) as judgments:
        counts = tally(judgments)
    totals = [run.ledger.totals_of(agent) for agent in manifest.agents]
    left = {agent.name: run.left(agent) for agent in manifest.agents}
    stops = {name: stop for name, stop in read_stops(run.folder).items() if left.get(name)}
    agents = pl.DataFrame({"agent": list(left)}).join(counts, "agent", maintain_order="left")
    agents = agents.with_columns(
        simulated=pl.Series([agent.simulated for agent in manifest.agents]),
        input_tokens=pl.Series([total.input_tokens for total in totals]),
        output_tokens=pl.Series([total.output_tokens for total in totals]),
        cost=pl.Series([total.known_cost for total in totals], dtype=pl.Float64),
        left=pl.Series(list(left.values())),
        stopped=pl.Series([stops.get(name, {}).get("reason") for name in left], dtype=pl.String),
    )
    current = run.has_results()
    stale = not current and (run.folder / INDEX).exists()
    present = {fingerprint for agent in manifest.agents for fingerprint in agent.fingerprints}
    return Status(
        study=manifest.study,
        complete=not (stale or any(left.values())),
        left=sum(left.values()),
        results="stale" if stale else "current" if current else "unknown",
        running=[f"{shard.number}/{shard.total}" for shard in live],
        stops=stops,
        useless=useless(counts, [name for name in left if not left[name]]),
        spent=sum(run.ledger.spent.values()),
        spent_earlier=sum(total.cost for key, total in run.ledger.totals.items() if key not in present),
        held=sum(held(run.folder).values()) + sum(job.ceiling or 0 for job in jobs),
        budget=manifest.budget,
        jobs=[
            OpenJob(job.agent.name, job.id, job.size, datetime.fromtimestamp(job.created, UTC))
            for job in jobs
        ],
        agents=agents.drop("useful"),
    )


def tally(judgments: pl.LazyFrame) -> pl.DataFrame:
    """The rows of each agent of the config, by status."""
    columns, status = judgments.collect_schema(), pl.col("status")
    scored = pl.col("option_mass").is_not_null() if "option_mass" in columns else pl.lit(False)
    counts = judgments.group_by(agent=CONFIGURED if CONFIGURED in columns else "agent").agg(
        pl.len().alias("rows"),
        *((status == name).sum().alias(name) for name in STATUSES),
        useful=((status == "answered") | scored).sum(),
        asked_again=pl.col("asked_again").sum() if "asked_again" in columns else pl.lit(0, pl.UInt32),
    )
    return counts.sort("agent").collect(engine="streaming")


def useless(counts: pl.DataFrame, finished: list[str]) -> dict[str, float]:
    """The share of rows without an answer, for each finished agent in which it is too large."""
    shares = counts.select("agent", share=(pl.col("rows") - pl.col("useful")) / pl.col("rows"))
    return {
        name: share for name, share in shares.iter_rows() if name in finished and share > MOST_USELESS + 1e-12
    }

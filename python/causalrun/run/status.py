"""How far a run is, read from its folder alone."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from causalrun.analysis.accounting import count_statuses
from causalrun.run.judge import judge
from causalrun.run.sources import open_run
from causalrun.run.store.holds import held
from causalrun.run.store.jobs import open_jobs
from causalrun.run.store.ledger import State
from causalrun.run.store.shards import running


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
    running: list[str]
    """The shards, as `I/N`, that a live process is working on. An unsharded run is `0/1`."""
    left: int
    """The calls that `batch` has still to make."""
    spent: float
    """US dollars, over all priced replies in the folder, those to earlier settings included."""
    held: float
    """Dollars set aside for open batch jobs, and for calls that may have been billed without a reply."""
    budget: float | None
    jobs: list[OpenJob]
    """Batch jobs that are not yet collected."""
    agents: pl.DataFrame
    """A row each, with counts by status, tokens and cost."""


def status(folder: Path) -> Status:
    live, orders = running(folder), [job.order for job in open_jobs(folder)]
    manifest, study, options, ledger = open_run(folder, {})
    pieces = [count_statuses(piece) for piece in judge(study, options, manifest, ledger)]
    counts = pl.concat(pieces).group_by("agent", maintain_order=True).sum()
    totals = [ledger.totals[agent.fingerprint] for agent in manifest.agents]
    agents = counts.with_columns(
        simulated=pl.Series([agent.simulated for agent in manifest.agents]),
        input_tokens=pl.Series([total.input_tokens for total in totals]),
        output_tokens=pl.Series([total.output_tokens for total in totals]),
        cost=pl.Series([total.known_cost for total in totals], dtype=pl.Float64),
    )
    return Status(
        study=manifest.study,
        running=[f"{shard.number}/{shard.total}" for shard in live],
        left=sum(states.count(state) for states in ledger.states.values() for state in range(State.FAILED)),
        spent=sum(ledger.spent.values()),
        held=sum(held(folder).values()) + sum(order.ceiling or 0 for order in orders),
        budget=manifest.budget,
        jobs=[
            OpenJob(order.agent.name, order.id, order.size, datetime.fromtimestamp(order.created, UTC))
            for order in orders
        ],
        agents=agents,
    )

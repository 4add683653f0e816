"""What a run would still take, in calls, tokens, money and time. Nothing is sent or stored."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from causalrun.config.plan import load_plan
from causalrun.core.calls import Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN
from causalrun.providers.base import Provider
from causalrun.run.dispatch.jobs.jobs import set_aside
from causalrun.run.dispatch.quotas import Quota, configured_limits, quota_of
from causalrun.run.dispatch.runner import Lane
from causalrun.run.dispatch.tokens import characters
from causalrun.run.dispatch.work import Work
from causalrun.run.prepare import (
    describe,
    earlier_manifest,
    open_lanes,
    open_ledger,
    run_folder,
    sweep_label,
)
from causalrun.run.store.jobs import Job, open_jobs
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import Shard

INPUT_RANGE = 0.8, 1.6
"""Around four characters a token: plain prose takes fewer tokens, and random strings many more."""
UNCAPPED_OUTPUT = 8192
"""The high estimate of thinking and answer, for an agent with no `max_tokens` and no replies yet."""
REPLIES_TO_JUDGE_BY = 20


class _Need(NamedTuple):
    calls: int
    input: float
    """Tokens a call, as are the next two."""
    output_lo: float
    output_hi: float


def estimate(
    config: Path | Mapping[str, Any],
    *,
    out: Path | None = None,
    sweep: str | None = None,
    shard: Shard | None = None,
    retry_failed: bool = False,
) -> pl.DataFrame:
    """A row for each agent. An unknown cost or time is null."""
    plan = load_plan(config, need_keys=False)
    sweep, shard = sweep_label(plan, sweep), shard or Shard()
    folder = run_folder(config, out, sweep)
    jobs = open_jobs(folder)
    with TemporaryDirectory() as scratch:
        prompts = Prompts.write(plan.study.items(plan.design, plan.run.seed), Path(scratch), shard.tag)
        manifest = describe(plan, earlier_manifest(plan, folder), prompts, sweep)
        lanes = open_lanes(plan, manifest, open_ledger(plan, manifest, folder, prompts), shard, retry_failed)
        lengths = [characters(prompts.decode(line)) for _, line in prompts.lines()]
    set_aside(jobs, (lane.work for lane in lanes))
    needs = [_need(lane, lengths) for lane in lanes]
    minutes = _minutes(lanes, needs, shard)
    rows = [
        {
            "agent": lane.work.agent.name,
            "simulated": lane.work.agent.simulated,
            "calls": need.calls,
            "input_tokens": round(need.calls * need.input),
            "output_tokens_lo": round(need.calls * need.output_lo),
            "output_tokens_hi": round(need.calls * need.output_hi),
            "cost_lo": _cost(lane.work, need.calls, need.input * INPUT_RANGE[0], need.output_lo),
            "cost_hi": _cost(lane.work, need.calls, need.input * INPUT_RANGE[1], need.output_hi),
            "minutes": minutes.get(quota_of(lane.work.agent)) if need.calls else 0.0,
            "in_jobs": lane.work.left - need.calls,
            "jobs_cost_hi": _ceiling(jobs, lane.work),
        }
        for lane, need in zip(lanes, needs, strict=True)
    ]
    floats = dict.fromkeys(("cost_lo", "cost_hi", "minutes", "jobs_cost_hi"), pl.Float64)
    return pl.DataFrame(rows, schema_overrides=floats)


def _ceiling(jobs: list[Job], work: Work) -> float | None:
    ceilings = [job.order.ceiling for job in jobs if job.order.fingerprint == work.fingerprint]
    return None if None in ceilings else sum(filter(None, ceilings))


def _need(lane: Lane, lengths: list[int]) -> _Need:
    work, cap = lane.work, lane.work.agent.max_tokens
    if isinstance(lane.provider, Provider):
        cap = lane.provider.max_output
    asks = work.asks_left()
    calls, agent, totals = int(asks.sum()), work.agent, work.totals
    low, high = 1.0, float(cap or UNCAPPED_OUTPUT + max(agent.thinking_budget or 0, 0))
    if totals.replies >= REPLIES_TO_JUDGE_BY and totals.output_tokens:
        mean = totals.output_tokens / totals.replies
        low, high = mean / 2, min(2 * mean, cap or 2 * mean)
    return _Need(calls, float(asks @ lengths) / max(calls, 1) / CHARACTERS_PER_TOKEN, low, high)


def _cost(work: Work, calls: int, taken: float, made: float) -> float | None:
    if not work.tariff:
        return None
    each = work.tariff.cost(
        Usage(input=round(taken), output=round(made), thinking=0, cache_read=0, cache_write=0)
    )
    return None if each is None else calls * each


def _minutes(lanes: list[Lane], needs: list[_Need], shard: Shard) -> dict[Quota, float]:
    """The least time that each quota's configured limits allow for all its agents."""
    used: dict[tuple[Quota, str], float] = defaultdict(float)
    live = [(lane, need) for lane, need in zip(lanes, needs, strict=True) if not lane.work.agent.batch]
    for lane, need in live:
        quota, made = quota_of(lane.work.agent), need.output_lo
        metered = lane.provider.metered_output(made) if isinstance(lane.provider, Provider) else made
        used[quota, "requests"] += need.calls
        used[quota, "tokens"] += need.calls * (need.input + metered)
    return {
        quota: shard.total * max(used[quota, meter] / limit for meter, limit in limits.items())
        for quota, limits in configured_limits(lane.work.agent for lane, _ in live).items()
        if limits
    }

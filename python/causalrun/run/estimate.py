"""What a run would still take, in calls, tokens, money and time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from causalrun.core.calls import Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN
from causalrun.core.labels import shown_cost
from causalrun.run.backlog import Backlog, Scope
from causalrun.run.conversations import Message
from causalrun.run.dispatch.quotas import configured_limits
from causalrun.run.dispatch.tokens import characters
from causalrun.run.folders import runs_in
from causalrun.run.planned import PlannedRun
from causalrun.run.store.identities import kind
from causalrun.run.store.index import Totals
from causalrun.run.store.jobs import open_jobs
from causalrun.run.store.ledger import Ledger, State
from causalrun.run.store.manifest import Manifest, StoredAgent

INPUT_RANGE = 0.8, 1.6
"""Around four characters a token: plain prose takes fewer tokens, and random strings many more."""
OUTPUT_RANGE = 0.5, 2.0
"""Around the mean of an agent's replies so far."""
REPEAT_RANGE = 0.8, 1.25
"""Around what the same calls took in an earlier sweep."""
UNCAPPED_OUTPUT = 8192
"""The high estimate of thinking and answer, for an agent with no `max_tokens` and no replies yet."""
REPLIES_TO_JUDGE_BY = 10
SWEEPS_SEARCHED = 3


class Estimate(NamedTuple):
    """For one agent. An unknown cost or time is None."""

    agent: str
    simulated: bool
    calls: int
    input_tokens: int
    output_tokens_lo: int
    output_tokens_hi: int
    cost_lo: float | None
    cost_hi: float | None
    minutes: float | None
    in_jobs: int
    jobs_cost_hi: float | None


class _Past(NamedTuple):
    totals: Totals
    repeated: bool
    """Whether these are the replies of an earlier sweep to the very same calls."""
    cut_short: bool
    """Whether a lower `max_tokens` has hidden how long replies can get."""


class _Calls(NamedTuple):
    number: int
    tokens: float
    """Of our own text, in the average call."""
    replies: float
    """How many of the agent's earlier replies the average call sends back."""


def estimates(run: PlannedRun, backlogs: Sequence[Backlog], scope: Scope) -> list[Estimate]:
    lengths = np.fromiter((characters(run.prompts.decode(line)) for line in run.prompts.lines()), np.int64)
    jobs, past, found = open_jobs(run.folder), _past(run, backlogs), []
    for agent, backlog in zip(run.manifest.agents, backlogs, strict=True):
        ceilings = [job.ceiling for job in jobs if job.fingerprint in agent.fingerprints]
        estimate = _estimate(run, backlog, scope, lengths, past.get(agent.name))
        found.append(
            estimate._replace(jobs_cost_hi=None if None in ceilings else sum(filter(None, ceilings)))
        )
    minutes = _minutes(backlogs, found, scope.part.total)
    return [
        one._replace(minutes=minutes.get(backlog.provider.quota) if one.calls else 0.0)
        for one, backlog in zip(found, backlogs, strict=True)
    ]


def total_cost(needs: Sequence[Estimate]) -> str:
    """The calls and the cost of all agents together, in words."""
    priced = [need for need in needs if need.cost_lo is not None]
    low, high = sum(need.cost_lo or 0 for need in priced), sum(need.cost_hi or 0 for need in priced)
    unpriced = sum(need.cost_lo is None and not need.simulated for need in needs)
    totals = [f"{shown_cost(low)} to {shown_cost(high)}"] if priced else []
    totals += [f"unknown for {unpriced} of {len(needs)} agents"] if unpriced else []
    return f"{sum(need.calls for need in needs):,} calls to make. Cost: {', and '.join(totals) or 'none'}."


def _estimate(
    run: PlannedRun, backlog: Backlog, scope: Scope, lengths: np.ndarray, past: _Past | None
) -> Estimate:
    agent, cap = backlog.agent, backlog.provider.max_output
    low, high = 1.0, float(cap or UNCAPPED_OUTPUT + max(agent.thinking_budget or 0, 0))
    spread = REPEAT_RANGE if past and past.repeated else OUTPUT_RANGE
    if past and past.totals.output_tokens:
        mean = past.totals.output_tokens / past.totals.replies
        low, high = spread[0] * mean, high if past.cut_short else min(spread[1] * mean, cap or np.inf)

    # Whether a reply will need clarifying is not known before it comes.
    unsure = [backlog.owned & (one.states == State.WAITING) & one.clarifies for one in backlog.messages]
    sure = _calls(run, backlog.messages, backlog.missing, lengths)
    possible = _calls(run, backlog.messages, list(map(np.logical_or, backlog.missing, unsure)), lengths)
    calls, most = (min(one.number, scope.limit or one.number) for one in (sure, possible))
    taken = sure.tokens + sure.replies * low
    inputs = taken * INPUT_RANGE[0], possible.tokens * INPUT_RANGE[1] + possible.replies * high
    if past and past.repeated and past.totals.input_tokens:
        taken = past.totals.input_tokens / past.totals.replies
        inputs = taken * spread[0], taken * spread[1]

    least, dearest = _cost(backlog, inputs[0], low), _cost(backlog, inputs[1], high)
    if past and past.totals.cost and (priced := past.totals.replies - past.totals.unpriced):
        # What was billed may be more than the list price, or less with caching.
        billed = past.totals.cost / priced
        least, dearest = min(least or np.inf, spread[0] * billed), max(dearest or 0, spread[1] * billed)
    costs = least and least * calls, dearest and dearest * most
    tokens = round(calls * taken), round(calls * low), round(most * high)
    return Estimate(agent.name, agent.simulated, calls, *tokens, *costs, None, backlog.held, None)


def _calls(run: PlannedRun, messages: list[Message], wanted: list[np.ndarray], lengths: np.ndarray) -> _Calls:
    number = text = replies = 0
    for message, slots in zip(messages, wanted, strict=True):
        asks, count = slots.reshape(-1, len(lengths)).sum(axis=0), int(slots.sum())
        number += count
        text += int(asks @ lengths) + count * sum(map(len, run.manifest.follow_up[: message.turn]))
        replies += count * (message.turn + message.clarifies)
    return _Calls(number, text / CHARACTERS_PER_TOKEN / max(number, 1), replies / max(number, 1))


def _cost(backlog: Backlog, taken: float, made: float) -> float | None:
    usage = Usage(input=round(taken), output=round(made), thinking=0, cache_read=0, cache_write=0)
    return backlog.tariff.cost(usage) if backlog.tariff else None


def _past(run: PlannedRun, backlogs: Sequence[Backlog]) -> dict[str, _Past]:
    """The replies that tell how much each agent uses: its own, or else the latest sweep's."""
    now, found = run.manifest, {}
    sweeps = (
        one for one in runs_in(run.folder.parent, "*", now.study) if one[0] != run.folder and one[1].sweep
    )
    for folder, then in islice(sweeps, SWEEPS_SEARCHED if now.sweep else 0):
        olds = {_settings(then, agent): agent for agent in then.agents}
        wanted = [one for one in now.agents if one.name not in found and _settings(now, one) in olds]
        if not wanted:
            continue
        ledger = Ledger(folder, then)
        for agent in wanted:
            old = olds[_settings(now, agent)]
            totals, calls = ledger.totals_of(old), len(run.prompts.keys)
            same = (then.prompts, then.follow_up) == (now.prompts, now.follow_up)
            if totals.replies >= min(REPLIES_TO_JUDGE_BY, calls):
                whole = totals.replies >= calls * (1 + len(now.follow_up))
                found[agent.name] = _Past(
                    totals, same and whole, then.cap(old.fingerprint) < now.cap(agent.fingerprint)
                )
    for backlog in backlogs:
        if backlog.totals.replies >= REPLIES_TO_JUDGE_BY:
            found[backlog.agent.name] = _Past(backlog.totals, repeated=False, cut_short=backlog.cut > 0)
    return found


def _settings(manifest: Manifest, agent: StoredAgent) -> bytes:
    return kind(manifest.identities[agent.fingerprint] | {"sweep": None})


def _minutes(backlogs: Sequence[Backlog], needs: Sequence[Estimate], shards: int) -> dict[Hashable, float]:
    """The least time that each quota's configured limits allow for all its agents."""
    used: dict[tuple[Hashable, str], float] = defaultdict(float)
    live = [(backlog, need) for backlog, need in zip(backlogs, needs, strict=True) if not backlog.agent.batch]
    for backlog, need in live:
        calls = max(need.calls, 1)
        use = backlog.provider.metered(need.input_tokens / calls, need.output_tokens_lo / calls, 0)
        for meter, amount in use.items():
            used[backlog.provider.quota, meter] += need.calls * amount
    return {
        quota: shards * max(used[quota, meter] / limit for meter, limit in limits.items())
        for quota, limits in configured_limits(backlog.provider for backlog, _ in live).items()
        if limits
    }

"""Which agents share a rate limit."""

from collections.abc import Iterable
from typing import TypeAlias

from causalrun.providers.agents import Agent
from causalrun.providers.base import Meter

Quota: TypeAlias = tuple[str | None, ...]


def quota_of(agent: Agent) -> Quota:
    """Providers limit each key's use of each model, unless the config names a wider quota."""
    if agent.quota:
        return (agent.quota,)
    return agent.provider, agent.base_url, agent.api_key_env, agent.model


def configured_limits(agents: Iterable[Agent]) -> dict[Quota, dict[Meter, float]]:
    """Each quota's limits per minute: the lowest that any of its agents gives."""
    quotas: dict[Quota, dict[Meter, float]] = {}
    for agent in agents:
        limits = quotas.setdefault(quota_of(agent), {})
        given: dict[Meter, float | None] = {
            "requests": agent.requests_per_minute,
            "tokens": agent.tokens_per_minute,
        }
        for meter, limit in given.items():
            if limit:
                limits[meter] = min(limit, limits.get(meter, limit))
    return quotas

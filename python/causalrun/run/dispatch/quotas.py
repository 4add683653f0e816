"""Which agents share a rate limit."""

from collections.abc import Hashable, Iterable

from causalrun.providers.base import Meter, Provider


def configured_limits(providers: Iterable[Provider]) -> dict[Hashable, dict[Meter, float]]:
    """Each quota's limits per minute: the lowest that any of its agents gives."""
    quotas: dict[Hashable, dict[Meter, float]] = {}
    for provider in providers:
        limits = quotas.setdefault(provider.quota, {})
        given: dict[Meter, float | None] = {
            "requests": provider.agent.requests_per_minute,
            "tokens": provider.agent.tokens_per_minute,
        }
        for meter, limit in given.items():
            if limit:
                limits[meter] = min(limit, limits.get(meter, limit))
    return quotas

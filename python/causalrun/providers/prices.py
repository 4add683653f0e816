"""What an agent's tokens cost, in US dollars."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from causalrun.core.calls import Usage
from causalrun.providers.agents import Agent, Price
from causalrun.providers.hosts import base_url

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_VENDORS = {"openai": "openai", "anthropic": "anthropic", "gemini": "google"}
_PRICED_FIELDS = {"service_tier": "service_tier", "serviceTier": "service_tier", "speed": "speed"}
_ORDINARY_TIERS = {"auto", "default", "standard", "standard_only", "batch", "unspecified"}
_WRITE_MARKUP = 1.25
_REGIONS = {"us": 1.1}
"""What Anthropic charges for keeping inference in one region."""


class Rates(NamedTuple):
    """Per token, for calls with more than `above` tokens of input."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    request: float = 0


@dataclass(frozen=True, slots=True)
class Tariff:
    tiers: tuple[Rates, ...]
    """Longest inputs first. The last applies to any call."""

    def cost(self, usage: Usage | None) -> float | None:
        """What a call cost, or None if the provider didn't count its tokens."""
        if usage is None or (tokens := usage["input"]) is None or (output := usage["output"]) is None:
            return None
        rates = self.tiers[0] if len(self.tiers) == 1 else next(r for r in self.tiers if tokens > r.above)
        cost = rates.request + tokens * rates.input + output * rates.output
        if read := min(usage["cache_read"] or 0, tokens):
            cost += read * (rates.cache_read - rates.input)
        if written := usage["cache_write"]:
            cost += min(written, tokens - read) * (rates.cache_write - rates.input)
        return cost

    def ceiling(self, input_tokens: float, output_tokens: float) -> float:
        """The most that a call within these counts can cost, however its input is cached."""
        most = 0.0
        for above, fresh, output, read, write, request in self.tiers:
            if input_tokens > above:
                most = max(most, request + input_tokens * max(fresh, read, write) + output_tokens * output)
        return most * (1 + 1e-12)  # `cost` rounds differently.


def tariff(agent: Agent, served: Mapping[str, str] | None = None) -> Tariff | None:
    """The agent's `price`, else its model's list price today, else None.

    `served` has the `service_tier`, `speed` or `inference_geo` that a response reports. The account's own
    settings can make these differ from what was asked for.
    """
    if agent.price:
        return _given(agent.price, agent)
    vendor, url = _VENDORS.get(agent.provider), base_url(agent)
    # Spares a local server the half second that the price list takes to load.
    if not vendor and not url.startswith("https:"):
        return None
    model = _listed(agent.model.removeprefix("models/"), vendor, url)
    fields = {**agent.extra, **(served or {})}
    listed = _list_price(model, fields, batch=agent.batch) if model else None
    if listed and (markup := _REGIONS.get(str(fields.get("inference_geo")))):
        return Tariff(
            tuple(Rates(above, *(markup * rate for rate in rates)) for above, *rates in listed.tiers)
        )
    return listed


def _given(price: Price, agent: Agent) -> Tariff:
    # Where a cache's price is left out, err on the high side.
    read = price.input if price.cache_read is None else price.cache_read
    write = price.cache_write
    if write is None:
        write = price.input * (_WRITE_MARKUP if agent.provider in ("openai", "anthropic") else 1)
    return Tariff((Rates(-1, price.input / 1e6, price.output / 1e6, read / 1e6, write / 1e6),))


def _listed(name: str, vendor: str | None, url: str) -> ModelInfo | None:
    from genai_prices.data_snapshot import get_snapshot

    prices = get_snapshot()
    try:
        seller = prices.find_provider(None, None, url)
    except LookupError:
        if not vendor:
            return None
        seller = prices.find_provider(None, vendor, None)  # A proxy is taken to charge what its vendor does.
    return seller.find_model(name.lower(), all_providers=prices.providers)


def _list_price(model: ModelInfo, fields: Mapping[str, object], *, batch: bool) -> Tariff | None:
    context = {
        key: tier
        for field, key in _PRICED_FIELDS.items()
        if (tier := str(fields.get(field, "auto")).lower()) not in _ORDINARY_TIERS
    }
    if batch:
        context["processing"] = "batch"
    now = datetime.now(UTC)
    # Asked for a rate that it lacks, the list gives the standard one.
    if any(model.get_prices(now, {key: value}) == model.get_prices(now) for key, value in context.items()):
        return None
    # Where the price changes through the day, the dearest hour's keeps a budget safe.
    hours = [model.get_prices(now.replace(hour=hour), context) for hour in range(24)]
    tariffs = [found for prices in hours if (found := _tariff_of(prices))]
    return max(tariffs, key=lambda found: found.ceiling(1, 1), default=None)


def _tariff_of(prices: ModelPrice) -> Tariff | None:
    from genai_prices.types import TieredPrices

    def rate(name: str, above: int, default: float = 0, per: float = 1e6) -> float:
        price = getattr(prices, name)
        if isinstance(price, TieredPrices):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1]
        return default if price is None else float(price) / per

    if prices.input_mtok is None or prices.output_mtok is None:
        return None
    tiered = (price for price in vars(prices).values() if isinstance(price, TieredPrices))
    tiers = []
    for above in sorted({-1, *(tier.start for price in tiered for tier in price.tiers)}, reverse=True):
        fresh, output = rate("input_mtok", above), rate("output_mtok", above)
        read, write = rate("cache_read_mtok", above, fresh), rate("cache_write_mtok", above, fresh)
        tiers.append(Rates(above, fresh, output, read, write, rate("requests_kcount", above, per=1e3)))
    return Tariff(tuple(tiers))

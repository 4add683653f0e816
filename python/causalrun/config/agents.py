"""An agent is one model at one endpoint with one set of generation settings."""

from itertools import product
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from causalrun.config.settings import Count, Number, Positive, Probability, Settings, Several, Whole

Text = Annotated[str, Field(min_length=1, max_length=200)]
Temperature = Annotated[Number, Field(ge=0)]
Dollars = Annotated[Number, Field(ge=0)]


class Price(Settings):
    """US dollars per million tokens, as this agent is billed."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class _Shared(Settings):
    """What all the agents of one entry have in common."""

    provider: Literal["openai", "anthropic", "gemini", "openai-compatible", "simulated"]
    base_url: str | None = None
    api_key_env: str | None = None
    max_tokens: Count | None = None
    extra: dict[str, JsonValue] = Field(default_factory=dict)
    """Merged into each request body."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """A simulated reasoner's own settings."""

    concurrency: Annotated[Count, Field(le=10_000)] = 100
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    quota: Text | None = None
    """Agents that name the same quota share its limits."""
    timeout: Positive = 600
    attempts: Annotated[Count, Field(le=100)] = 6
    batch: bool = False
    price: Price | None = None


class Agent(_Shared):
    name: str
    family: str
    """The name without effort, thinking budget or sampling settings: what a sweep's agents share."""
    model: str
    effort: str | None = None
    thinking_budget: int | None = None
    temperature: float | None = None
    top_p: float | None = None


class AgentEntry(_Shared):
    """An entry under `agents:`. Its lists expand into an agent for each combination."""

    name: Text | None = None
    model: Several[Text]
    effort: Several[Text] | None = None
    thinking_budget: Several[Whole] | None = None
    temperature: Several[Temperature] | None = None
    top_p: Several[Probability] | None = None

    def expand(self) -> list[Agent]:
        """The entry's agents, named `NAME/MODEL@EFFORT@t=0.7` with only the parts that tell them apart."""
        shared = {key: getattr(self, key) for key in self.model_fields_set & _Shared.model_fields.keys()}
        swept = {key: values for key in _SUFFIXES if (values := getattr(self, key))}
        agents = []
        for model, *values in product(self.model, *swept.values()):
            family = f"{self.name}/{model}" if self.name and len(self.model) > 1 else self.name or model
            chosen = dict(zip(swept, values, strict=True))
            suffixes = (_SUFFIXES[key].format(value) for key, value in chosen.items() if len(swept[key]) > 1)
            name = family + "".join(suffixes)
            agents.append(Agent(name=name, family=family, model=model, **chosen, **shared))
        return agents


_SUFFIXES = {"effort": "@{}", "thinking_budget": "@think={}", "temperature": "@t={:g}", "top_p": "@p={:g}"}

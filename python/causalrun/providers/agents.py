"""An agent is one model at one endpoint with one set of generation settings."""

import re
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self, TypeAlias
from urllib.parse import parse_qsl, urlsplit

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PlainSerializer, model_validator

from causalrun.core.labels import printable
from causalrun.core.plugins import name_of
from causalrun.core.settings import Count, Number, Positive, Probability, Settings, Several, Whole
from causalrun.providers.secrets import is_secret_name, masked_address, secret_field

MAX_AGENTS = 1000

Server: TypeAlias = Literal["vllm", "llama.cpp", "ollama", "openrouter", "azure", "deepseek"]
_USE_VARIABLE = "The config is stored with the run: put the key in a variable and name that in `api_key_env`."


# These checks never quote what they refuse, which may be a key.
def checked_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url or "#" in url:
        raise ValueError("not a web address. Write it like http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc:
        raise ValueError(f"holds a user name or password. {_USE_VARIABLE}")
    if any(name != "api-version" for name, _ in parse_qsl(parts.query, keep_blank_values=True)):
        raise ValueError(f"only `api-version` may follow a `?`. {_USE_VARIABLE}")
    return url


def _variable(name: object) -> str:
    # Some keys are legal names, such as gsk_... or bare hexadecimal. No word of a real name is so long.
    if not (isinstance(name, str) and re.fullmatch(r"(?!AIza|.*[^_]{25})[A-Za-z_][A-Za-z0-9_]*", name)):
        raise ValueError("give the name of a variable, such as MY_API_KEY, with no `$`, and never the key.")
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not (value.isascii() and value.isprintable()):
            raise ValueError("a header has a character that HTTP forbids. Keep to one line of plain ASCII.")
        if is_secret_name(name) or secret_field(value, name):
            raise ValueError(f"{name} carries a credential. {_USE_VARIABLE}")
    return {name.lower(): value for name, value in headers.items()}


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    if secret := secret_field(fields):
        raise ValueError(f"{secret} carries a credential. {_USE_VARIABLE}")
    return fields


def _request_fields(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        orjson.dumps(extra)
    except TypeError as error:
        raise ValueError(f"cannot be sent as JSON ({error}). Correct that value.") from None
    return _without_secrets(extra)


def _one_line(text: str) -> str:
    if text != printable(text).strip():
        raise ValueError(f"found {text!r}. Remove the line break, control character or outer spaces.")
    return text


Text = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_one_line)]
Address = Annotated[str, AfterValidator(checked_address), PlainSerializer(masked_address)]
"""Written to a file, it has any key in its path masked."""
Tokens = Annotated[Whole, Field(le=10_000_000)]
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

    provider: Annotated[Text, BeforeValidator(lambda given: name_of("providers", given))]
    base_url: Address | None = None
    moved_from: Several[Address] | None = None
    """Earlier addresses of the same server, whose stored replies still count."""
    api_key_env: Annotated[str, BeforeValidator(_variable)] | None = None
    api: Literal["responses", "chat"] | None = None
    """Which of OpenAI's two formats to speak."""
    server: Server | None = None
    """Whose dialect an `openai-compatible` endpoint speaks, where its address doesn't tell."""
    max_tokens: Annotated[Tokens, Field(ge=1)] | None = None
    thinking_summary: bool = False
    logprobs: bool = False
    """Whether to ask for token probabilities, and keep them."""
    constrain: bool = False
    """Whether to limit a reply to the item's options."""
    extra: Annotated[dict[str, JsonValue], AfterValidator(_request_fields)] = Field(default_factory=dict)
    """Merged into each request body."""
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = Field(default_factory=dict)
    parameters: Annotated[dict[str, Any], AfterValidator(_without_secrets)] = Field(default_factory=dict)
    """A simulated reasoner's or a plugin's own settings."""

    concurrency: Annotated[Count, Field(le=10_000)] = 100
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    quota: Text | None = None
    """Agents that name the same quota share its limits."""
    timeout: Positive = 600
    """Seconds for which a call may be silent."""
    stream: bool | None = None
    """By default, only calls that may be long are streamed."""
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

    @property
    def simulated(self) -> bool:
        return self.provider == "simulated"


class AgentEntry(_Shared):
    """An entry under `agents:`. Its lists expand into an agent for each combination."""

    name: Text | None = None
    model: Several[Text]
    effort: Several[Text] | None = None
    thinking_budget: Several[Annotated[Tokens, Field(ge=-1)]] | None = None
    """0 turns thinking off, and -1 leaves the amount to the model."""
    temperature: Several[Temperature] | None = None
    top_p: Several[Probability] | None = None

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        count = prod(len(getattr(self, key) or [None]) for key in ("model", *_SUFFIXES))
        if count > MAX_AGENTS:
            raise ValueError(
                f"its lists make {count:,} agents, over the limit of {MAX_AGENTS:,}. Shorten them."
            )
        return self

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


_SUFFIXES = {
    "effort": "@{}",
    "thinking_budget": "@think={}",
    "temperature": "@t={:.15g}",
    "top_p": "@p={:.15g}",
}

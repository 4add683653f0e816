"""What servers are known to accept and then drop, which would leave two agents with one behaviour."""

from collections.abc import Iterator

from causalrun.core.calls import Request
from causalrun.providers.agents import Agent, Server
from causalrun.providers.base import Json, Problem
from causalrun.providers.http.values import as_object

# ChatCompletionRequest in Ollama's openai/openai.go. Any other field is dropped without a word.
_OLLAMA_FIELDS = {
    *("model", "max_tokens", "seed", "stop", "temperature", "top_p", "frequency_penalty", "presence_penalty"),
    *(
        "response_format",
        "tools",
        "reasoning",
        "reasoning_effort",
        "logprobs",
        "top_logprobs",
        "stream_options",
    ),
}
_SAMPLING = ("temperature", "top_p", "frequency_penalty", "presence_penalty")
_DEEPSEEK_EFFORTS = (None, "none", "low", "high", "max")
_DEEPSEEK_MERGES = {"minimal": "low", "medium": "high", "xhigh": "high", "ultra": "max"}

SMALLEST_CONTEXT = 2048


def dropped(server: Server | None, agent: Agent, fields: Json) -> Iterator[Problem]:
    """`fields` are those of the agent's requests."""
    if server == "ollama":
        yield from _at_ollama(agent, fields)
    elif server == "deepseek":
        yield from _at_deepseek(agent, fields)
    elif server == "llama.cpp" and agent.effort not in (None, "none"):
        yield (
            "effort",
            "llama.cpp acts only on `none`. Use `thinking_budget`, or the server's --reasoning flags.",
        )


def _at_ollama(agent: Agent, fields: Json) -> Iterator[Problem]:
    if "gpt-oss" in agent.model.lower():
        if agent.effort not in (None, "low", "medium", "high"):
            yield "effort", f"Ollama has no `{agent.effort}` for gpt-oss. Use low, medium or high."
    elif agent.effort not in (None, "none", "medium"):
        yield "effort", "Ollama only turns this model's thinking off or on. Use `none` or `medium`."
    if agent.provider == "openai" and agent.api != "chat":
        return
    if "max_completion_tokens" in fields:
        yield "max_tokens", "Ollama ignores it in OpenAI's own format. Use `provider: openai-compatible`."
    for name in sorted(agent.extra.keys() - _OLLAMA_FIELDS):
        yield "extra", f"Ollama ignores {name} in a request. Remove it, and set it in a Modelfile."


def _at_deepseek(agent: Agent, fields: Json) -> Iterator[Problem]:
    if agent.effort not in _DEEPSEEK_EFFORTS:
        level = f"`{_DEEPSEEK_MERGES[agent.effort]}`" if agent.effort in _DEEPSEEK_MERGES else "another level"
        yield "effort", f"DeepSeek treats `{agent.effort}` as {level}. Use none, low, high or max."
    if agent.constrain:
        yield "constrain", "DeepSeek cannot limit a reply to its options. Remove it."
    for name in _SAMPLING:
        if name in fields and _deepseek_thinks(agent.model, agent.effort, agent.extra):
            setting = "extra" if name in agent.extra else name
            yield setting, f"DeepSeek ignores {name} while it thinks. Remove it, or set `effort: none`."


def _deepseek_thinks(model: str, effort: str | None, extra: Json) -> bool:
    if switch := as_object(extra.get("thinking")).get("type"):
        return bool(switch != "disabled")
    return effort != "none" if effort else model != "deepseek-chat"


def as_served(identity: Json) -> Json:
    """An identity at DeepSeek, with its effort as merged and without the settings that had no effect."""
    effort = identity.get("effort")
    thinks = _deepseek_thinks(identity["model"], effort, identity.get("extra", {}))
    kept = {name: value for name, value in identity.items() if not (thinks and name in _SAMPLING)}
    return kept | {"effort": _DEEPSEEK_MERGES.get(effort, effort)} if effort else kept


def was_cut(request: Request, tokens: int, server: Server | None) -> bool:
    """Whether a prompt of which the server counted so many tokens cannot have been read whole."""
    characters = len(request.item.prompt) + len(request.item.system or "") + sum(map(len, request.turns))
    # English has 4 to 5 characters a token. A count that fills a usual context exactly needs less proof.
    if characters <= 4 * tokens or (server != "ollama" and characters < 4 * SMALLEST_CONTEXT):
        return False
    fills = any(0 <= SMALLEST_CONTEXT * 2**power - tokens <= 4 for power in range(-2, 8))
    return characters > tokens * (4.5 if fills else 8)

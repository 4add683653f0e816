"""What some Gemini models are reported to accept and then ignore."""

import re
from collections.abc import Iterator

from causalrun.providers.agents import Agent
from causalrun.providers.base import Json, Problem
from causalrun.providers.http.values import as_object

_FIXED_SAMPLING = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]-flash|flash(-lite)?-latest)")
_ALWAYS_THINKS = re.compile(r"gemini-3\.[78]-flash(?!-lite)")


def dropped(agent: Agent, fields: Json) -> Iterator[Problem]:
    """`fields` are those of the agent's requests."""
    if _FIXED_SAMPLING.search(agent.model):
        for field, setting in {"temperature": "temperature", "topP": "top_p", "topK": "extra"}.items():
            if field in as_object(fields.get("generationConfig")):
                yield setting, f"{agent.model} accepts {field} and then ignores it. Remove it."
    if (agent.effort == "none" or agent.thinking_budget == 0) and _ALWAYS_THINKS.search(agent.model):
        setting = "effort" if agent.effort else "thinking_budget"
        yield setting, f"{agent.model} thinks even when told not to. Use `effort: low`."


def as_served(identity: Json) -> Json:
    """An identity without the settings that had no effect."""
    ignored = ("temperature", "top_p") if _FIXED_SAMPLING.search(identity["model"]) else ()
    return {name: value for name, value in identity.items() if name not in ignored}

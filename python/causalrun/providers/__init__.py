"""A file per API: build a request, read a reply, classify an error."""

from collections.abc import Iterator

from causalrun.providers.agents import Agent
from causalrun.providers.anthropic import Anthropic
from causalrun.providers.compatible import Compatible
from causalrun.providers.gemini import Gemini
from causalrun.providers.hosts import host_of
from causalrun.providers.openai import Chat, Responses
from causalrun.providers.remote import Remote


def make_provider(agent: Agent, key: str | None) -> Remote:
    """The provider of any agent but a simulated one."""
    apis: dict[str, type[Remote]] = {
        "openai": Chat if agent.api == "chat" else Responses,
        "openai-compatible": Compatible,
        "anthropic": Anthropic,
        "gemini": Gemini,
    }
    return apis[agent.provider](agent, key)


def key_variable(agent: Agent) -> str | None:
    """The variable that must hold the agent's key, or None if it sends none.

    A vendor's usual variable serves only for that vendor's own host, so that a mistyped or borrowed
    `base_url` is never sent a key that the config doesn't name.
    """
    host = host_of(agent)
    return agent.api_key_env or (host.key_variable if host else None)


def problems(agent: Agent) -> Iterator[tuple[str, str]]:
    """The key and a message for each setting that the agent's provider cannot honour, or lacks."""
    if agent.provider == "openai-compatible" and not agent.base_url:
        yield "base_url", "missing. Give the server's address, such as http://127.0.0.1:8000/v1."
    else:
        yield from make_provider(agent, None).problems()


def cautions(agent: Agent) -> Iterator[str]:
    """A sentence for each setting that is sent, but that the service is reported to ignore."""
    return make_provider(agent, None).cautions()

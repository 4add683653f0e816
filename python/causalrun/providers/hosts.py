"""The hosted services that can be recognised by their address."""

from typing import NamedTuple
from urllib.parse import urlsplit

from causalrun.providers.agents import Agent, Server

DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}


class Host(NamedTuple):
    key_variable: str
    server: Server | None = None


_AZURE = Host("AZURE_OPENAI_API_KEY", "azure")
_DOMAINS = {
    "api.openai.com": Host("OPENAI_API_KEY"),
    "api.anthropic.com": Host("ANTHROPIC_API_KEY"),
    "generativelanguage.googleapis.com": Host("GEMINI_API_KEY"),
    "openrouter.ai": Host("OPENROUTER_API_KEY", "openrouter"),
    "api.deepseek.com": Host("DEEPSEEK_API_KEY", "deepseek"),
    "openai.azure.com": _AZURE,
    "cognitiveservices.azure.com": _AZURE,
    "services.ai.azure.com": _AZURE,
}


def base_url(agent: Agent) -> str:
    return agent.base_url or DEFAULT_URLS.get(agent.provider, "")


def host_of(agent: Agent) -> Host | None:
    """The service that the agent reaches over HTTPS, if it is a known one."""
    url = urlsplit(base_url(agent))
    if url.scheme != "https":
        return None
    return next((host for name, host in _DOMAINS.items() if f".{url.hostname}".endswith(f".{name}")), None)

"""The hosted services that can be recognised by their address."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from causalrun.core.errors import InputError
from causalrun.providers.agents import Agent, Server, checked_address

DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
_ADDRESS_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
}
_OLLAMA_PORT = 11434


class Host(NamedTuple):
    key_variable: str
    server: Server | None = None
    """None for a vendor's own API."""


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


def server_of(agent: Agent) -> Server | None:
    """Whose dialect of OpenAI's formats the agent's endpoint speaks, where that is known."""
    if agent.server:
        return agent.server
    if host := host_of(agent):
        return host.server
    return "ollama" if urlsplit(base_url(agent)).port == _OLLAMA_PORT else None


def redirected(agent: Agent, variables: Mapping[str, str]) -> Agent:
    """The agent at the gateway that the vendor's SDK would use, which gets the vendor's usual key."""
    variable, vendor = _ADDRESS_VARIABLES.get(agent.provider, ""), host_of(agent)
    if agent.base_url or not vendor or not variables.get(variable):
        return agent
    try:
        address = checked_address(variables[variable])
    except ValueError as error:
        raise InputError(f"{variable}: {error}") from None
    moved = {
        "base_url": address,
        "api_key_env": agent.api_key_env or vendor.key_variable,
        "moved_from": [*(agent.moved_from or ()), base_url(agent)],
    }
    return agent.model_copy(update=moved)

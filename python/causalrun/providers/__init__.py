"""Whoever answers a request: a vendor's API, a local server, a simulated agent or a plugin."""

from collections.abc import Iterator, Mapping

from causalrun.core import plugins
from causalrun.core.errors import InputError
from causalrun.providers.agents import Agent
from causalrun.providers.base import Problem, Provider
from causalrun.providers.identities import canonical, redacted
from causalrun.providers.plugin import plugin_provider
from causalrun.providers.simulated import Reasoner, Simulated

__all__ = ["BUILT_IN", "Provider", "build_provider", "canonical", "check_agent", "redacted"]

BUILT_IN = {
    "openai": "causalrun.providers.openai.responses:Responses",
    "anthropic": "causalrun.providers.anthropic.messages:Anthropic",
    "gemini": "causalrun.providers.gemini.content:Gemini",
    "openai-compatible": "causalrun.providers.openai.compatible:Compatible",
    "simulated": "causalrun.providers.simulated:Simulated",
}


def build_provider(agent: Agent, variables: Mapping[str, str], reasoner: Reasoner | None = None) -> Provider:
    """The agent's provider. `variables` is the environment, and `reasoner` answers for a simulated agent."""
    if agent.simulated:
        return Simulated(agent, variables, reasoner)
    found = plugins.find("providers", agent.provider)
    if agent.provider not in BUILT_IN:
        return plugin_provider(found, agent, variables)
    provider: Provider = found.build(agent, variables)
    return provider


def check_agent(agent: Agent, variables: Mapping[str, str], *, need_key: bool = True) -> Iterator[Problem]:
    """Each setting that the agent's provider lacks or cannot honour, and what it needs in order to send."""
    try:
        provider = build_provider(agent, variables)
    except InputError as error:
        yield from (("provider", problem) for problem in error.problems)
        return
    yield from provider.problems()
    if need_key:
        yield from provider.access_problems()

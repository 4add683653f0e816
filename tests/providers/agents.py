from causalrun.core.items import Item
from causalrun.providers import make_provider
from causalrun.providers.agents import AgentEntry

KEY = "sk-test-0123456789"
PROMPT = "Is é → E? " * 3
ITEM = Item("one", PROMPT, {})
SHARED = "The story so far. " * 600
LONG = Item("long", SHARED + "And the question?", {}, shared=len(SHARED))

ENTRIES = {
    "compatible": {"provider": "openai-compatible", "base_url": "http://127.0.0.1:8000/v1"},
    "chat": {"provider": "openai", "api": "chat"},
    "responses": {"provider": "openai"},
    "anthropic": {"provider": "anthropic"},
    "gemini": {"provider": "gemini"},
}


def agent(format=None, **settings):
    [only] = AgentEntry.model_validate({"model": "m"} | ENTRIES.get(format, {}) | settings).expand()
    return only


def provider(format=None, key=KEY, **settings):
    """Only for building and reading. Tests that send take their `base_url` from a local server."""
    return make_provider(agent(format, **settings), key)

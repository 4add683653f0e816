"""The vendors' batch APIs."""

from causalrun.providers.batches.anthropic import AnthropicBatches
from causalrun.providers.batches.base import Batches, Wire
from causalrun.providers.batches.gemini import GeminiBatches
from causalrun.providers.batches.openai import OpenAIBatches
from causalrun.providers.remote import Remote


def batches_of(provider: Remote, wire: Wire) -> Batches:
    apis: dict[str, type[Batches]] = {
        "openai": OpenAIBatches,
        "anthropic": AnthropicBatches,
        "gemini": GeminiBatches,
    }
    return apis[provider.agent.provider](provider, wire)

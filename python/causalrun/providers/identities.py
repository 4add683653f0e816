"""Which differences between two agents leave their replies the same."""

import re

from causalrun.providers import secrets
from causalrun.providers.base import Json
from causalrun.providers.gemini import models
from causalrun.providers.openai import servers

# Fields and headers for billing and bookkeeping. Fingerprints are made without these, so the two sets can
# never change. Whatever else turns out to be neutral goes in `canonical`.
NEUTRAL_FIELDS = {
    "metadata",
    "prompt_cache_key",
    "prompt_cache_options",
    "safety_identifier",
    "serviceTier",
    "service_tier",
    "store",
    "user",
}
NEUTRAL_HEADERS = {
    "anthropic-workspace-id",
    "http-referer",
    "openai-organization",
    "openai-project",
    "user-agent",
    "x-goog-user-project",
    "x-title",
}
# Any other header may choose a model or a host behind a gateway, as may one that has a word of the second.
_TRACKING = re.compile(
    r"trac(e|k)|request-?id|correlation|session|baggage|referer|title|metadata|propert|tags?\b|label|cost|billing"
    r"|(^|-)(user|team|project|org|organi[sz]ation|client|app|application|run|job|experiment|lab|source)(-|$)"
)
_ROUTING = re.compile(r"model|provider|route|target|deployment|config|beta|version|prompt|host|url")
_LOOPBACK = re.compile(r"(?<=://)(localhost|\[::1\]|0\.0\.0\.0)(?=[:/]|$)")


def redacted(identity: Json) -> Json:
    """An identity that an earlier version stored, with any key in it masked as it would be today."""
    safe: Json = secrets.masked_fields(identity)
    if "endpoint" in safe:
        safe["endpoint"] = secrets.masked_address(safe["endpoint"])
    return safe


def canonical(identity: Json) -> Json:
    """Equal for identities that differ only in the name of this machine, or in headers that track calls.

    Settings that a vendor ignores don't count either, so that removing one keeps what was bought with it.
    """
    same = redacted(identity)
    if same.get("format") == "gemini-generate-content":
        same = models.as_served(same)
    elif same.get("endpoint", "").startswith("https://api.deepseek.com"):
        same = servers.as_served(same)
    if "endpoint" in same:
        same["endpoint"] = _LOOPBACK.sub("127.0.0.1", same["endpoint"])
    headers = same.pop("headers", {})
    kept = {name: headers[name] for name in headers if _ROUTING.search(name) or not _TRACKING.search(name)}
    return same | {"headers": kept} if kept else same

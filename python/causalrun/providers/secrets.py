"""Telling keys and passwords from other text, to keep them out of files and messages."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

SHORTEST = 8
MARK = "[key]"

_NAME = re.compile(
    r"(api|access|subscription|auth|private)[-_]?(key|token)|authorization|secret|password|credential|cookie",
    re.I,
)
_INNOCENT_NAME = re.compile(r"cache|idempot|(eos|bos|pad|stop)_", re.I)
_KNOWN_KEY = re.compile(
    r"(Bearer |sk-|AIza|eyJ)[\w.+/=-]{12,}|(Basic |g?sk_|xai-|hf_|pplx-)[A-Za-z\d+/=]{20,}"
)
# Names, such as a deployment's, are short words and dates. A token is one long run, or a UUID.
_OPAQUE = re.compile(r"(?=[a-z]*\d)[a-z\d]{16}|[a-z]{24}|[\da-f]{8}(-[\da-f]{4}){3}|secret", re.I)
_PASSWORD_IN_ADDRESS = re.compile(r"(?<=://)[^/\s@]+(?=@)")


def is_secret_name(name: str) -> bool:
    return bool(_NAME.search(name) or re.search(r"(key|token|auth)$", name, re.I))


def secret_field(value: Any, name: str = "") -> str | None:
    """The name of the first field, at any depth, that holds a credential."""
    if isinstance(value, dict):
        return next(filter(None, (secret_field(inner, str(key)) for key, inner in value.items())), None)
    if isinstance(value, list):
        return next(filter(None, (secret_field(inner, name) for inner in value)), None)
    return name if _is_secret(name, value) else None


def _is_secret(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    likely = is_secret_name(name) and not _INNOCENT_NAME.search(name) and len(value) >= 2 * SHORTEST
    named = likely or _NAME.search(name)
    return bool(named or _KNOWN_KEY.fullmatch(value) or _PASSWORD_IN_ADDRESS.search(value))


def masked_fields(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: masked_fields(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked_fields(inner, name) for inner in value]
    return _mask(value) if _is_secret(name, value) else value


def tokens_in(url: str) -> list[str]:
    """The parts of an address's path that may be a key, as some gateways take it there."""
    parts = urlsplit(url).path.split("/")
    return [part for part in parts if _KNOWN_KEY.match(part) or _OPAQUE.search(part)]


def masked_address(url: str) -> str:
    for token in tokens_in(url):
        url = url.replace(f"/{token}", f"/{_mask(token)}")
    return url


def _mask(secret: str) -> str:
    """Different secrets stay different, since they may lead to different models."""
    if re.fullmatch(r"hidden-[\da-f]{8}", secret):
        return secret
    return f"hidden-{sha256(secret.encode()).hexdigest()[:8]}"


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MARK)
    return _PASSWORD_IN_ADDRESS.sub(MARK, text) if "@" in text else text


def key_problem(variable: str, key: str | None) -> str | None:
    if not key:
        return f"{variable} is not set. Export it, or put `{variable}=...` in a .env file beside the config."
    if not (key.isascii() and key.isprintable()):
        return f"{variable} holds a character that no key has, such as a line break. Copy the key again."
    return None

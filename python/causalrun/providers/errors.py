"""What an error response means, as far as all APIs agree."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import orjson

from causalrun.providers.base import Action, Json
from causalrun.providers.values import as_object, as_objects


class Verdict(NamedTuple):
    action: Action
    remedy: str = ""


THROTTLE = Verdict(Action.THROTTLE)
RETRY = Verdict(Action.RETRY)
BAD_ITEM = Verdict(Action.FAIL_ITEM)
REJECTED = Verdict(Action.REJECTED, "Correct or remove the setting that the message names.")
NO_MONEY = Verdict(Action.STOP, "Add credit or raise the spending limit with the provider.")
NO_QUOTA = Verdict(Action.STOP, "Wait until the quota resets, or ask the provider to raise it.")
BAD_KEY = Verdict(Action.STOP, "Check the key, and that its account may use this model.")
NO_KEY = Verdict(Action.STOP, "No key was sent. Name the variable that holds it in `api_key_env`.")
NOT_FOUND = Verdict(Action.STOP, "Check `model`, and any `base_url`: most end in /v1.")
REDIRECTED = Verdict(Action.STOP, "Redirects are not followed. Set `base_url` to the final address.")

_BY_STATUS = {
    401: BAD_KEY,
    402: NO_MONEY,
    403: BAD_KEY,
    404: NOT_FOUND,
    405: NOT_FOUND,
    408: RETRY,
    409: RETRY,
    410: NOT_FOUND,
    413: BAD_ITEM,
    429: THROTTLE,
}
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long"
    r"|maximum model length|input token count",
    re.I,
)
_CAP_TOO_HIGH = re.compile(r"max_\w*tokens\W* is too large", re.I)


def by_status(status: int, message: str) -> Verdict:
    """The verdict where the API's own fields say nothing more."""
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if 300 <= status < 400:
        return REDIRECTED
    if not 400 <= status < 500:
        return RETRY
    return BAD_ITEM if _TOO_LONG.search(message) and not _CAP_TOO_HIGH.search(message) else REJECTED


def error_in(payload: object) -> Json:
    """The block that describes the error, wherever this server puts it."""
    outer = as_object(payload) or next(iter(as_objects(payload)), {})
    error = outer.get("error") or outer.get("detail") or outer
    if not isinstance(error, dict):
        return {"message": str(error)}
    return error


def parse_error(body: bytes) -> Json:
    try:
        return error_in(orjson.loads(body))
    except orjson.JSONDecodeError:
        return {"message": body.decode(errors="replace")}


def positive(text: object) -> float | None:
    """A header's number. Some servers send 0 or -1 to say nothing."""
    try:
        number = float(str(text))
    except ValueError:
        return None
    return number if 0 < number < 1e15 else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from a hint in milliseconds, in seconds or as a date."""
    if milliseconds := positive(headers.get("retry-after-ms")):
        return milliseconds / 1000
    hint = headers.get("retry-after")
    if hint == "0":
        return 0
    if seconds := positive(hint):
        return seconds
    if moment := timestamp(hint):
        # By the server's clock where it gives one, as ours may be off.
        return positive(moment - (timestamp(headers.get("date")) or time.time()))
    return None


def timestamp(http_date: str | None) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date or "")
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

"""What an error means. Vendors keep adding codes and gateways wrap them, so they are read by kind."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import orjson

from causalrun.providers.base import Action, Json
from causalrun.providers.http.values import as_object, as_objects, as_text


class Verdict(NamedTuple):
    action: Action
    remedy: str = ""
    blocked: str | None = None
    """The category, if this is a refusal of the content and no fault."""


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

GAVE_UP = {408, 499, 502, 504, 524}
"""A gateway that gave up waiting does not stop the model behind it, so the call may be billed."""

_BY_STATUS = {
    401: BAD_KEY,
    402: NO_MONEY,
    404: NOT_FOUND,
    405: NOT_FOUND,
    407: Verdict(Action.STOP, "Check the password in HTTP_PROXY or ALL_PROXY."),
    408: RETRY,
    409: RETRY,
    410: NOT_FOUND,
    413: BAD_ITEM,
    429: THROTTLE,
    499: RETRY,
}

# The machine-readable words of an error, also where a gateway has quoted the vendor's JSON inside its own.
_CODE = re.compile(r"""(?:type|code|status|reason|quota_?id)\\*["']\s*:\s*\\*["']([a-z][\w.-]*)""", re.I)
_SHORT_PERIOD = re.compile(r"per[ _-]?(min|sec)|\b[RT]P[MS]\b|concurren|in.flight", re.I)
_LONG_PERIOD = re.compile(r"per[ _-]?(day|week|month)|daily|weekly|monthly|\b[RT]PD\b", re.I)
_LIMIT = re.compile(r"limit|quota|exceed|allowance", re.I)
_MONEY_CODE = re.compile(
    r"(?<!thinking_)(?<!reasoning_)(?<!token_)budget(?!_tokens)|billing|spend|credit|(?<!load_)balance|payment"
    r"|arrear|insufficient_(quota|funds)|current_quota|usage_limit",
    re.I,
)
# Even a per-minute limit's message may speak of quota and billing, so those words alone prove nothing.
_MONEY_WORDS = re.compile(
    r"(?<!thinking )(?<!token )budget (limit )?(has been |is |was )?(exceeded|exhausted|reached)"
    r"|exceeded ?((your|its|the|monthly|daily) )*budget|credit balance|credits are depleted|out of credit"
    r"|(insufficient|not enough) (account )?(credit|balance|funds)|spend(ing)? (cap|limit)|usage limit"
    r"|billing (hard limit|is not active)",
    re.I,
)
_BLOCK_CODE = re.compile(
    r"content_?(filter|block)|(bio|cyber|content|usage|misalignment|responsibleai)_?policy|moderation|guardrail"
    r"|data_inspection|prohibited_content|safety_violation",
    re.I,
)
_BLOCK_WORDS = re.compile(
    r"content ?(filter|(management )?policy|moderation|exists risk)|safety system"
    r"|(prompt|input|content|request|message|output|response) (was|has been|is) flagged",
    re.I,
)
# A refusal is final, so a barred account or a filter that is down must never pass for one.
_NO_BLOCK = re.compile(r"suspended|terminated|deactivated|banned|unavailable|timed?.?out|filter_error", re.I)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum model length|input token count"
    r"|string_above_max_length|invalid_prompt",
    re.I,
)
_ACCESS = re.compile(r"(\b|_)key\b|account|permission|authenticat|authoriz", re.I)
_CAP_TOO_HIGH = re.compile(r"max_\w*tokens\W* is too large", re.I)
_MAX_SEARCHED = 20_000


class Error(NamedTuple):
    status: int
    fields: Json
    message: str
    codes: str
    """Each code at any depth, separated by spaces."""
    wait: float | None

    @classmethod
    def of(cls, status: int, fields: Json, headers: Mapping[str, str]) -> "Error":
        whole = str(fields)[:_MAX_SEARCHED]
        message = as_text(fields.get("message")) or str(fields or "no message")
        if inner := as_text(as_object(fields.get("metadata")).get("raw")):  # OpenRouter, quoting its host.
            message = f"{message}: {inner}"
        delay = re.search(r"""retryDelay\W+([\d.]+)s""", whole)
        wait = (delay and positive(delay[1])) or retry_after(headers)
        return cls(status, fields, message, " ".join(_CODE.findall(whole)), wait)

    def by_kind(self) -> Verdict | None:
        """A spent budget or quota, or blocked content, under whichever status it comes."""
        codes, words = self.codes, self.message[:_MAX_SEARCHED]
        if self.status == 402 and self.wait:  # OpenRouter, while calls in flight hold all the credit.
            return THROTTLE
        if _LONG_PERIOD.search(codes):
            return NO_QUOTA
        if not _SHORT_PERIOD.search(codes):
            if _MONEY_CODE.search(codes):
                return NO_MONEY
            if _MONEY_WORDS.search(words) and not _SHORT_PERIOD.search(words):
                return NO_MONEY
            # The period that is named first is the one that ran out.
            long, short = _LONG_PERIOD.search(words), _SHORT_PERIOD.search(words)
            if long and _LIMIT.search(words) and not (short and short.start() < long.start()):
                return NO_QUOTA
            if "quota" in codes.lower() and not (self.wait or short or self.status == 429):
                return NO_QUOTA
        if self.status not in (400, 403, 422, 451, 500) or _NO_BLOCK.search(f"{codes} {words}"):
            return None
        reasons = as_object(self.fields.get("metadata")).get("reasons")  # OpenRouter's moderation.
        category = next(filter(_BLOCK_CODE.search, codes.split()), None)
        if category or reasons or _BLOCK_WORDS.search(words):
            named = ", ".join(map(str, reasons)) if isinstance(reasons, list) else None
            return Verdict(Action.FAIL_ITEM, blocked=named or category or "content_filter")
        return None

    def by_status(self, advice: str | None) -> Verdict:
        """`advice` is the server's x-should-retry."""
        words = f"{self.codes} {self.message[:_MAX_SEARCHED]}"
        if self.status in _BY_STATUS:
            verdict = _BY_STATUS[self.status]
        elif self.status == 403:
            # A firewall may bar one prompt, which would otherwise stop every run at the same place.
            verdict = BAD_KEY if _ACCESS.search(words) else BAD_KEY._replace(action=Action.REJECTED)
        elif 300 <= self.status < 400:
            verdict = REDIRECTED
        elif not 400 <= self.status < 500:
            verdict = RETRY
        else:
            verdict = BAD_ITEM if _TOO_LONG.search(words) and not _CAP_TOO_HIGH.search(words) else REJECTED
        if advice == "true" and verdict != THROTTLE:
            return RETRY
        return {RETRY: REJECTED, THROTTLE: NO_QUOTA}.get(verdict, verdict) if advice == "false" else verdict


def error_in(payload: object) -> Json:
    """The block that describes the error, wherever this server puts it."""
    outer = as_object(payload) or next(iter(as_objects(payload)), {})
    error = outer.get("error") or outer.get("detail") or outer
    if not isinstance(error, dict):
        return {"code": outer.get("code"), "type": outer.get("type"), "message": str(error)}
    return error_in(error) if isinstance(error.get("error"), dict) else error


def parse_error(body: bytes) -> Json:
    try:
        return error_in(orjson.loads(body))
    except (orjson.JSONDecodeError, RecursionError):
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

"""What a reply means in any format: how it ended, and whether it is what was asked for."""

import re
from collections.abc import Iterable
from itertools import groupby

import orjson

from causalrun.core.calls import Outcome, Reply, TokenChoice
from causalrun.providers.base import Json
from causalrun.providers.http.values import as_number, as_object, as_objects, as_text

TOP_LOGPROBS = 20
"""The most that the APIs give."""
WITH_ALTERNATIVES = 4
"""How many of a reply's first and last words keep them, and of its first and last mentions of an option.
Keeping those of every token would make a reply 100 times its size."""
_NEGLIGIBLE = -14.0
"""A log-probability below one in a million."""

_REASONS: dict[Outcome, str] = {
    "complete": "stop end complete completed done finished eos eos_token end_turn stop_sequence",
    "truncated": "length model_length max_tokens max_output_tokens token_limit model_context_window_exceeded"
    " reasoning_deadline_exceeded continuation",
    "refused": "refusal content_filter content_filtered guardrail_intervened sensitive safety recitation"
    " language blocklist prohibited_content spii escalation model_armor",
}
OUTCOMES = {reason: outcome for outcome, reasons in _REASONS.items() for reason in reasons.split()}
"""By the reason for stopping, in lower case. An unknown reason is never taken for a complete reply."""
INTERRUPTED = {"error", "abort", "insufficient_system_resource", "network_error"}

_VENDORS_MODEL = re.compile(r"(gpt|claude|gemini)-|o\d")
_DATE = re.compile(r"-(\d{3}|\d\d-\d\d)")
_VERSION = re.compile(r"(-(\d{4}-\d\d-\d\d|\d{8}|\d\d-\d{4}|\d\d-\d\d|\d{3,4}|0|preview|exp))+$")


def fills(reply: Reply, cap: int) -> bool:
    """Whether the cap has cut a reply, whatever the server says. Some leave thinking outside the cap."""
    output, thinking = (reply.usage["output"] or 0, reply.usage["thinking"] or 0) if reply.usage else (0, 0)
    return cap in (output, output - thinking) or (output > cap and not reply.stop)


def is_vendors(model: str) -> bool:
    return bool(_VENDORS_MODEL.match(model.removeprefix("models/")))


def is_version(served: str, asked: str) -> bool:
    """Whether a vendor's name for the model that answered is the one asked for, or a snapshot of it."""
    served, asked = (name.lower().removeprefix("models/") for name in (served, asked))
    if served == asked or asked.endswith("-latest"):
        return True
    both_dated = _DATE.search(served) and _DATE.search(asked)
    # OpenAI's bare version numbers stand for its Sol models.
    stem = _VERSION.sub("", asked)
    return not both_dated and _VERSION.sub("", served) in (stem, f"{stem}-sol")


def answer_schema(options: Iterable[str]) -> Json:
    """An object, since not every API takes a bare string."""
    answer = {"type": "string", "enum": list(options)}
    fields = {"properties": {"answer": answer}, "required": ["answer"], "additionalProperties": False}
    return {"type": "object", **fields}


def unwrap(reply: Reply, options: tuple[str, ...]) -> None:
    """Leaves the bare answer of a constrained reply. A whole one is complete, even at the cap."""
    try:
        answer = as_text(as_object(orjson.loads(reply.text)).get("answer"))
    except orjson.JSONDecodeError:
        answer = ""
    whole = answer or [option for option in options if option.startswith(reply.text)] == [reply.text]
    reply.text = answer or reply.text
    if whole and reply.outcome == "truncated":
        reply.outcome = "complete"


def strays(reply: Reply, options: tuple[str, ...]) -> bool:
    """Whether a complete reply is none of the options."""
    allowed = {option.rstrip(".").lower() for option in options}
    return (
        bool(allowed)
        and reply.outcome == "complete"
        and reply.text.strip().rstrip(".").lower() not in allowed
    )


def token_choice(chosen: Json, likeliest: object, field: str) -> TokenChoice:
    """One place in a reply. `field` is the API's name for a log-probability."""
    # Google's JSON leaves out a zero, and the chosen token may be missing from the likeliest.
    entries = as_objects(likeliest)
    token = as_text(chosen.get("token"))
    if all(entry.get("token") != token for entry in entries):
        entries.append(chosen)
    values = ((as_text(entry.get("token")), as_number(entry.get(field, 0))) for entry in entries)
    return token, [
        (word, round(value, 4)) for word, value in values if value is not None and value > _NEGLIGIBLE
    ]


def compact(tokens: list[TokenChoice], text: str, options: tuple[str, ...]) -> list[TokenChoice]:
    """The tokens of `text`, without thinking or JSON around it. Those without alternatives are joined."""
    start = "".join(token for token, _ in tokens).rfind(text) if text else -1
    if start >= 0:
        inside, place = [], 0
        for entry in tokens:
            if start - len(entry[0]) < place < start + len(text):
                inside.append(entry)
            place += len(entry[0])
        tokens = inside
    words = [place for place, (token, _) in enumerate(tokens) if any(map(str.isalnum, token))]
    answers = {"yes", "no", *map(str.lower, options)}
    named = [place for place in words if tokens[place][0].strip(" \n*\"'()").lower() in answers]
    ends = {
        place for found in (words, named) for place in found[:WITH_ALTERNATIVES] + found[-WITH_ALTERNATIVES:]
    }
    kept: list[TokenChoice] = []
    for whole, places in groupby(range(len(tokens)), ends.__contains__):
        run = [tokens[place] for place in places]
        kept += run if whole else [("".join(token for token, _ in run), [])]
    return kept

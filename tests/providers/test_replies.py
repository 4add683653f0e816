"""Replies and errors in the shapes that the APIs are known to send, and in shapes that they shouldn't."""

import time
from email.utils import formatdate

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.providers.base import Action, Failure
from tests.providers.agents import KEY, provider
from tests.servers import ERRORS, FORMATS, formats

THROTTLE, RETRY, STOP, FAIL_ITEM, REJECTED = Action
TOKENS = {"input": 9, "output": 5, "thinking": 2, "cache_read": 3, "cache_write": 1}


def api_of(format):
    return format.replace("compatible", "chat")


def read(api, payload):
    return api.accepted(api.read(payload))


def chat(content, stop="stop", usage=None, **message):
    return {"choices": [{"message": {"content": content, **message}, "finish_reason": stop}], "usage": usage}


def message(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def text(words):
    return {"type": "text", "text": words}


# The format, the payload, and the outcome, text and thinking, or what to do about it.
REPLIES = [
    ("compatible", {"choices": [{"message": {"content": "7"}}]}, ("complete", "7", None)),
    ("compatible", chat("7", None, {"completion_tokens": 100}), ("truncated", "7", None)),
    ("compatible", chat(7), ("complete", "7", None)),
    ("compatible", chat("7", "tool_calls"), ("failed", "7", None)),
    ("compatible", chat("7", reasoning="why"), ("complete", "7", "why")),
    ("compatible", chat("\n<think>\n3 or 4\n</think>\n\n7"), ("complete", "7", "3 or 4")),
    ("compatible", chat("3 or 4</think>7"), ("complete", "7", "3 or 4")),
    ("compatible", chat("<think>3 or", "length"), ("truncated", "", "3 or")),
    ("compatible", chat("7 <think>a</think>"), ("complete", "7 <think>a</think>", None)),
    (
        "compatible",
        chat([{"type": "thinking", "thinking": [text("why")]}, text("7")]),
        ("complete", "7", "why"),
    ),
    ("compatible", chat(None, "length"), ("truncated", "", None)),
    ("compatible", chat("", usage={"completion_tokens": 1}), RETRY),
    ("compatible", chat(None, "content_filter"), ("refused", "", None)),
    ("compatible", chat("", None), RETRY),
    ("compatible", chat("", usage={"completion_tokens": 0}), RETRY),
    ("compatible", chat("7", "error"), RETRY),
    ("compatible", chat("7", "insufficient_system_resource"), RETRY),
    ("compatible", {"choices": [{"message": {}, "error": {"code": 429, "message": "busy"}}]}, THROTTLE),
    ("compatible", {"error": {"code": 402, "message": "Insufficient credits"}}, STOP),
    ("compatible", {"error": "model crashed"}, RETRY),
    ("compatible", {"choices": []}, RETRY),
    ("chat", chat(None, refusal="No."), ("refused", "No.", None)),
    (
        "responses",
        {"status": "completed", "output": [message("Let me see 3.", phase="commentary"), message("7")]},
        ("complete", "7", None),
    ),
    ("responses", {"status": "incomplete", "incomplete_details": {"reason": "new"}}, ("failed", "", None)),
    (
        "responses",
        {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
        ("refused", "", None),
    ),
    ("responses", {"status": "failed", "error": {"code": "server_error"}}, RETRY),
    ("responses", {"status": "failed", "error": {"code": "rate_limit_exceeded"}}, THROTTLE),
    ("responses", {"status": "failed", "error": {"code": "context_length_exceeded"}}, FAIL_ITEM),
    ("responses", {"status": "cancelled"}, RETRY),
    (
        "anthropic",
        {"content": [{"type": "redacted_thinking"}, text("6"), text("7")], "stop_reason": "stop_sequence"},
        ("complete", "67", None),
    ),
    (
        "anthropic",
        {"content": [text("7")], "stop_reason": "schema_enforcement_failed"},
        ("failed", "7", None),
    ),
    ("anthropic", {"content": [], "stop_reason": "model_context_window_exceeded"}, ("truncated", "", None)),
    ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, ("refused", "", None)),
    ("gemini", {"candidates": [{"finishReason": "CONTINUATION"}]}, ("truncated", "", None)),
    ("gemini", {"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}, ("failed", "", None)),
    ("gemini", {"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]}, STOP),
    *[(format, {}, RETRY) for format in FORMATS],
]


@pytest.mark.parametrize(("format", "payload", "expected"), REPLIES)
def test_replies(format, payload, expected):
    try:
        reply = read(provider(format, max_tokens=100), payload)
    except Failure as failure:
        assert failure.action is expected
    else:
        assert (reply.outcome, reply.text, reply.thinking) == expected


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"prompt_tokens": "12", "completion_tokens": 3.0, "prompt_tokens_details": None}, (12, 3, None)),
        ({"prompt_tokens": -1, "completion_tokens": True}, (None, None, None)),
        ({"prompt_tokens": 12, "completion_tokens": 3, "prompt_cache_hit_tokens": 8}, (12, 3, 8)),
        ({"prompt_tokens": 12, "completion_tokens": 3, "total_tokens": 115}, (12, 103, None)),
    ],
)
def test_usage_of_compatible_servers(counts, expected):
    usage = provider("compatible").read(chat("7", usage=counts)).usage
    assert (usage["input"], usage["output"], usage["cache_read"]) == expected


ACTIONS = dict.fromkeys(ERRORS, STOP) | {
    "rate_limit": THROTTLE,
    "overloaded": RETRY,
    "server": RETRY,
    "bad_parameter": REJECTED,
    "too_long": FAIL_ITEM,
}


@pytest.mark.parametrize("format", FORMATS)
def test_each_kind_of_error_in_a_response_or_inside_a_200(format):
    for kind, action in ACTIONS.items():
        status, headers, body = formats.error(api_of(format), kind, retry_after=1.5)
        failure = provider(format).classify(status, headers, orjson.dumps(body))
        assert (failure.action, failure.wait) == (action, 1.5), kind
        assert failure.remedy or action not in (STOP, REJECTED)
        with pytest.raises(Failure) as inside:
            provider(format).read(body)
        assert inside.value.action is action, kind


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


def too_large(limit, requested):
    return error(f"Request too large for m on tokens per min (TPM): Limit {limit}, Requested {requested}.")


OTHER_ERRORS = [
    ("chat", 429, {}, too_large(30_000, 50_000), FAIL_ITEM),
    ("chat", 429, {}, too_large(30_000, 500), THROTTLE),
    ("chat", 429, {}, too_large(90, 500), STOP),
    ("chat", 429, {}, error(code="project_spend_limit_exceeded"), STOP),
    ("chat", 429, {}, error(code="slow_down"), THROTTLE),
    ("chat", 400, {"X-Should-Retry": "true"}, error(), RETRY),
    ("chat", 500, {"X-Should-Retry": "false"}, error(), REJECTED),
    ("chat", 409, {}, error(), RETRY),
    ("chat", 307, {}, "", STOP),
    ("anthropic", 413, {}, "<html>", FAIL_ITEM),
    ("anthropic", 402, {}, error(type="billing_error"), STOP),
    ("anthropic", 400, {}, error("You have reached your specified API usage limits."), STOP),
    ("gemini", 429, {}, [error(status="RESOURCE_EXHAUSTED")], THROTTLE),
    ("gemini", 429, {}, error("Quota exceeded for metric: requests, limit: 0"), STOP),
    ("gemini", 400, {}, error(status="FAILED_PRECONDITION"), STOP),
    ("compatible", 402, {"Retry-After": "2"}, error(code=402), THROTTLE),
    ("compatible", 402, {}, error(code=402), STOP),
    ("compatible", 403, {}, error(code=403, metadata={"reasons": ["violence"]}), FAIL_ITEM),
    ("compatible", 400, {}, error(code="content_filter"), FAIL_ITEM),
    (
        "compatible",
        400,
        {},
        {"object": "error", "message": "This model's maximum context length is 4096"},
        FAIL_ITEM,
    ),
    (
        "compatible",
        400,
        {},
        error("'max_tokens' is too large: 9000. The maximum context length is 4096"),
        REJECTED,
    ),
    ("compatible", 400, {}, error("the request exceeds the available context size"), FAIL_ITEM),
    ("compatible", 422, {}, {"detail": [{"msg": "bad field"}]}, REJECTED),
    ("compatible", 404, {}, {"error": "model 'm' not found"}, STOP),
    ("compatible", 524, {}, "<html>", RETRY),
]


@pytest.mark.parametrize(("format", "status", "headers", "body", "action"), OTHER_ERRORS)
def test_other_errors(format, status, headers, body, action):
    raw = body.encode() if isinstance(body, str) else orjson.dumps(body)
    assert provider(format, max_tokens=100).classify(status, headers, raw).action is action


def test_retry_hints():
    def wait(**headers):
        return provider("chat").classify(429, {n.replace("_", "-"): v for n, v in headers.items()}, b"").wait

    assert wait(retry_after_ms="250", retry_after="1") == 0.25
    assert wait(retry_after=formatdate(1030, usegmt=True), date=formatdate(1000, usegmt=True)) == 30
    assert 500 < wait(retry_after=formatdate(time.time() + 600, usegmt=True)) <= 600
    for hint in ("-1", "nan", "inf", "soon", "", formatdate(1000)):
        assert wait(retry_after=hint) is None
    assert wait(retry_after="0") == 0


def test_limit_headers():
    stated = formats.limit_headers("anthropic", requests=50, input_tokens=30_000, output_tokens=8000)
    assert provider("anthropic").limits(stated) == {
        "requests": 50,
        "input_tokens": 30_000,
        "output_tokens": 8000,
    }
    assert provider("chat").limits(formats.limit_headers("chat", requests=-1, tokens=900)) == {"tokens": 900}


def test_tokens_count_against_limits_as_each_vendor_says():
    counted = {format: provider(format, max_tokens=100).metered(50, 7, 30)["tokens"] for format in FORMATS}
    assert counted == {"compatible": 57, "chat": 150, "responses": 150, "anthropic": 27, "gemini": 50}
    assert provider("anthropic").metered(50, 7, 30)["input_tokens"] == 20


def test_a_message_is_one_short_line_with_no_part_of_the_key():
    body = orjson.dumps(error("\x1b[2J\n" + "x" * 485 + KEY + "y" * 300_000))
    failure = provider("chat").classify(401, {}, body)
    assert failure.message.isprintable() and len(failure.message) < 600 and KEY[:5] not in failure.message
    assert "api_key_env" in provider("chat", key=None).classify(401, {}, body).remedy


LEAVES = st.none() | st.booleans() | st.integers(-5, 2**63) | st.floats(-9, 1e300) | st.text(max_size=5)
ANYTHING = LEAVES | st.lists(LEAVES, max_size=2) | st.dictionaries(st.text(max_size=3), LEAVES, max_size=2)


def spoiled(data, value):
    """`value` with one of its parts, at any depth, replaced by something else."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 4)):
        place = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[place] = spoiled(data, value[place])
        return value
    return data.draw(ANYTHING)


@pytest.mark.parametrize("format", FORMATS[1:])
@given(data=st.data())
def test_any_type_in_any_field_gives_a_sound_reply_or_a_failure(format, data):
    api = provider(format)
    payload = formats.REPLIES[format]("m", "7", "complete", "why", TOKENS)
    status, _, body = formats.error(format, data.draw(st.sampled_from(ERRORS)), retry_after=1)
    for _ in range(3):
        payload, body = spoiled(data, payload), spoiled(data, body)
        assert api.classify(status, {}, orjson.dumps(body)).message
        for candidate in filter(lambda value: isinstance(value, dict), (payload, body)):
            try:
                reply = read(api, candidate)
            except Failure:
                continue
            assert isinstance(reply.text, str)
            assert all(isinstance(field, str | None) for field in (reply.thinking, reply.stop, reply.model))
            assert all(n is None or (type(n) is int and 0 <= n < 4e9) for n in (reply.usage or {}).values())

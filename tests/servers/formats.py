"""Replies and errors as each API writes them."""

FORMATS = ("compatible", "chat", "responses", "anthropic", "gemini")


def chat_reply(model, text, stop, thinking, tokens):
    message = {"role": "assistant", "content": text or None, "refusal": None}
    if stop == "refused":
        message |= {"content": None, "refusal": text or "I can't help with that."}
    if thinking:
        message["reasoning_content"] = thinking
    reason = {"complete": "stop", "refused": "stop", "truncated": "length"}.get(stop, stop)
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": tokens["input"],
            "completion_tokens": tokens["output"],
            "total_tokens": tokens["input"] + tokens["output"],
            "prompt_tokens_details": {
                "cached_tokens": tokens["cache_read"],
                "cache_write_tokens": tokens["cache_write"],
            },
            "completion_tokens_details": {"reasoning_tokens": tokens["thinking"]},
        },
    }


def responses_reply(model, text, stop, thinking, tokens):
    output = []
    if thinking:
        output.append(
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": thinking}]}
        )
    part = {"type": "output_text", "text": text, "annotations": []}
    if stop == "refused":
        part = {"type": "refusal", "refusal": text or "I can't help with that."}
    if text or stop == "refused":
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        output.append(message | {"content": [part]})
    reason = {"complete": None, "refused": None, "truncated": "max_output_tokens"}.get(stop, stop)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1_800_000_000,
        "model": model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": tokens["input"],
            "output_tokens": tokens["output"],
            "total_tokens": tokens["input"] + tokens["output"],
            "input_tokens_details": {
                "cached_tokens": tokens["cache_read"],
                "cache_write_tokens": tokens["cache_write"],
            },
            "output_tokens_details": {"reasoning_tokens": tokens["thinking"]},
        },
    }


def anthropic_reply(model, text, stop, thinking, tokens):
    content = [{"type": "thinking", "thinking": thinking, "signature": "c2ln"}] if thinking else []
    content += [{"type": "text", "text": text}] if text else []
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}.get(
            stop, stop
        ),
        "stop_sequence": None,
        "usage": {
            "input_tokens": tokens["input"] - tokens["cache_read"] - tokens["cache_write"],
            "cache_read_input_tokens": tokens["cache_read"],
            "cache_creation_input_tokens": tokens["cache_write"],
            "output_tokens": tokens["output"],
            "output_tokens_details": {"thinking_tokens": tokens["thinking"]},
        },
    }


def gemini_reply(model, text, stop, thinking, tokens):
    parts = [{"text": thinking, "thought": True}] if thinking else []
    parts += [{"text": text}] if text else []
    counts = {
        "promptTokenCount": tokens["input"],
        "cachedContentTokenCount": tokens["cache_read"],
        "candidatesTokenCount": tokens["output"] - tokens["thinking"],
        "thoughtsTokenCount": tokens["thinking"],
        "totalTokenCount": tokens["input"] + tokens["output"],
    }
    candidate = {
        "content": {"role": "model"} | ({"parts": parts} if parts else {}),
        "finishReason": {"complete": "STOP", "truncated": "MAX_TOKENS", "refused": "SAFETY"}.get(stop, stop),
    }
    return {
        "candidates": [candidate],
        "usageMetadata": {name: count for name, count in counts.items() if count},
        "modelVersion": model,
        "responseId": "r1",
    }


REPLIES = {
    "chat": chat_reply,
    "responses": responses_reply,
    "anthropic": anthropic_reply,
    "gemini": gemini_reply,
}

_INVALID = "invalid_request_error"
_GEMINI_QUOTA = "You exceeded your current quota, please check your plan and billing details."
# Status, type, message and any further fields.
_OPENAI = {
    "rate_limit": (
        429,
        "requests",
        "Rate limit reached on requests per min.",
        {"code": "rate_limit_exceeded"},
    ),
    "overloaded": (503, "server_error", "The server is overloaded.", {"code": "server_is_overloaded"}),
    "server": (500, "server_error", "The server had an error.", {}),
    "no_credit": (
        429,
        "insufficient_quota",
        "You exceeded your current quota.",
        {"code": "insufficient_quota"},
    ),
    "daily_quota": (
        429,
        "requests",
        "Rate limit reached on requests per day.",
        {"code": "rate_limit_exceeded"},
    ),
    "bad_key": (401, _INVALID, "Incorrect API key provided.", {"code": "invalid_api_key"}),
    "unknown_model": (404, _INVALID, "The model does not exist.", {"code": "model_not_found"}),
    "bad_parameter": (
        400,
        _INVALID,
        "Unsupported parameter: 'temperature'.",
        {"code": "unsupported_parameter"},
    ),
    "too_long": (400, _INVALID, "Your input is too big for this model.", {"code": "context_length_exceeded"}),
}
_ANTHROPIC = {
    "rate_limit": (429, "rate_limit_error", "This request would exceed your rate limit.", {}),
    "overloaded": (529, "overloaded_error", "Overloaded", {}),
    "server": (500, "api_error", "Internal server error", {}),
    "no_credit": (400, _INVALID, "Your credit balance is too low to access the Anthropic API.", {}),
    "daily_quota": (
        429,
        "rate_limit_error",
        "Capped.",
        {"details": {"error_code": "enforced_spend_limit_reached"}},
    ),
    "bad_key": (401, "authentication_error", "invalid x-api-key", {}),
    "unknown_model": (404, "not_found_error", "model: unknown", {}),
    "bad_parameter": (400, _INVALID, "temperature: Extra inputs are not permitted", {}),
    "too_long": (400, _INVALID, "prompt is too long: 250000 tokens > 200000 maximum", {}),
}


def _detail(kind, **fields):
    return {"@type": f"type.googleapis.com/google.rpc.{kind}", **fields}


def _quota(period):
    return [
        _detail("QuotaFailure", violations=[{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}])
    ]


_GEMINI = {
    "rate_limit": (429, "RESOURCE_EXHAUSTED", _GEMINI_QUOTA, _quota("Minute")),
    "overloaded": (503, "UNAVAILABLE", "The model is overloaded.", []),
    "server": (500, "INTERNAL", "An internal error has occurred.", []),
    "no_credit": (429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted.", []),
    "daily_quota": (429, "RESOURCE_EXHAUSTED", _GEMINI_QUOTA, _quota("Day")),
    "bad_key": (
        400,
        "INVALID_ARGUMENT",
        "API key not valid.",
        [_detail("ErrorInfo", reason="API_KEY_INVALID")],
    ),
    "unknown_model": (404, "NOT_FOUND", "The model is not found for API version v1.", []),
    "bad_parameter": (400, "INVALID_ARGUMENT", "Thinking level is not supported for this model.", []),
    "too_long": (400, "INVALID_ARGUMENT", "The input token count exceeds the maximum allowed.", []),
}
ERRORS = tuple(_OPENAI)


def error(api, kind, message=None, retry_after=None):
    """The status, headers and body of an error."""
    if api == "gemini":
        status, name, usual, details = _GEMINI[kind]
        if retry_after is not None:
            details = [*details, _detail("RetryInfo", retryDelay=f"{retry_after}s")]
        fields = {"code": status, "status": name, "message": message or usual, "details": details}
        return status, {}, {"error": fields}
    status, name, usual, more = (_ANTHROPIC if api == "anthropic" else _OPENAI)[kind]
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    body = {"error": {"type": name, "message": message or usual, **more}}
    return status, headers, body | ({"type": "error"} if api == "anthropic" else {})


def limit_headers(api, **per_minute):
    """Headers that state limits, such as `requests=600`. Gemini has none."""
    if api == "gemini":
        return {}
    name = "anthropic-ratelimit-{}-limit" if api == "anthropic" else "x-ratelimit-limit-{}"
    return {name.format(meter.replace("_", "-")): str(limit) for meter, limit in per_minute.items()}


def add_logprobs(api, payload, tokens):
    """`tokens` are each generated token, with the log-probabilities of the likeliest at its place."""
    if api == "gemini":
        payload["candidates"][0]["logprobsResult"] = {
            "chosenCandidates": [{"token": token, "logProbability": top[token]} for token, top in tokens],
            "topCandidates": [
                {"candidates": [{"token": word, "logProbability": value} for word, value in top.items()]}
                for _, top in tokens
            ],
        }
        return

    def entry(token, top):
        return {"token": token, "logprob": top[token], "bytes": list(token.encode())}

    entries = [
        entry(token, top) | {"top_logprobs": [entry(word, top) for word in top]} for token, top in tokens
    ]
    if api == "chat":
        payload["choices"][0]["logprobs"] = {"content": entries, "refusal": None}
    else:
        payload["output"][-1]["content"][0]["logprobs"] = entries

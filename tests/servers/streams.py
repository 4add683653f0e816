"""A whole reply as the events that each API would stream for it."""

import orjson


def _pieces(text):
    return [text[start : start + 3] for start in range(0, len(text or ""), 3)]


def _chat(payload):
    [choice], usage = payload["choices"], payload["usage"]
    around = {name: payload[name] for name in ("id", "created", "model")} | {
        "object": "chat.completion.chunk"
    }
    deltas = [{"role": "assistant"}]
    for field in ("reasoning_content", "content", "refusal"):
        deltas += [{field: piece} for piece in _pieces(choice["message"].get(field))]
    for delta in deltas:
        yield around | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}], "usage": None}
    ending = {
        "index": 0,
        "delta": {},
        "finish_reason": choice["finish_reason"],
        "logprobs": choice.get("logprobs"),
    }
    yield around | {"choices": [ending]}
    yield around | {"choices": [], "usage": usage}
    yield "[DONE]"


def _responses(payload):
    events = [("created", {"response": payload | {"status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(payload["output"]):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0, "logprobs": []}
        for part in item.get("content", ()):
            events += [("output_text.delta", place | {"delta": piece}) for piece in _pieces(part.get("text"))]
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((payload["status"], {"response": payload}))
    for number, (kind, fields) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _anthropic(payload):
    usage = payload["usage"]
    start = {"content": [], "stop_reason": None, "stop_details": None}
    start["usage"] = usage | {"output_tokens": 1, "output_tokens_details": None}
    yield {"type": "message_start", "message": payload | start}
    for index, block in enumerate(payload["content"]):
        kind = block["type"]
        yield {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}}
        yield {"type": "ping"}
        for piece in _pieces(block[kind]):
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": f"{kind}_delta", kind: piece},
            }
        yield {"type": "content_block_stop", "index": index}
    delta = {name: payload.get(name) for name in ("stop_reason", "stop_sequence", "stop_details")}
    counts = {"input_tokens": None} | {
        name: usage[name] for name in ("output_tokens", "output_tokens_details")
    }
    yield {"type": "message_delta", "delta": delta, "usage": counts}
    yield {"type": "message_stop"}


def _gemini(payload):
    [candidate] = payload["candidates"]
    for part in candidate["content"].get("parts", ()):
        for piece in _pieces(part["text"]):
            content = {"role": "model", "parts": [part | {"text": piece}]}
            yield payload | {"candidates": [{"content": content}], "usageMetadata": {"promptTokenCount": 1}}
    yield payload | {"candidates": [candidate | {"content": {"role": "model", "parts": [{"text": ""}]}}]}


def encoded(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return name + b"data: " + orjson.dumps(event) + b"\n\n"


def events(api, payload):
    """As bytes on the wire."""
    stream = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}[api]
    return [encoded(event) for event in stream(payload)]

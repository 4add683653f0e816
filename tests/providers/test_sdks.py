"""Our requests equal those of the vendors' SDKs, and the SDKs read our servers' replies as we do."""

import asyncio
from contextlib import closing
from dataclasses import replace

import anthropic
import openai
import orjson
import pytest
from google import genai
from pydantic.alias_generators import to_camel

from tests.providers.agents import ITEM, KEY, LONG, PROMPT, SHARED, answering, ask, outcome, provider, request
from tests.servers import ERRORS, streams
from tests.servers.batches import BatchServer
from tests.servers.server import respond

USER = [{"role": "user", "content": PROMPT}]
BRIEFED = replace(ITEM, system="Be brief.")
SAMPLING = {"temperature": 0, "top_p": 0.9}
TAIL = LONG.prompt[LONG.shared :]
BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
AUTHENTICATION = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "anthropic-version")


@pytest.fixture(scope="module")
def server():
    with BatchServer() as started:
        yield started


@pytest.fixture(scope="module")
def sdk(server):
    options = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}
    with (
        openai.OpenAI(base_url=f"{server.url}/v1", **options) as gpt,
        anthropic.Anthropic(base_url=server.url, **options) as claude,
        closing(genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": server.url})) as google,
    ):

        def gemini(model="test-model", contents=PROMPT, stream=False, **config):
            config["automatic_function_calling"] = {"disable": True}
            generate = google.models.generate_content_stream if stream else google.models.generate_content
            return generate(model=model, contents=contents, config=config)

        def asking(create, **usual):
            return lambda **given: create(**{"model": "test-model"} | usual | given)

        yield {
            "chat": asking(gpt.chat.completions.create, messages=USER),
            "compatible": asking(gpt.chat.completions.create, messages=USER, stream=False),
            "responses": asking(gpt.responses.create, input=PROMPT, store=False),
            "anthropic": asking(claude.messages.create, messages=USER, max_tokens=16_384),
            "gemini": gemini,
            "clients": (gpt, claude, google),
        }


def canonical(value):
    """Google's JSON takes either spelling of a field's name, and its SDK uses both."""
    if isinstance(value, dict):
        return {to_camel(name) if "_" in name else name: canonical(inner) for name, inner in value.items()}
    return [canonical(inner) for inner in value] if isinstance(value, list) else value


def on_the_wire(request, body):
    headers = {name: request.headers.get(name) for name in AUTHENTICATION}
    if "x-goog-api-key" in request.headers and body:
        body = {name: value for name, value in canonical(body).items() if value != {}}
    return request.method, request.path, dict(request.query), headers, body


def split(kind, mark):
    return [
        {"role": "user", "content": [{"type": kind, "text": SHARED, **mark}, {"type": kind, "text": TAIL}]}
    ]


# The format, the item, our settings, and the SDK's arguments.
REQUESTS = [
    *[(format, ITEM, {}, {}) for format in ("compatible", "chat", "responses", "anthropic", "gemini")],
    *[(format, ITEM, SAMPLING, SAMPLING) for format in ("compatible", "chat", "responses", "gemini")],
    ("compatible", ITEM, {"max_tokens": 9, "effort": "low"}, {"max_tokens": 9, "reasoning_effort": "low"}),
    (
        "compatible",
        LONG,
        {"model": "gpt-6"},
        {"model": "gpt-6", "messages": [{"role": "user", "content": LONG.prompt}]},
    ),
    (
        "chat",
        BRIEFED,
        {"max_tokens": 9, "effort": "high", "extra": {"seed": 1}},
        {
            "max_completion_tokens": 9,
            "reasoning_effort": "high",
            "seed": 1,
            "messages": [{"role": "system", "content": "Be brief."}, *USER],
        },
    ),
    (
        "chat",
        LONG,
        {"model": "gpt-5.6-sol"},
        {
            "model": "gpt-5.6-sol",
            "messages": split("text", BREAKPOINT),
            "prompt_cache_options": {"mode": "explicit"},
        },
    ),
    (
        "responses",
        BRIEFED,
        {"max_tokens": 99, "effort": "low", "thinking_summary": True, "extra": {"store": True}},
        {
            "max_output_tokens": 99,
            "reasoning": {"effort": "low", "summary": "auto"},
            "store": True,
            "instructions": "Be brief.",
        },
    ),
    (
        "responses",
        LONG,
        {"model": "gpt-6.3-astra", "extra": {"prompt_cache_options": {"ttl": "12h"}}},
        {
            "model": "gpt-6.3-astra",
            "input": split("input_text", BREAKPOINT),
            "prompt_cache_options": {"mode": "explicit", "ttl": "12h"},
        },
    ),
    ("responses", LONG, {"model": "gpt-5.5"}, {"model": "gpt-5.5", "input": LONG.prompt}),
    (
        "anthropic",
        BRIEFED,
        {"max_tokens": 99, "effort": "max", "thinking_summary": True},
        {
            "max_tokens": 99,
            "output_config": {"effort": "max"},
            "thinking": {"type": "adaptive", "display": "summarized"},
            "system": "Be brief.",
        },
    ),
    (
        "anthropic",
        ITEM,
        {"thinking_budget": 2000},
        {"max_tokens": 18_384, "thinking": {"type": "enabled", "budget_tokens": 2000}},
    ),
    ("anthropic", ITEM, {"thinking_budget": -1}, {"thinking": {"type": "adaptive"}}),
    ("anthropic", ITEM, {"effort": "none"}, {"thinking": {"type": "disabled"}}),
    (
        "anthropic",
        ITEM,
        SAMPLING,
        {"extra_body": SAMPLING, "extra_headers": {"anthropic-version": "2023-06-01"}},
    ),
    ("anthropic", LONG, {}, {"messages": split("text", {"cache_control": {"type": "ephemeral"}})}),
    (
        "gemini",
        BRIEFED,
        {
            "max_tokens": 99,
            "effort": "low",
            "thinking_summary": True,
            "extra": {"generationConfig": {"seed": 1}},
        },
        {
            "max_output_tokens": 99,
            "thinking_config": {"thinking_level": "LOW", "include_thoughts": True},
            "seed": 1,
            "system_instruction": "Be brief.",
        },
    ),
    ("gemini", ITEM, {"thinking_budget": 512}, {"thinking_config": {"thinking_budget": 512}}),
    ("gemini", ITEM, {"effort": "none"}, {"thinking_config": {"thinking_budget": 0}}),
    (
        "gemini",
        ITEM,
        {"model": "models/gemini-pro-latest"},
        {"model": "gemini-pro-latest", "http_options": {"api_version": "v1beta"}},
    ),
]


@pytest.mark.parametrize(("format", "item", "settings", "arguments"), REQUESTS)
def test_requests_equal_the_sdks(server, sdk, format, item, settings, arguments):
    answering(server, lambda call: call.reply())
    sdk[format](**arguments)
    ask(server.agent(format, **settings), item)
    theirs, ours = (on_the_wire(call.request, call.body) for call in server.calls[-2:])
    assert ours == theirs
    assert server.calls[-1].prompt == item.prompt


TURNS = ("Yes.", "Are you sure?")
TALK = [*USER, {"role": "assistant", "content": TURNS[0]}, {"role": "user", "content": TURNS[1]}]
OPTIONS = ("Yes", "No")
SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string", "enum": ["Yes", "No"]}},
    "required": ["answer"],
    "additionalProperties": False,
}
NAMED = {"name": "answer", "schema": SCHEMA, "strict": True}
FORMATTED = {"response_format": {"type": "json_schema", "json_schema": NAMED}}
ROLES = {"user": "user", "assistant": "model"}
LOGPROBS, CONSTRAIN = {"logprobs": True}, {"constrain": True}

# The format, our settings, the turns, and the SDK's arguments.
FEATURES = [
    *[(format, {}, TURNS, {"messages": TALK}) for format in ("compatible", "chat", "anthropic")],
    ("responses", {}, TURNS, {"input": TALK}),
    (
        "gemini",
        {},
        TURNS,
        {"contents": [{"role": ROLES[m["role"]], "parts": [{"text": m["content"]}]} for m in TALK]},
    ),
    *[(format, LOGPROBS, (), {"logprobs": True, "top_logprobs": 20}) for format in ("compatible", "chat")],
    ("chat", LOGPROBS | {"extra": {"top_logprobs": 5}}, (), {"logprobs": True, "top_logprobs": 5}),
    ("responses", LOGPROBS, (), {"include": ["message.output_text.logprobs"], "top_logprobs": 20}),
    ("gemini", LOGPROBS, (), {"response_logprobs": True, "logprobs": 20}),
    *[(format, CONSTRAIN, (), FORMATTED) for format in ("compatible", "chat")],
    ("compatible", CONSTRAIN | {"server": "ollama"}, (), FORMATTED),
    (
        "compatible",
        CONSTRAIN | {"server": "openrouter"},
        (),
        FORMATTED | {"extra_body": {"provider": {"require_parameters": True}}},
    ),
    (
        "compatible",
        CONSTRAIN | {"server": "vllm"},
        (),
        {"extra_body": {"structured_outputs": {"choice": OPTIONS}}},
    ),
    (
        "compatible",
        CONSTRAIN | {"server": "llama.cpp"},
        (),
        {"extra_body": {"grammar": 'root ::= "Yes" | "No"'}},
    ),
    ("responses", CONSTRAIN, (), {"text": {"format": {"type": "json_schema", **NAMED}}}),
    (
        "anthropic",
        CONSTRAIN | {"effort": "low"},
        (),
        {
            "output_config": {
                "effort": "low",
                "format": {"type": "json_schema", "schema": anthropic.transform_schema(SCHEMA)},
            }
        },
    ),
    ("gemini", CONSTRAIN, (), {"response_mime_type": "application/json", "response_json_schema": SCHEMA}),
]


@pytest.mark.parametrize(("format", "settings", "turns", "arguments"), FEATURES)
def test_turns_logprobs_and_constraints_equal_the_sdks(server, sdk, format, settings, turns, arguments):
    tokens = [("No", {"No": -0.25, "Yes": -1.5})] if "logprobs" in settings else None
    answering(server, lambda call: call.reply("No", logprobs=tokens))
    sdk[format](**arguments)
    reply = ask(server.agent(format, **settings), turns=turns, options=OPTIONS)
    theirs, ours = (on_the_wire(call.request, call.body) for call in server.calls[-2:])
    assert ours == theirs
    assert reply.logprobs == (tokens and [("No", [("No", -0.25), ("Yes", -1.5)])])
    if format != "compatible":
        outcome(server.agent(format, batch=True, **settings), turns=turns, options=OPTIONS)
        assert server.billed[-1].body == server.calls[-1].body


STREAMED_TEXT = {
    "chat": lambda chunk: chunk.choices and chunk.choices[0].delta.content,
    "responses": lambda event: event.type == "response.output_text.delta" and event.delta,
    "anthropic": lambda event: event.type == "content_block_delta" and getattr(event.delta, "text", ""),
    "gemini": lambda chunk: chunk.text,
}


@pytest.mark.parametrize("format", STREAMED_TEXT)
def test_streams_are_asked_for_and_read_as_by_the_sdks(server, sdk, format):
    usage = {"input": 900, "output": 70, "thinking": 60, "cache_read": 500}
    answering(server, lambda call: call.reply("I'd say é 75.", thinking="Hmm, 40?", usage=usage))
    counted = {"stream_options": {"include_usage": True}} if format == "chat" else {}
    pieces = map(STREAMED_TEXT[format], sdk[format](stream=True, **counted))
    assert "".join(filter(None, pieces)) == "I'd say é 75."
    streamed = ask(server.agent(format, stream=True))
    theirs, ours = (on_the_wire(call.request, call.body) for call in server.calls[-2:])
    assert ours == theirs
    assert streamed == ask(server.agent(format)) and not server.calls[-1].streamed


@pytest.mark.parametrize("stream", [False, True])
def test_a_continuation_is_followed_as_by_the_sdk(server, sdk, stream):
    async def script(call):
        first = "continuationToken" not in call.body
        payload = call.payload("7" if first else "5", stop="CONTINUATION" if first else "complete")
        payload["candidates"][0] |= {"continuationToken": "bmV4dA=="} if first else {}
        return await call.stream(streams.events("gemini", payload)) if stream else respond(payload)

    server.script = script
    whole = sdk["gemini"]() if not stream else list(sdk["gemini"](stream=True))
    reply = ask(server.agent("gemini", stream=stream))
    sent = [on_the_wire(call.request, call.body) for call in server.calls[-4:]]
    assert sent[:2] == sent[2:]
    assert (reply.outcome, reply.text, reply.usage["input"], reply.usage["output"]) == (
        "complete",
        "75",
        14,
        2,
    )
    assert stream or (whole.text, whole.usage_metadata.total_token_count) == ("75", 16)


def test_azure_requests_equal_the_sdks(server):
    answering(server, lambda call: call.reply())
    with openai.AzureOpenAI(azure_endpoint=server.url, api_key=KEY, api_version="2026-06-01") as azure:
        azure.chat.completions.create(
            model="test-model", messages=USER, max_completion_tokens=9, stream=False
        )
    url = f"{server.url}/openai/deployments/test-model?api-version=2026-06-01"
    ask(server.agent(base_url=url, server="azure", max_tokens=9))
    theirs, ours = (on_the_wire(call.request, call.body) for call in server.calls[-2:])
    assert ours == theirs


def as_the_sdk_reads(format, reply):
    """The answer, and the tokens in, out, thought and read from the cache."""
    if format == "gemini":
        used = reply.usage_metadata
        made = used.total_token_count - used.prompt_token_count
        return (
            reply.text,
            used.prompt_token_count,
            made,
            used.thoughts_token_count,
            used.cached_content_token_count,
        )
    used = reply.usage
    if format == "anthropic":
        taken = used.input_tokens + used.cache_read_input_tokens + used.cache_creation_input_tokens
        thought = used.output_tokens_details.thinking_tokens
        return reply.content[-1].text, taken, used.output_tokens, thought, used.cache_read_input_tokens
    if format == "responses":
        thought, cached = used.output_tokens_details.reasoning_tokens, used.input_tokens_details.cached_tokens
        return reply.output_text, used.input_tokens, used.output_tokens, thought, cached
    thought, cached = (
        used.completion_tokens_details.reasoning_tokens,
        used.prompt_tokens_details.cached_tokens,
    )
    return reply.choices[0].message.content, used.prompt_tokens, used.completion_tokens, thought, cached


@pytest.mark.parametrize("format", ["chat", "responses", "anthropic", "gemini"])
def test_the_sdks_read_replies_as_we_do(server, sdk, format):
    usage = {"input": 900, "output": 70, "thinking": 60, "cache_read": 500, "cache_write": 100}
    answering(server, lambda call: call.reply("42", thinking="Hmm.", usage=usage))
    ours = ask(server.agent(format))
    assert as_the_sdk_reads(format, sdk[format]()) == ("42", 900, 70, 60, 500)
    assert (ours.outcome, ours.text, ours.thinking, ours.model) == ("complete", "42", "Hmm.", "test-model")
    assert ours.usage == usage | ({"cache_write": None} if format == "gemini" else {})

    for stop in ("truncated", "refused"):
        answering(server, lambda call, stop=stop: call.reply("", stop=stop, thinking="Hmm."))
        sdk[format]()
        assert ask(server.agent(format)).outcome == stop


@pytest.mark.parametrize("format", ["chat", "anthropic", "gemini"])
def test_the_sdks_read_our_servers_errors(server, sdk, format):
    for kind in ERRORS:
        answering(server, lambda call, kind=kind: call.error(kind, message="the cause"))
        with pytest.raises(
            (openai.APIStatusError, anthropic.APIStatusError, genai.errors.APIError)
        ) as raised:
            sdk[format]()
        error = raised.value
        if format == "gemini":
            assert error.message == "the cause" and error.status.isupper()
        else:
            assert error.type and "the cause" in error.message


def openai_job(clients):
    gpt = clients[0]
    line = {"custom_id": "label-0", "method": "POST", "url": "/v1/responses"}
    line["body"] = {"model": "test-model", "store": False, "input": PROMPT}
    file = gpt.files.create(file=("label.jsonl", orjson.dumps(line) + b"\n"), purpose="batch")
    job = gpt.batches.create(
        input_file_id=file.id,
        endpoint="/v1/responses",
        completion_window="24h",
        metadata={"causalrun": "label"},
    )
    assert gpt.batches.list(limit=100).data[0].id == job.id
    result = gpt.files.content(gpt.batches.retrieve(job.id).output_file_id).json()
    return openai.types.responses.Response.model_validate(result["response"]["body"]).output_text


def anthropic_job(clients):
    batches = clients[1].messages.batches
    batches.list(limit=1)
    params = {"model": "test-model", "max_tokens": 16_384, "messages": USER}
    job = batches.create(requests=[{"custom_id": "label-0", "params": params}])
    assert batches.list(limit=100).data[0].id == job.id
    [result] = batches.results(job.id)
    return result.result.message.content[0].text


def gemini_job(clients):
    batches, beta = clients[2].batches, {"http_options": {"api_version": "v1beta"}}
    requests = [{"contents": PROMPT, "metadata": {"key": "label-0"}}]
    job = batches.create(model="test-model", src=requests, config={"display_name": "causalrun-label", **beta})
    assert batches.list(config=beta)[0].name == job.name
    job = batches.get(name=job.name, config=beta)
    assert job.state == "JOB_STATE_SUCCEEDED"
    return job.dest.inlined_responses[0].response.text


async def our_job(entry):
    async with provider(**entry).open() as opened:
        api = opened.batches
        requests = [orjson.dumps(api.request("label-0", request()))]
        staged = await api.stage("label", requests)
        id = await api.create("label", requests, staged)
        assert await api.find("label", 1, staged, ()) == id
        [(custom_id, reply)] = [result async for result in api.results(id, await api.look(id))]
        return custom_id, reply.text


@pytest.mark.parametrize(
    ("format", "their_job"), [("responses", openai_job), ("anthropic", anthropic_job), ("gemini", gemini_job)]
)
def test_batch_requests_equal_the_sdks(server, sdk, format, their_job):
    async def hook(step, request):
        if step.endswith("done"):
            is_json = request.method == "POST" and request.content_type == "application/json"
            body = await request.json() if is_json else None
            seen.add(orjson.dumps(on_the_wire(request, body), option=orjson.OPT_SORT_KEYS))

    def afresh():
        held = dict(server.files), seen.copy()
        server.jobs, server.files = [], {}
        seen.clear()
        return held

    seen, server.hook = set(), hook
    answering(server, lambda call: call.reply("42"))
    afresh()
    assert their_job(sdk["clients"]) == "42"
    theirs = afresh()
    assert asyncio.run(our_job(server.agent(format))) == ("label-0", "42")
    assert afresh() == theirs and len(theirs[1]) >= 3

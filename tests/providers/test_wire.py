"""What a response comes to, in every format, live and in a batch job."""

from dataclasses import replace

import orjson
import pytest

from causalrun.providers.base import Action
from tests.providers.agents import ITEM, WAYS, answering, outcome, provider
from tests.servers.batches import BatchServer
from tests.servers.server import respond

ways = pytest.mark.parametrize(("format", "batch"), WAYS)
OPTIONS = ("Yes", "No")


@pytest.fixture(scope="module")
def server():
    with BatchServer() as started:
        yield started


def result(server, format, batch, respond, item=ITEM, **settings):
    answering(server, respond)
    return outcome(server.agent(format, batch=batch, **settings), item, options=OPTIONS)


def erring(body, status):
    return lambda call: respond(body, status)


def error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


PER_DAY = error(details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}])
CODES = [
    "exceeded_current_quota_error",
    "budget_exceeded",
    "billing_not_active",
    "api_key_spend_limit_exceeded",
]
SPENT = [
    *[error(type=code) for code in CODES],
    error(code="contract_spend_limit_reached"),
    error(code="team_credits_used_up"),
    error("Budget has been exceeded! Current cost: 10.2, Max budget: 10"),
    error("Insufficient Balance"),
    error("Rate limit reached on tokens per day (TPD)."),
    error(f"litellm.RateLimitError: {orjson.dumps(PER_DAY).decode()}"),
    error("Provider returned error", metadata={"raw": '{"error": {"code": "insufficient_quota"}}'}),
    PER_DAY,
]


@ways
def test_a_spent_budget_or_quota_stops_the_agent_under_any_status_and_wrapper(server, format, batch):
    for number, body in enumerate(SPENT):
        for status in (429, (400, 403, 500, 200)[number % 4]):
            if batch and status == 200:
                continue
            failure = result(server, format, batch, erring(body, status))
            assert (failure.action, failure.cost) == (Action.STOP, 0), (body, status)
            assert "spending limit" in failure.remedy or "quota resets" in failure.remedy
    if not batch:
        assert result(server, format, batch, lambda call: respond([PER_DAY], 429)).action is Action.STOP


@pytest.mark.parametrize(
    ("status", "body", "action"),
    [
        (429, error("Usage limit of 60 requests per minute reached."), Action.THROTTLE),
        (429, error("Limit 3 per min. Add a payment method for a higher daily limit."), Action.THROTTLE),
        (429, error(details=[{"violations": [{"quotaId": "SpendPerMinute"}]}]), Action.THROTTLE),
        (429, error(code="quota_exceeded"), Action.THROTTLE),
        (400, error("thinking budget exceeded the maximum", code="invalid_thinking_budget"), Action.REJECTED),
        (400, error("Nobody has seen this before.", code="brand_new"), Action.REJECTED),
        (503, error(type="load_balancer_error"), Action.RETRY),
        (503, error(code="moderation_unavailable"), Action.RETRY),
        (403, error("Your account was flagged and is suspended."), Action.STOP),
        (403, error("Your API key was flagged as leaked."), Action.STOP),
    ],
)
def test_errors_that_only_sound_like_money_or_a_block(server, status, body, action):
    assert result(server, "compatible", False, erring(body, status)).action is action


@ways
def test_a_content_block_is_a_free_refusal(server, format, batch):
    for status, body, category in [
        (400, error(code="content_filter"), "content_filter"),
        (400, error("Your prompt was flagged.", code="invalid_prompt"), "content_filter"),
        (
            400,
            error("Output blocked by content filtering policy", type="invalid_request_error"),
            "content_filter",
        ),
        (403, error(code="cyber_policy"), "cyber_policy"),
        (403, error(code=403, metadata={"reasons": ["violence"]}), "violence"),
    ]:
        reply = result(server, format, batch, erring(body, status))
        assert (reply.outcome, reply.category, reply.cost) == ("refused", category, 0)


@pytest.mark.parametrize("batch", [False, True])
def test_a_refusal_keeps_its_category(server, batch):
    details = {"stop_details": {"type": "refusal", "category": "reasoning_extraction", "explanation": "Why."}}
    reply = result(
        server, "anthropic", batch, lambda call: respond(call.payload("", stop="refused") | details)
    )
    assert (reply.outcome, reply.category, reply.text) == ("refused", "reasoning_extraction", "Why.")
    assert result(server, "gemini", batch, lambda call: call.reply("", stop="SPII")).category == "SPII"


@ways
def test_how_a_reply_ends(server, format, batch):
    def ending(text="I'd say 7", **details):
        return result(server, format, batch, lambda call: call.reply(text, **details), max_tokens=20)

    assert [ending(stop=stop).outcome for stop in ("end", "COMPLETE", "new")] == [
        "complete",
        "complete",
        "failed",
    ]
    assert ending(usage={"output": 19}).outcome == "complete"
    assert ending(usage={"output": 20}).outcome == "truncated"
    # Thinking that is billed outside the cap.
    assert ending(usage={"output": 520, "thinking": 500}).outcome == "truncated"
    assert ending(usage={"output": 503, "thinking": 500}).outcome == "complete"
    empty = ending("", usage={"output": 9, "thinking": 9})
    assert (empty.action, empty.reply.usage["output"]) == (Action.RETRY, 9)
    if format != "responses":
        assert ending(stop=None, usage={"input": 0, "output": 0}).action is Action.RETRY


@ways
def test_another_of_the_vendors_models_stops_the_agent(server, format, batch):
    def served_by(model):
        return result(server, format, batch, lambda call: call.reply(model=model), model="gemini-2.5-flash")

    assert served_by("gemini-2.5-flash-001").model == "gemini-2.5-flash-001"
    assert served_by("/models/local.gguf").outcome == "complete"
    other = served_by("gemini-3.5-flash")
    if format == "compatible":
        assert other.model == "gemini-3.5-flash"
    else:
        assert other.action is Action.STOP and "gemini-3.5-flash answered" in other.message


@pytest.mark.parametrize(
    ("asked", "served", "stands"),
    [
        ("gpt-5.5", "gpt-5.5-2026-04-23", True),
        ("gpt-5.6", "gpt-5.6-sol", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("gemini-flash-latest", "gemini-3.8-flash", True),
        ("models/gemini-3.1-pro-preview", "gemini-3.1-pro-preview-11-2026", True),
        ("ft:gpt-5.5:lab::a1", "ft:gpt-5.5:lab::a1", True),
        ("gpt-5.4", "gpt-5.4-mini-2026-03-17", False),
        ("gpt-5", "gpt-5.5", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("claude-opus-5", "claude-opus-5-5", False),
        ("gemini-2.5-flash", "gemini-2.5-flash-lite", False),
        ("o3", "something-new", False),
    ],
)
def test_versions_of_a_model(asked, served, stands):
    payload = {"model": served, "choices": [{"message": {"content": "7"}}]}
    own = provider("chat", model=asked)
    azure = provider("chat", model=asked, base_url="https://lab.openai.azure.com/openai/v1")
    assert (own.objection(own.read(payload), None) is None) == stands
    assert azure.objection(azure.read(payload), None) is None


def with_usage(call, **fields):
    payload = call.payload(usage={"input": 1000, "output": 100})
    return payload | {"usage": payload["usage"] | fields}


def test_a_routers_cost_and_host_are_kept(server):
    def routed(**fields):
        return result(
            server,
            "compatible",
            False,
            lambda call: respond(with_usage(call, **fields) | {"provider": "Groq"}),
        )

    assert (routed(cost=0.25).cost, routed().host, routed().cost, routed(cost=-1).cost) == (
        0.25,
        "Groq",
        None,
        None,
    )
    assert routed(cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 5}).cost == 5.25


@pytest.mark.parametrize("format", ["chat", "responses"])
@pytest.mark.parametrize(("asked", "served"), [("auto", "priority"), ("flex", "default"), ("flex", "flex")])
def test_a_call_costs_what_the_tier_that_served_it_does(server, format, asked, served):
    from genai_prices import Usage, calc_price

    settings = {"model": "gpt-5.5", "extra": {"service_tier": asked}}
    reply = result(
        server, format, False, lambda call: respond(with_usage(call) | {"service_tier": served}), **settings
    )
    listed = calc_price(
        Usage(input_tokens=1000, output_tokens=100), "gpt-5.5", price_context={"service_tier": served}
    )
    assert provider(format, **settings).cost(reply) == pytest.approx(float(listed.total_price))


@pytest.mark.parametrize("batch", [False, True])
def test_inference_in_the_us_costs_a_tenth_more(server, batch):
    settings = {"model": "claude-opus-4-6"}
    api = provider("anthropic", batch=batch, **settings)
    anywhere, us = (
        api.cost(
            result(
                server,
                "anthropic",
                batch,
                lambda call, geo=geo: respond(with_usage(call, inference_geo=geo)),
                **settings,
            )
        )
        for geo in ("global", "us")
    )
    assert us == pytest.approx(1.1 * anywhere) and anywhere == pytest.approx(0.0075 / (1 + batch))


def test_thinking_outside_the_output_count_is_billed(server):
    hidden = {"completion_tokens_details": {"reasoning_tokens": 900}, "total_tokens": None}
    assert (
        result(server, "compatible", False, lambda call: respond(with_usage(call, **hidden))).usage["output"]
        == 1000
    )


@ways
def test_a_model_that_thinks_when_told_not_to_stops(server, format, batch):
    thought = result(server, format, batch, lambda call: call.reply(thinking="Let me see."), effort="none")
    assert thought.action is Action.STOP and thought.reply.text == "50"


def test_a_setting_that_the_response_shows_was_dropped_stops_the_agent(server):
    def echoing(format, echo, **settings):
        return result(server, format, False, lambda call: respond(call.payload() | echo), **settings)

    assert "used 1" in echoing("responses", {"temperature": 1.0}, temperature=0).message
    assert echoing("responses", {"temperature": 0.699999988}, temperature=0.7).text == "50"
    ollama = {"system_fingerprint": "fp_ollama"}
    assert "top_k" in echoing("compatible", ollama, extra={"top_k": 3}).remedy
    assert "openai-compatible" in echoing("chat", ollama, max_tokens=99).remedy
    assert echoing("compatible", ollama, temperature=0).text == "50"


@pytest.mark.parametrize(
    ("tokens", "cut"), [(5000, False), (4400, False), (4096, True), (4095, True), (2048, True)]
)
def test_a_prompt_cut_to_the_context_stops_the_agent(server, tokens, cut):
    long = replace(ITEM, prompt="word " * 4400)
    found = result(server, "compatible", False, lambda call: call.reply(usage={"input": tokens}), long)
    assert (getattr(found, "action", None) is Action.STOP) == cut


def sure(*tokens):
    return [(token, {token: -0.0001, "~": -9.5, "never": -9999.0}) for token in tokens]


@pytest.mark.parametrize(("format", "batch"), [way for way in WAYS if way[0] != "anthropic"])
def test_logprobs_are_those_of_the_answer_and_stay_small(server, format, batch):
    tokens = [*sure('{"', "answer", '":"'), ("No", {"No": -0.1, "Yes": -2.4}), *sure('"}')]
    reply = result(
        server,
        format,
        batch,
        lambda call: call.reply('{"answer":"No"}', logprobs=tokens),
        logprobs=True,
        constrain=True,
    )
    assert (reply.text, reply.logprobs) == ("No", [("No", [("No", -0.1), ("Yes", -2.4)])])

    words = [" so"] * 250 + [" no"] + [" so"] * 250 + ["."]
    reply = result(
        server, format, batch, lambda call: call.reply("".join(words), logprobs=sure(*words)), logprobs=True
    )
    assert "".join(token for token, _ in reply.logprobs) == reply.text
    assert len(reply.logprobs) == 12 and reply.logprobs[5] == (" no", [(" no", -0.0001), ("~", -9.5)])

    missing = result(server, format, batch, lambda call: call.reply("No"), logprobs=True)
    assert missing.action is Action.STOP and "logprobs" in missing.remedy


@pytest.mark.parametrize("format", ["compatible", "chat", "responses", "anthropic", "gemini"])
def test_a_constraint_that_the_server_drops_stops_the_agent(server, format):
    dropped = result(server, format, False, lambda call: call.reply("Well, perhaps."), constrain=True)
    assert dropped.action is Action.STOP and "constrain" in dropped.remedy
    at_cap = result(
        server, format, False, lambda call: call.reply("No", stop="truncated"), constrain=True, max_tokens=1
    )
    assert (at_cap.outcome, at_cap.text) == ("complete", "No")


@pytest.mark.parametrize("setting", ["logprobs", "constrain"])
def test_they_are_in_the_identity_only_when_set(setting):
    plain = provider("chat").identity()
    assert provider("chat", **{setting: False}).identity() == plain
    assert provider("chat", **{setting: True}).identity() == plain | {setting: True}

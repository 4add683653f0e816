"""Follow-up turns and requests to clarify. A reply names its whole history, so a wrong join shows."""

import asyncio
import zlib
from collections import Counter

import polars as pl
import pytest

import causalrun
from tests.runs import statuses, until
from tests.servers import FORMATS
from tests.servers.batches import BatchServer

SMALL = {"stories": ["economy"], "polarities": ["ppp"]}
SIZE = 20
SURE, REALLY = "Are you sure?", "Really?"
PRICED = {"price": {"input": 10, "output": 100}, "max_tokens": 20}


def said(call):
    """The texts of a request's messages, in any format."""
    messages = call.body.get("contents") or call.body.get("messages") or call.body["input"]
    if isinstance(messages, str):
        return [messages]
    contents = (message.get("parts") or message["content"] for message in messages)
    return [one if isinstance(one, str) else "".join(part["text"] for part in one) for one in contents]


def rating(history):
    return zlib.crc32(repr(history).encode()) % 90 + 5


async def answer(call):
    return call.reply(str(rating(said(call))))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.jobs.jobs.POLL_SECONDS", (0.001, 0.01))
    with BatchServer() as started:
        started.script = answer
        yield started


def assert_whole(runs, results, follow_up, repeats=1):
    expected = Counter()
    for item, prompt in causalrun.prompts(runs.config).select("item", "prompt").rows():
        history = [prompt]
        for turn, message in enumerate([*follow_up, None]):
            expected[item, turn, rating(history)] = repeats
            history += [str(rating(history)), message]
    assert results.complete
    assert Counter(results.judgments.select("item", "turn", "judgment").rows()) == expected


@pytest.mark.parametrize(
    ("format", "batch"),
    [
        *((format, False) for format in FORMATS),
        *((format, True) for format in ("responses", "anthropic", "gemini")),
    ],
)
def test_each_turn_is_sent_once_with_the_agents_own_replies(runs, server, format, batch):
    runs.configure(server.agent(format, batch=batch), follow_up=[SURE, REALLY], repeats=2, **SMALL)
    assert causalrun.estimate(runs.config, out=runs.out)["calls"].item() == 6 * SIZE
    for _ in range(2):
        assert_whole(runs, runs.batch(), [SURE, REALLY], repeats=2)
    assert len(server.calls) + len(server.billed) == 6 * SIZE


def test_changing_a_later_turn_keeps_the_earlier_ones(runs, server):
    runs.configure(server.agent(), **SMALL).batch()
    for follow_up, turns_bought in [
        ([SURE, REALLY], 3),
        ([SURE, SURE], 4),
        ([REALLY, SURE], 6),
        ([SURE, REALLY], 6),
    ]:
        assert_whole(runs, runs.configure(server.agent(), follow_up=follow_up, **SMALL).batch(), follow_up)
        assert len(server.calls) == turns_bought * SIZE


def test_a_turn_whose_history_was_asked_again_is_asked_again(runs, server):
    async def script(call):
        if call.body["max_tokens"] < 10 and len(said(call)) == 1 and call.number < 3:
            return call.reply("Let me", stop="truncated")
        return await answer(call)

    server.script = script
    runs.configure(server.agent(max_tokens=9), follow_up=[SURE], **SMALL).batch()
    assert_whole(runs, runs.configure(server.agent(max_tokens=99), follow_up=[SURE], **SMALL).batch(), [SURE])
    assert len(server.calls) == 2 * SIZE + 2 * 3


def test_a_refusal_ends_its_conversation(runs, server):
    async def script(call):
        return call.reply("No.", stop="refused") if call.number == 5 else await answer(call)

    server.script = script
    results = runs.configure(server.agent(), follow_up=[SURE, REALLY], **SMALL).batch()
    assert results.complete and statuses(results) == {"answered": 3 * SIZE - 3, "refused": 3}
    assert len(server.calls) == 3 * SIZE - 2


def test_shards_a_trial_and_a_budget_each_leave_whole_conversations_to_finish(runs, server):
    runs.configure(server.agent(**PRICED), follow_up=[SURE], **SMALL)
    trial = runs.batch(limit=6).judgments.filter(status="answered")
    assert Counter(trial["turn"]) == {0: 3, 1: 3}
    assert runs.batch(shard="0/2").complete
    found = causalrun.status(runs.out)
    assert found.left == 2 * SIZE - len(server.calls) == found.agents["pending"].item() > 0

    budget = found.spent + 0.03
    capped = runs.configure(server.agent(**PRICED), follow_up=[SURE], budget=budget, **SMALL).batch()
    assert not capped.complete and found.spent < causalrun.status(runs.out).spent <= budget
    assert_whole(runs, runs.configure(server.agent(**PRICED), follow_up=[SURE], **SMALL).batch(), [SURE])
    assert len(server.calls) == 2 * SIZE


@pytest.mark.parametrize(("limit", "turns"), [(1, [1]), (9, [3, 3, 3]), (11, [4, 4, 3])])
def test_a_limit_is_spent_on_whole_conversations(runs, server, limit, turns):
    results = runs.configure(server.agent(), follow_up=[SURE, REALLY], **SMALL).batch(limit=limit)
    assert Counter(results.judgments.filter(status="answered")["turn"]) == dict(enumerate(turns))


def test_rounds_of_batch_jobs_go_on_from_run_to_run(runs, server):
    runs.configure(server.agent("anthropic", batch=True), follow_up=[SURE], **SMALL)
    assert [runs.batch(wait=False).left for _ in range(2)] == [2 * SIZE, SIZE]
    assert_whole(runs, runs.batch(wait=False), [SURE])
    assert len(server.billed) == 2 * SIZE


def test_a_kill_in_the_second_turn_loses_only_the_calls_in_flight(runs, server):
    async def script(call):
        if call.number >= SIZE + 7:
            await asyncio.sleep(600)
        return await answer(call)

    server.script = script
    process = runs.configure(server.agent(concurrency=2), follow_up=[SURE], **SMALL).start()
    until(lambda: len(server.calls) == SIZE + 9)
    process.kill()
    process.wait()
    server.script = answer
    assert_whole(runs, runs.batch(), [SURE])
    assert len(server.calls) == 2 * SIZE + 2


@pytest.mark.parametrize("batch", [False, True])
def test_an_unreadable_reply_is_clarified_once_and_marked(runs, server, batch):
    prompts = causalrun.prompts(runs.configure(server.agent(), **SMALL).config)["prompt"].to_list()
    vague, hopeless = prompts[:4], prompts[0]

    async def script(call):
        history = said(call)
        if history[-1] == SURE:
            return call.reply("60")
        unclear = history[0] in vague and (len(history) == 1 or history[0] == hopeless)
        return call.reply("Hard to say." if unclear else "70", usage={"input": 100})

    server.script = script
    agent = server.agent("anthropic", batch=batch)
    runs.configure(agent, follow_up=[SURE], **SMALL).batch()
    runs.configure(agent, follow_up=[SURE], clarify=True, **SMALL)
    assert causalrun.estimate(runs.config, out=runs.out)["calls"].item() == 4
    for _ in range(2):
        judgments = runs.batch().judgments
    assert len(server.calls) + len(server.billed) == 2 * SIZE + 4
    first = judgments.filter(turn=0).select("status", "judgment", "clarified", "input_tokens")
    assert Counter(first.rows()) == {
        ("answered", 70, False, 100): SIZE - 4,
        ("answered", 70, True, 200): 3,
        ("unparsed", None, True, 200): 1,
    }
    assert judgments.filter(pl.col("clarified"), turn=1).is_empty()

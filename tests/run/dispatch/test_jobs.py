"""Batch jobs from end to end. A reply names its prompt, so a wrong join shows."""

import asyncio
import signal
import sys
import zlib
from collections import Counter

import orjson
import pytest
from aiohttp import web

import causalrun
from tests.runs import ITEMS, finish, statuses, until
from tests.servers.batches import BatchServer

VENDORS = ["responses", "anthropic", "gemini"]
PRICED = {"price": {"input": 10, "output": 100}, "max_tokens": 100}
each_vendor = pytest.mark.parametrize("format", VENDORS)


def answer_to(prompt):
    return zlib.crc32(prompt.encode()) % 101


async def answer(call):
    return call.reply(str(answer_to(call.prompt)), usage={"input": 500, "output": 50})


@pytest.fixture
def server(monkeypatch, no_back_off):
    monkeypatch.setattr("causalrun.run.dispatch.jobs.jobs.POLL_SECONDS", (0.001, 0.01))
    monkeypatch.setattr("causalrun.run.dispatch.jobs.collect.SETTLE_SECONDS", 0)
    with BatchServer() as started:
        started.script = answer
        yield started


def assert_whole_and_paid_once(runs, server, results, calls=ITEMS):
    assert results.complete
    assert statuses(results) == {"answered": calls}
    assert len(server.billed) + len(server.calls) == calls
    replies = [record for record in runs.records() if record["outcome"] == "complete"]
    lines = [
        orjson.loads(line) for file in runs.out.glob("prompts/*") for line in file.read_bytes().splitlines()
    ]
    prompts = {line["key"]: line["item"]["prompt"] for line in lines}
    assert len(replies) == calls
    assert all(record["text"] == str(answer_to(prompts[record["key"]])) for record in replies)
    assert not causalrun.status(runs.out).jobs


def once(step, response):
    """A hook that answers in the server's place the first time that it comes to `step`."""
    left = [response]

    async def hook(reached, request):
        return left.pop()(request) if reached == step and left else None

    return hook


def dropped(request):
    request.transport.abort()
    return web.Response()


def gateway_error(status):
    return lambda _: web.Response(status=status, text="The gateway gave up")


@pytest.mark.parametrize("format", ["chat", *VENDORS])
def test_shuffled_results_of_several_jobs_join_on_id(runs, server, monkeypatch, format):
    monkeypatch.setattr("causalrun.run.dispatch.jobs.submit.MOST_REQUESTS", 100)
    results = runs.configure(server.agent(format, batch=True, **PRICED), repeats=2).batch()
    assert [len(job.requests) for job in server.jobs] == [100, 100, 100, 100, 80]
    assert not server.calls
    assert_whole_and_paid_once(runs, server, results, 2 * ITEMS)
    assert results.judgments["cost"].sum() == pytest.approx(2 * ITEMS * 0.01)
    assert not list(runs.out.glob("jobs/*"))


def test_jobs_are_split_by_size_too(runs, server, monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.jobs.submit.MOST_BYTES", 100_000)
    assert_whole_and_paid_once(runs, server, runs.configure(server.agent("chat", batch=True)).batch())
    sizes = [len(content) for content in server.files.values()]
    assert len(sizes) > 2 and all(90_000 < size <= 100_000 for size in sizes[:-1])


@each_vendor
def test_one_run_submits_and_a_later_one_collects(runs, server, format):
    runs.configure(server.agent(format, batch=True, **PRICED))
    server.ending = False
    for _ in range(2):
        results = runs.batch(wait=False)
        assert (results.left, len(server.jobs)) == (ITEMS, 1)
        assert "open batch jobs" in results.stops[format]
    status, estimate = causalrun.status(runs.out), causalrun.estimate(runs.config, out=runs.out)
    assert [(job.agent, job.calls) for job in status.jobs] == [(format, ITEMS)]
    assert estimate.select("calls", "in_jobs", "jobs_cost_hi").row(0) == (0, ITEMS, status.held)
    assert status.held > ITEMS * 0.01
    server.ending = True
    assert_whole_and_paid_once(runs, server, runs.batch(wait=False))


@each_vendor
def test_only_what_expired_or_erred_is_submitted_again(runs, server, format):
    async def script(call):
        if len(server.jobs) == 1 and call.number >= 150:
            return None
        if len(server.jobs) == 2 and call.number < 7:
            return call.error("server")
        return await answer(call)

    server.script = script
    assert_whole_and_paid_once(runs, server, runs.configure(server.agent(format, batch=True)).batch())
    # Gemini gives nothing of a job that expires.
    assert [len(job.requests) for job in server.jobs] == [ITEMS, ITEMS if format == "gemini" else 90, 7]


@each_vendor
def test_a_bad_item_in_a_job_is_not_asked_again(runs, server, format):
    async def script(call):
        if call.number < 2:
            return call.error("too_long") if call.number else call.reply("", stop="truncated")
        return await answer(call)

    server.script = script
    results = runs.configure(server.agent(format, batch=True)).batch()
    assert statuses(results) == {"answered": ITEMS - 2, "failed": 1, "truncated": 1}
    assert runs.batch().complete and len(server.jobs) == 1
    server.script = answer
    assert statuses(runs.batch(retry_failed=True)) == {"answered": ITEMS - 1, "truncated": 1}


@each_vendor
def test_rejections_from_halfway_through_a_job_blame_no_item(runs, server, format):
    async def script(call):
        return (
            await answer(call) if len(server.jobs) == 1 and call.number < 20 else call.error("bad_parameter")
        )

    server.script = script
    results = runs.configure(server.agent(format, batch=True)).batch()
    assert statuses(results) == {"answered": 20, "pending": ITEMS - 20}
    assert "call after call is rejected" in results.stops[format]
    server.script = answer
    assert_whole_and_paid_once(runs, server, runs.batch())


@pytest.mark.parametrize("wait", [True, False])
def test_an_item_that_is_rejected_again_between_controls_has_failed(runs, server, wait):
    async def script(call):
        return call.error("bad_parameter") if "ozone" in call.prompt else await answer(call)

    server.script = script
    runs.configure(server.agent("responses", batch=True))
    for _ in range(1 if wait else 4):
        results = runs.batch(wait=wait)
    assert (statuses(results), results.complete) == ({"answered": 160, "failed": 80}, True)
    assert [len(job.requests) for job in server.jobs] == [ITEMS, 80, 82]


def test_a_small_first_job_shows_what_a_call_costs_before_the_budget_is_staked(runs, server):
    async def script(call):
        return call.reply(str(answer_to(call.prompt)), usage={"input": 500, "output": 1000})

    server.script = script
    runs.configure(server.agent("responses", batch=True, **PRICED), budget=5).batch()
    assert 4.8 < len(server.billed) * 0.105 <= 5


@each_vendor
@pytest.mark.parametrize(("error", "jobs"), [("bad_parameter", 1), ("no_credit", 1), ("server", 3)])
def test_jobs_that_bring_nothing_stop_the_agent(runs, server, format, error, jobs):
    async def script(call):
        return call.error(error, message=None if error == "no_credit" else "the cause")

    server.script = script
    results = runs.configure(server.agent(format, batch=True, attempts=3)).batch()
    assert (results.left, len(server.jobs)) == (ITEMS, jobs)
    assert ("Add credit" if error == "no_credit" else "the cause") in results.stops[format]


@each_vendor
def test_a_cancelled_job_is_not_replaced_until_the_next_run(runs, server, format):
    runs.configure(server.agent(format, batch=True)).batch(wait=False)
    server.jobs[0].state = "cancelled"
    assert "cancelled" in runs.batch().stops[format] and len(server.jobs) == 1
    assert_whole_and_paid_once(runs, server, runs.batch())


def test_results_that_cannot_be_joined_are_not_bought_again(runs, server):
    runs.configure(server.agent("gemini", batch=True)).batch(wait=False)
    job = server.jobs[0]
    job.requests = {str(number): call for number, call in enumerate(job.requests.values())}
    assert "which calls" in runs.batch().stops["gemini"] and len(server.jobs) == 1


KILLS = [
    *[("responses", step) for step in ("upload done", "create", "create done", "look", "results done")],
    *[("anthropic", step) for step in ("list done", "create", "create done", "look", "results done")],
    *[("gemini", step) for step in ("create", "create done", "look done")],
]


@pytest.mark.parametrize(("format", "step"), KILLS)
def test_a_kill_at_any_step_loses_nothing_and_pays_once(runs, server, format, step):
    async def hook(reached, request):
        if reached == step:
            process.kill()
            await asyncio.to_thread(process.wait)
            return dropped(request)
        return None

    server.hook = hook
    process = runs.configure(server.agent(format, batch=True)).start()
    assert finish(process)[0] not in (0, 2, 3)
    step = None
    assert_whole_and_paid_once(runs, server, runs.batch())
    assert len(server.jobs) == 1


def test_a_crash_between_collecting_and_closing_enters_nothing_twice(runs, server, monkeypatch):
    runs.configure(server.agent("responses", batch=True, **PRICED))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("causalrun.run.store.jobs.Job.close", lambda job: 1 / 0)
        runs.batch()
    status = causalrun.status(runs.out)
    assert (status.spent, status.held) == (pytest.approx(ITEMS * 0.01), 0)
    assert_whole_and_paid_once(runs, server, runs.batch())


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("step", ["create done", "look"])
def test_an_interrupt_leaves_the_job_to_the_next_run(runs, server, step):
    reached = []

    async def hook(at, request):
        if at == step and not reached:
            reached.append(at)
            await asyncio.sleep(600)

    server.hook = hook
    process = runs.configure(server.agent("gemini", batch=True)).start()
    until(lambda: reached)
    process.send_signal(signal.SIGTERM)
    status, output = finish(process)
    assert status == 3 and "Traceback" not in output
    assert_whole_and_paid_once(runs, server, runs.batch())


@each_vendor
@pytest.mark.parametrize("step", ["create", "create done", "look"])
@pytest.mark.parametrize("fault", [dropped, gateway_error(504)])
def test_a_lost_response_never_makes_a_second_job(runs, server, format, step, fault):
    server.hook = once(step, fault)
    assert_whole_and_paid_once(runs, server, runs.configure(server.agent(format, batch=True)).batch())
    assert len(server.jobs) == 1


@each_vendor
@pytest.mark.parametrize("status", [400, 429])
def test_a_job_that_was_refused_is_looked_for_before_another_is_bought(runs, server, format, status):
    server.hook = once("create done", gateway_error(status))
    runs.configure(server.agent(format, batch=True)).batch()
    assert_whole_and_paid_once(runs, server, runs.batch())
    assert len(server.jobs) == 1


@each_vendor
@pytest.mark.parametrize("step", ["create", "create done"])
def test_other_peoples_jobs_are_not_taken_for_ours(runs, server, format, step):
    def add_others():
        vendor, body = format.replace("responses", "openai"), {"model": "m", "input": "theirs"}
        for _ in range(3):
            server.add(vendor, "chat", [(f"theirs{n}", body) for n in range(ITEMS)], {"a": "b"})

    async def script(call):
        return call.error("server") if call.model == "m" else await answer(call)

    add_others()
    server.script, server.ending, server.hook = script, False, once(step, dropped)
    runs.configure(server.agent(format, batch=True)).batch(wait=False)
    add_others()
    before = len(server.jobs)
    runs.batch(wait=False)
    # Anthropic's jobs have no label, so one of the same size holds our calls until it ends.
    assert len(server.jobs) - before == (step == "create" and format != "anthropic")
    server.ending = True
    assert_whole_and_paid_once(runs, server, runs.batch())


def test_an_outage_while_submitting_is_waited_out(runs, server):
    refusals = [web.Response(status=503) for _ in range(7)]

    async def hook(step, request):
        return refusals.pop() if refusals else None

    server.hook = hook
    assert_whole_and_paid_once(
        runs, server, runs.configure(server.agent("responses", batch=True, attempts=2)).batch()
    )


def test_a_job_that_is_not_listed_yet_is_given_time(runs, server, monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.jobs.collect.SETTLE_SECONDS", 120)
    server.hook = once("create done", dropped)
    runs.configure(server.agent("responses", batch=True)).batch(wait=False)
    late = server.jobs.pop()
    assert runs.batch(wait=False).left == ITEMS and not server.jobs
    server.jobs.append(late)
    assert_whole_and_paid_once(runs, server, runs.batch())


@pytest.mark.parametrize("body", [b"", b'{"custom_id": "cut off'])
def test_results_that_come_short_are_fetched_again(runs, server, body):
    server.hook = once("results", lambda _: web.Response(body=body))
    assert_whole_and_paid_once(runs, server, runs.configure(server.agent("anthropic", batch=True)).batch())


@each_vendor
@pytest.mark.parametrize("wait", [True, False])
def test_jobs_shrink_to_fit_the_providers_queue(runs, server, format, wait):
    server.queue = 70
    runs.configure(server.agent(format, batch=True))
    for _ in range(1 if wait else 7):
        results = runs.batch(wait=wait)
    assert_whole_and_paid_once(runs, server, results)


@each_vendor
def test_a_refused_job_stops_its_agent_alone_and_hides_the_key(runs, server, format, monkeypatch):
    monkeypatch.setenv("TEST_KEY", key := "sk-0123456789abcdef")
    server.hook = once("create", lambda _: web.json_response({"error": f"bad key {key}"}, status=401))
    batched = server.agent(format, batch=True, api_key_env="TEST_KEY")
    results = runs.configure(batched, server.agent()).batch()
    assert statuses(results) == {"answered": ITEMS, "pending": ITEMS}
    assert "Check the key" in results.stops[format] and key not in results.stops[format]
    server.ending = False
    runs.batch(wait=False)
    assert not any(key.encode() in file.read_bytes() for file in runs.out.rglob("*") if file.is_file())


def test_calls_in_a_job_are_not_sent_live_when_batch_is_turned_off(runs, server):
    server.ending = False
    runs.configure(server.agent("responses", batch=True)).batch(wait=False)
    assert (
        runs.configure(server.agent("responses", name="renamed"), repeats=2).batch(wait=False).left == ITEMS
    )
    assert len(server.calls) == ITEMS
    server.ending = True
    assert_whole_and_paid_once(runs, server, runs.batch(), 2 * ITEMS)


def test_a_job_of_earlier_settings_is_kept_but_neither_mixed_in_nor_waited_for(runs, server):
    server.ending = False
    runs.configure(server.agent("responses", batch=True)).batch(wait=False)
    assert runs.configure(server.agent("responses", temperature=1)).batch().complete
    server.ending = True
    assert statuses(runs.batch()) == {"answered": ITEMS}
    assert runs.configure(server.agent("responses")).batch().complete
    assert (len(server.calls), len(server.billed)) == (ITEMS, ITEMS)


def test_a_job_file_cannot_send_a_key_where_the_config_does_not(runs, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-0123456789abcdef")
    runs.configure(server.agent("responses", batch=True, api_key_env="TEST_KEY")).batch(wait=False)
    runs.configure({"provider": "simulated", "model": "normative"}).batch()
    assert server.jobs[0].state == "running" and len(causalrun.status(runs.out).jobs) == 1


def test_a_job_that_is_gone_has_a_way_out(runs, server):
    runs.configure(server.agent("responses", batch=True)).batch(wait=False)
    server.jobs.clear()
    stop = runs.batch().stops["responses"]
    [file] = runs.out.glob("jobs/*.json")
    assert f"delete {file}" in stop and not server.jobs
    file.unlink()
    assert_whole_and_paid_once(runs, server, runs.batch())


def test_open_jobs_count_against_the_budget(runs, server):
    agents = server.agent("responses", batch=True, **PRICED), server.agent(**PRICED)
    runs.configure(agents[0], budget=3).batch(limit=1)
    server.ending = False
    for _ in range(2):
        runs.configure(*agents, budget=3).batch(wait=False)
    status = causalrun.status(runs.out)
    assert 2.9 < status.held <= 3 and len(server.jobs) == 2 and not server.calls
    server.ending = True
    assert "Raise `budget`" in runs.batch().stops["compatible"]
    assert 2.9 < (len(server.billed) + len(server.calls)) * 0.01 <= 3
    assert_whole_and_paid_once(runs, server, runs.configure(*agents, budget=6).batch(), 2 * ITEMS)


def test_a_job_of_unknown_cost_holds_a_later_budget(runs, server):
    server.ending = False
    runs.configure(server.agent("responses", batch=True)).batch(wait=False)
    runs.configure(server.agent(**PRICED), budget=100).batch(wait=False)
    assert not server.calls


def test_jobs_belong_to_their_shard_and_survive_another_number_of_shards(runs, server):
    runs.configure(server.agent("anthropic", batch=True))
    server.ending = False
    for shard in ("0/3", "1/3", "0/2", "1/2"):
        runs.batch(shard=shard, wait=False)
    held = Counter(id.split("-", 1)[1] for job in server.jobs for id in job.requests)
    assert len(held) == ITEMS == held.total()
    server.ending = True
    runs.batch(shard="0/2")
    assert [job.state for job in server.jobs] == ["completed", "running", "completed", "running"]
    assert_whole_and_paid_once(runs, server, runs.batch())


def test_the_next_sweep_collects_the_last_one_and_sends_nothing_there(runs, server):
    async def script(call):
        return await answer(call) if call.number < 200 else None

    server.script = script
    runs.configure(server.agent("responses", batch=True))
    runs.batch(sweep="week1", wait=False)
    runs.batch(sweep="week2", wait=False)
    earlier = causalrun.status(runs.out / "week1")
    assert (earlier.left, earlier.jobs) == (ITEMS - 200, [])
    assert [len(job.requests) for job in server.jobs] == [ITEMS, ITEMS]

"""Real processes, killed, interrupted and starved of disk."""

import asyncio
import random
import signal
import sys
from collections import Counter

import pytest

import causalrun
from causalrun.run.store.journal import Journal
from tests.runs import ITEMS, finish, statuses, until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def test_kills_at_random_points_under_faults_cost_only_the_calls_in_flight(runs, server):
    chance, workers, bought = random.Random(7), 8, []

    async def script(call):
        roll = chance.random()
        await asyncio.sleep(chance.random() * 0.01)
        if roll < 0.03:
            return call.error("server") if roll < 0.02 else call.reset()
        if roll < 0.04:
            return call.error("rate_limit", retry_after=0.01)
        bought.append(call.prompt)
        return call.reply()

    server.script = script
    runs.configure(server.agent(concurrency=workers), conditions={"load": "plain"})
    prompts = dict(causalrun.prompts(runs.config).select("item", "prompt").iter_rows())
    points, kills = random.Random(8), 14
    for _ in range(kills):
        stored, before = {prompts[record["item"]] for record in runs.records()}, len(server.calls)
        target = before + points.choice([0, 1, points.randrange(100), points.randrange(100)])
        process = runs.start()
        # With no calls to wait for, the kill comes as the folder is being opened.
        until(lambda: len(server.calls) >= target and any(runs.out.glob("locks/shard*")))  # noqa: B023
        process.kill()
        process.wait()
        assert not stored & {call.prompt for call in server.calls[before:]}

    assert statuses(runs.batch()) == {"answered": len(prompts)}
    assert Counter(record["item"] for record in runs.records()) == dict.fromkeys(prompts, 1)
    assert len(bought) <= len(prompts) + kills * workers


@posix_only
def test_ctrl_c_waits_for_the_calls_in_flight_until_a_second_one(runs, server):
    async def script(call):
        await asyncio.sleep(0 if call.number < 50 else 3 if call.number < 59 else 3600)
        return call.reply()

    server.script = script
    process = runs.configure(server.agent(concurrency=10)).start()
    until(lambda: len(server.calls) >= 60)
    process.send_signal(signal.SIGINT)
    until(lambda: len(runs.records()) == 59 or process.poll())
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    status, output = finish(process)
    assert status == 3 and len(server.calls) == 60
    assert "Ctrl-C again" in output and "same command" in output and "Traceback" not in output
    results = causalrun.analyze(runs.out, quiet=True, resamples=0)
    assert statuses(results) == {"answered": 59, "pending": ITEMS - 59}


def test_a_schedulers_signal_ends_the_run_while_calls_hang(runs, server, monkeypatch):
    async def script(call):
        await asyncio.sleep(0 if call.number < 50 else 0.5 if call.number == 59 else 3600)
        return call.reply()

    server.script = script
    signals = [KeyboardInterrupt("SIGTERM")]

    def signal_once(journal):
        if signals and len(server.calls) >= 60:
            raise signals.pop()

    monkeypatch.setattr(Journal, "sync", signal_once)
    monkeypatch.setattr("causalrun.run.dispatch.background.GRACE_SECONDS", 1.5)
    with pytest.raises(KeyboardInterrupt):
        runs.configure(server.agent(concurrency=10)).batch()
    assert len(runs.records()) == 51


def test_a_second_process_sends_nothing_until_the_first_is_dead(runs, server):
    async def script(call):
        await asyncio.sleep(0 if call.number < 20 else 3600)
        return call.reply()

    usual, server.script = server.script, script
    first = runs.configure(server.agent(concurrency=1)).start()
    until(lambda: len(server.calls) == 21)
    for shard in (None, "0/2"):
        with pytest.raises(causalrun.InputError, match="already running"):
            runs.batch(shard=shard)
    live = causalrun.status(runs.out)
    assert (len(server.calls), live.running, live.left) == (21, ["0/1"], ITEMS - 20)

    first.kill()
    first.wait()
    server.script = usual
    assert causalrun.status(runs.out).running == []
    assert runs.batch().complete


@posix_only
def test_a_write_that_fails_halfway_stops_the_run_and_loses_nothing(runs, server):
    import resource

    async def script(call):
        await asyncio.sleep(0.01)
        return call.reply("Hmm. " * 2000 + "\n50")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    server.script = script
    status, output = finish(runs.configure(server.agent(concurrency=8)).start(preexec_fn=limit_files))
    assert status == 3
    assert "disk space" in output and "Traceback" not in output
    assert len(server.calls) < ITEMS
    assert runs.batch().complete
    assert len(server.calls) == ITEMS


def test_a_disk_that_fills_keeps_a_hundred_long_replies_in_flight(runs, server, monkeypatch):
    write = Journal._write

    def write_if_room(journal, line):
        files = [*runs.out.glob(".spare*"), *runs.out.glob("journal/*")]
        if sum(file.stat().st_size for file in files) + len(line) > disk[0]:
            raise OSError(28, "No space left on device")
        write(journal, line)

    async def script(call):
        if call.number == 102:  # Someone else takes what is free.
            disk[0] = sum(
                file.stat().st_size for file in [*runs.out.glob(".spare*"), *runs.out.glob("journal/*")]
            )
            full.set()
        if call.number >= 3:
            await full.wait()
        return call.reply("Hmm. " * 12_000 + "\n50")

    disk, full, server.script = [1e12], asyncio.Event(), script
    monkeypatch.setattr(Journal, "_write", write_if_room)
    assert "No space left" in runs.configure(server.agent()).batch().stops["compatible"]
    assert len(runs.records()) == len(server.calls) == 103


def test_replies_that_the_disk_never_takes_are_left_elsewhere(runs, server, monkeypatch, tmp_path, capsys):
    write = Journal._write

    def write_until_full(journal, line):
        if len(server.calls) > 30:
            raise OSError(28, "No space left on device")
        write(journal, line)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_write", write_until_full)
        patch.setattr("tempfile.tempdir", str(tmp_path))
        results = runs.configure(server.agent(concurrency=5)).batch(quiet=False)
    assert "No space left" in results.stops["compatible"]
    [rescued] = tmp_path.glob("causalrun-*/*.jsonl")
    assert str(rescued) in capsys.readouterr().err
    rescued.rename(runs.out / "journal" / rescued.name)
    assert runs.batch().complete
    assert len(server.calls) == ITEMS


def test_shards_split_the_calls_and_a_plain_run_sends_only_the_rest(runs, server):
    runs.configure(server.agent(), repeats=2)
    processes = [runs.start("--shard", f"{number}/3") for number in (0, 2)]
    assert [finish(process)[0] for process in processes] == [0, 0]
    assert len(list(runs.out.glob("journal/*"))) == 2
    assert ITEMS < len(server.calls) < 2 * ITEMS
    assert statuses(runs.batch()) == {"answered": 2 * ITEMS}
    assert set(Counter(call.prompt for call in server.calls).values()) == {2}

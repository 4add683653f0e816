"""What a run says of itself."""

import errno

import orjson
import pytest
from click.testing import CliRunner

import causalrun
from causalrun.cli import commands
from tests.runs import ITEMS, NORMATIVE, statuses
from tests.servers.server import respond

SMALL = {"stories": ["economy"], "polarities": ["ppp"], "analysis": {"resamples": 100}}
PRICE = {"input": 2, "output": 10}


def command(*words):
    return CliRunner().invoke(commands, list(map(str, words)))


def batch(runs, *flags):
    return command("batch", runs.config, "--out", runs.out, "--no-analysis", *flags)


def status(runs):
    return orjson.loads(command("status", runs.out, "--json").stdout)


@pytest.mark.parametrize("how", [{"analysis": False}, {"shard": "0/1"}])
def test_tables_never_outlast_the_replies_that_they_came_from(runs, how):
    runs.configure(NORMATIVE, **SMALL).batch(analysis=True)
    runs.batch(**how)
    assert (runs.out / "metrics.csv").exists() and causalrun.status(runs.out).results == "current"
    runs.configure(NORMATIVE, repeats=2, **SMALL).batch(**how)
    assert not [path for name in ("*.csv", "*.html", "*.svg") for path in runs.out.rglob(name)]
    assert causalrun.status(runs.out).complete == ("analysis" in how)


@pytest.mark.parametrize("step", ["causalrun.run.judge.told_apart", "causalrun.report.write.write_report"])
def test_a_run_that_died_before_its_results_is_not_complete(runs, monkeypatch, step):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(step, lambda *_: 1 / 0)
        runs.configure(NORMATIVE, **SMALL).batch(analysis=True)
    found = status(runs)
    assert (found["left"], found["complete"], found["results"]) == (0, False, "stale")
    assert "causalrun analyze" in command("status", runs.out).stdout
    causalrun.analyze(runs.out, quiet=True)
    assert status(runs)["complete"]
    (runs.out / "metrics.csv").unlink()
    assert not status(runs)["complete"]


def test_status_counts_what_the_budget_counts(runs, server):
    """Replies that came before their price was known, from an agent that has since been removed."""
    gone, kept = server.agent(name="gone", model="gone"), server.agent(price=PRICE, max_tokens=9)
    runs.configure(gone).batch()
    cost = runs.configure(gone | {"price": PRICE}).batch().judgments["cost"].sum()
    assert cost > 0.1
    results = runs.configure(kept, budget=cost * 1.5).batch()
    found = status(runs)
    assert not results.complete and found["stops"]["compatible"]["reason"] == "budget"
    assert found["spent"] == pytest.approx(cost * 1.5, rel=0.02)
    assert found["spent_earlier"] == pytest.approx(cost)
    assert found["spent"] == pytest.approx(found["spent_earlier"] + found["agents"][0]["cost"])


def test_status_says_why_an_agent_stopped_until_it_goes_on(runs, server):
    async def script(call):
        return call.error("bad_key")

    working, server.script = server.script, script
    assert batch(runs.configure(server.agent(), NORMATIVE)).exit_code == 3
    found = status(runs)
    assert [agent["stopped"] for agent in found["agents"]] == ["provider", None]
    assert "401" in found["stops"]["compatible"]["cause"]
    assert "compatible stopped: HTTP 401" in command("status", runs.out).stdout
    server.script = working
    assert batch(runs).exit_code == 0 and not status(runs)["stops"]


@pytest.mark.parametrize(("bad", "exit_status"), [(ITEMS // 5, 0), (ITEMS // 5 + 1, 5)])
def test_a_finished_agent_with_over_a_fifth_useless_is_exit_5(runs, server, bad, exit_status):
    async def script(call):
        kind = [{"text": "Hmm."}, {"stop": "refused"}, {"text": "Let me", "stop": "truncated"}][
            call.number % 3
        ]
        return call.reply(**kind if call.number >= ITEMS - bad else {})

    server.script = script
    runs.configure(server.agent(), NORMATIVE)
    assert [batch(runs).exit_code for _ in range(2)] == [exit_status] * 2
    assert status(runs)["useless"] == ({"compatible": bad / ITEMS} if exit_status else {})


@pytest.mark.parametrize("clarify", [False, True])
def test_an_agent_with_only_useless_replies_stays_stopped_unless_told_to_go_on(runs, server, clarify):
    async def script(call):
        return call.reply("That depends.")

    server.script = script
    runs.configure(server.agent(concurrency=1), clarify=clarify)
    assert batch(runs).exit_code == 3
    bought = len(server.calls)
    assert bought == 30 and status(runs)["stops"]["compatible"]["reason"] == "useless"
    assert batch(runs).exit_code == 3 and len(server.calls) == bought
    assert batch(runs, "--keep-going").exit_code == 5
    assert len(server.calls) == ITEMS * (1 + clarify)


def test_two_served_models_or_hosts_are_never_pooled(runs, server):
    async def script(call):
        model, host = [("old", None), ("new", "Acme"), ("new", "Zenith")][call.number % 3]
        return respond(call.payload(model=model) | ({"provider": host} if host else {}))

    server.script = script
    results = runs.configure(server.agent(name="m", server="openrouter"), NORMATIVE).batch()
    counts = dict(results.judgments["agent"].value_counts().rows())
    assert counts == {"m [old]": 80, "m [new via Acme]": 80, "m [new via Zenith]": 80, "normative": ITEMS}
    assert set(results.judgments["family"]) == counts.keys()
    assert causalrun.status(runs.out).agents.select("agent", "answered").rows() == [
        ("m", 240),
        ("normative", 240),
    ]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_it_says_so_and_how_to_free_a_run(runs, monkeypatch, number):
    def flock(*_):
        raise OSError(number, "not supported")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    first = batch(runs.configure(NORMATIVE))
    assert first.exit_code == 0 and "has no flock" in first.stderr
    (runs.out / "locks" / "shard0of1.soft.lock").write_text("4242\nanother-machine\n")
    held = batch(runs)
    assert held.exit_code == 2 and f"delete {runs.out / 'locks'}" in held.stderr
    (runs.out / "locks" / "shard0of1.soft.lock").unlink()
    assert statuses(runs.batch()) == {"answered": ITEMS}

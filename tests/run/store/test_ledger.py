"""Which stored replies count for a config, and which calls are made afresh."""

import pytest

import causalrun
from tests.runs import ITEMS, statuses
from tests.servers import Server


@pytest.mark.parametrize(
    ("agent", "study"),
    [
        ({"model": "other"}, {}),
        ({"temperature": 0}, {}),
        ({"effort": "low"}, {}),
        ({"extra": {"seed": 1}}, {}),
        ({}, {"system": "Be brief."}),
    ],
)
def test_a_change_to_what_is_asked_reuses_nothing_and_deletes_nothing(runs, server, agent, study):
    async def script(call):
        return call.reply("10" if call.number < ITEMS else "90")

    server.script = script
    runs.configure(server.agent()).batch()
    assert set(runs.configure(server.agent(**agent), **study).batch().judgments["judgment"]) == {90}
    assert set(runs.configure(server.agent()).batch().judgments["judgment"]) == {10}
    assert len(server.calls) == 2 * ITEMS


def test_another_endpoint_reuses_nothing(runs, server):
    runs.configure(server.agent()).batch()
    with Server() as other:
        runs.configure(other.agent()).batch()
    assert len(other.calls) == ITEMS


def test_a_new_name_key_limit_or_concurrency_costs_nothing(runs, server, monkeypatch):
    monkeypatch.setenv("NEW_KEY", "a-new-secret")
    runs.configure(server.agent()).batch()
    changed = server.agent(
        name="renamed", api_key_env="NEW_KEY", requests_per_minute=9, concurrency=2, timeout=5
    )
    assert statuses(runs.configure(changed).batch(), "renamed") == {"answered": ITEMS}
    assert len(server.calls) == ITEMS


def test_only_added_repeats_agents_and_conditions_are_sent(runs, server):
    runs.configure(server.agent()).batch()
    twins = server.agent(name="twin"), server.agent()
    results = runs.configure(*twins, repeats=2, conditions={"content": "story", "style": "direct"}).batch()
    assert len(results.judgments.unique(["agent", "item", "repeat"])) == len(server.calls) == 8 * ITEMS


def test_agents_with_equal_settings_keep_their_own_replies(runs, server):
    async def script(call):
        return call.reply("10" if call.number < ITEMS else "90")

    server.script = script
    runs.configure(server.agent(name="a")).batch()
    runs.configure(server.agent(name="b"), server.agent(name="a")).batch()
    assert set(runs.configure(server.agent(name="b")).batch().judgments["judgment"]) == {90}


def test_items_with_the_same_text_are_calls_of_their_own(runs, server):
    config = {"study": "chains", "lengths": 2, "items_per_length": 40, "agents": [server.agent()]}
    causalrun.batch(config, out=runs.out, analysis=False, keep_going=True, quiet=True)
    assert len({call.prompt for call in server.calls}) < len(server.calls) == 40


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda text: text[:-40], 1),
        (lambda text: text[:-1], 0),
        (lambda text: text + b"\0" * 4096, 0),
        (lambda text: b"[1]\n{}\n\n" + text.replace(b'"outcome"', b"\xff", 1), 1),
        (lambda text: text.replace(b"\n", b"\r\n") * 2, 0),
    ],
)
def test_a_damaged_journal_loses_only_the_damaged_line(runs, server, damage, lost):
    runs.configure(server.agent()).batch()
    [file] = runs.out.glob("journal/*")
    file.write_bytes(damage(file.read_bytes()))
    for _ in range(2):
        assert statuses(runs.batch()) == {"answered": ITEMS}
    assert len(server.calls) == ITEMS + lost

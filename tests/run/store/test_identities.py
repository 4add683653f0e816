"""Edits of a config that must buy nothing again, or only what they have to."""

import orjson
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import causalrun
from causalrun.run.store.identities import History, kind
from tests.runs import ITEMS, statuses
from tests.servers import FORMATS, Server

LONG = 24


def capped(stop="truncated", default=1000):
    """A server at which a tenth of the prompts take 80 tokens, and the others 5."""
    long = {}

    async def script(call):
        body = call.body | call.body.get("generationConfig", {})
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
        cap = next((body[name] for name in names if name in body), default)
        tokens = 80 if long.setdefault(call.prompt, len(long) % 10 == 9) else 5
        if tokens > cap:
            return call.reply("I'd say 7", stop=stop, usage={"output": cap})
        return call.reply("I'd say 75", usage={"output": tokens})

    return script


def by_number(server):
    async def script(call):
        return call.reply(str(10 * (1 + call.number // ITEMS)))

    server.script = script


@pytest.mark.parametrize("format", FORMATS)
def test_adding_max_tokens_buys_nothing(runs, server, format):
    server.script = capped()
    runs.configure(server.agent(format)).batch()
    assert statuses(runs.configure(server.agent(format, max_tokens=100)).batch()) == {"answered": ITEMS}
    assert len(server.calls) == ITEMS


@pytest.mark.parametrize("stop", ["truncated", "complete"])
def test_raising_max_tokens_asks_only_the_cut_replies_again_and_counts_them(runs, server, stop, capsys):
    server.script = capped(stop)
    first = runs.configure(server.agent(max_tokens=50)).batch()
    assert statuses(first) == {"answered": ITEMS - LONG, "truncated": LONG}
    assert runs.configure(server.agent(max_tokens=40)).batch().complete
    assert len(server.calls) == ITEMS

    judgments = runs.configure(server.agent(max_tokens=100)).batch(quiet=False).judgments
    said = capsys.readouterr().err
    assert f"{LONG} stored replies were cut off" in said and "no longer count" not in said
    assert set(judgments["judgment"]) == {75}
    assert judgments["asked_again"].sum() == causalrun.status(runs.out).agents["asked_again"].item() == LONG
    assert statuses(causalrun.analyze(runs.out, quiet=True, resamples=100)) == {"answered": ITEMS}
    runs.configure(server.agent()).batch()
    assert len(server.calls) == ITEMS + LONG


def test_adding_max_tokens_asks_again_what_the_servers_own_cap_cut_off(runs, server, capsys):
    server.script = capped(default=16)
    assert statuses(runs.configure(server.agent()).batch())["truncated"] == LONG
    assert statuses(runs.configure(server.agent(max_tokens=100)).batch(quiet=False)) == {"answered": ITEMS}
    assert len(server.calls) == ITEMS + LONG and "no longer count" not in capsys.readouterr().err


def test_a_stop_at_the_cap_that_was_stored_as_complete_is_cut(runs, server):
    server.script = capped()
    runs.configure(server.agent(max_tokens=50)).batch()
    [file] = runs.out.glob("journal/*")
    file.write_bytes(file.read_bytes().replace(b'"truncated"', b'"complete"'))
    assert statuses(runs.batch())["truncated"] == LONG
    assert set(runs.configure(server.agent(max_tokens=100)).batch().judgments["judgment"]) == {75}
    assert len(server.calls) == ITEMS + LONG


def test_a_reply_longer_than_a_lowered_cap_does_not_stand(runs, server):
    server.script = capped()
    runs.configure(server.agent()).batch()
    assert statuses(runs.configure(server.agent(max_tokens=50)).batch())["truncated"] == LONG
    back = runs.configure(server.agent()).batch()
    assert statuses(back) == {"answered": ITEMS} and "asked_again" not in back.judgments.columns
    assert len(server.calls) == ITEMS + LONG


def test_two_agents_that_differ_only_in_their_cap_share_nothing(runs, server):
    by_number(server)
    short, long = server.agent(name="short", max_tokens=50), server.agent(name="long", max_tokens=500)
    runs.configure(short).batch()
    judgments = runs.configure(long, short).batch().judgments
    assert set(judgments.select("agent", "judgment").rows()) == {("short", 10), ("long", 20)}


def test_localhost_a_tracking_header_and_a_new_name_at_once_buy_nothing(runs, server):
    runs.configure(server.agent()).batch()
    address = f"{server.url}/v1".replace("127.0.0.1", "localhost")
    edited = server.agent(name="new", base_url=address, headers={"x-trace-id": "week-2"}, max_tokens=99)
    assert statuses(runs.configure(edited).batch(), "new") == {"answered": ITEMS}
    assert len(server.calls) == ITEMS


def test_a_server_that_has_moved_is_asked_only_what_is_missing(runs, server):
    runs.configure(server.agent()).batch()
    with Server() as moved:
        results = runs.configure(moved.agent(moved_from=f"{server.url}/v1"), repeats=2).batch()
    assert statuses(results) == {"answered": 2 * ITEMS}
    assert len(server.calls) == len(moved.calls) == ITEMS


def test_a_renamed_story_keeps_its_replies_each_with_its_own_prompt(runs, server):
    async def script(call):
        return call.reply(str(call.number))

    server.script = script
    story = causalrun.init(runs.config.parent / "starter")[1]

    def judgments(*names):
        paths = [story.with_name(f"{name}.yaml") for name in names]
        for path in paths:
            path.write_text(yaml.safe_dump(yaml.safe_load(story.read_text("utf-8")) | {"name": path.stem}))
        return (
            runs.configure(server.agent(), stories=list(map(str, paths)), polarities=["ppp"])
            .batch()
            .judgments
        )

    first, renamed, again = judgments("old"), judgments("new"), judgments("newer")
    assert first["item"][0] != renamed["item"][0]
    assert first["judgment"].to_list() == renamed["judgment"].to_list() == again["judgment"].to_list()
    assert len(server.calls) == 20
    assert judgments("old", "new")["judgment"].n_unique() == len(server.calls) == 40


@pytest.mark.parametrize("forget", [None, "names", "manifest"])
def test_two_equal_agents_that_run_one_at_a_time_keep_their_own_replies(runs, server, forget):
    by_number(server)
    a, b = server.agent(name="a"), server.agent(name="b")
    runs.configure(a).batch()
    runs.configure(a, b).batch()
    for agent, rating in [(a, 10), (b, 20), (a, 10), (b, 20)]:
        path = runs.out / "manifest.json"
        if forget == "names":  # As the first release wrote it.
            path.write_bytes(orjson.dumps(orjson.loads(path.read_bytes()) | {"names": {}}))
        elif forget:
            path.unlink()
        assert set(runs.configure(agent).batch().judgments["judgment"]) == {rating}
    assert len(server.calls) == 2 * ITEMS


def test_a_name_that_comes_back_gets_the_replies_that_it_bought(runs, server):
    by_number(server)
    a, b = server.agent(name="a"), server.agent(name="b")
    runs.configure(a).batch()
    runs.configure(b).batch()
    assert set(runs.configure(b, a).batch().judgments.select("agent", "judgment").rows()) == {
        ("a", 10),
        ("b", 20),
    }
    assert set(runs.configure(b).batch().judgments["judgment"]) == {20}


def test_a_key_that_an_earlier_manifest_held_is_masked_and_nothing_is_bought(runs, server):
    secret = "sk-Zx81kQp0Lm3Vb7Yt5Rw2Nc9Hd4Jf6Gs"
    runs.configure(server.agent(model="other"), server.agent(name="kept")).batch()
    path = runs.out / "manifest.json"
    manifest = orjson.loads(path.read_bytes())
    gone = manifest["identities"][manifest["agents"][0]["fingerprint"]]
    gone |= {"endpoint": f"{server.url}/{secret}/v1", "extra": {"gateway": {"api_key": secret}}}
    path.write_bytes(orjson.dumps(manifest))
    runs.configure(server.agent(name="kept")).batch()
    assert not [file for file in runs.out.rglob("*.json*") if secret in file.read_text("utf-8")]
    assert len(server.calls) == 2 * ITEMS


IDENTITIES = st.fixed_dictionaries(
    {
        "endpoint": st.sampled_from(["http://localhost/v1", "http://127.0.0.1/v1"]),
        "temperature": st.sampled_from([0, 1]),
        "max_tokens": st.sampled_from([50, 100]),
    }
)


@settings(max_examples=300)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), IDENTITIES, min_size=1), min_size=1, max_size=6))
def test_agents_never_share_replies_or_take_those_of_other_settings(configs):
    history = History({}, {}, {})
    for config in configs:
        agents = {name: [identity] for name, identity in config.items()}
        found = history.assign(agents)
        held = [stored for own in found.values() for stored in own]
        assert len(held) == len(set(held))
        for name, own in found.items():
            assert history.identities[own[0]] == config[name]
            assert {kind(history.identities[stored]) for stored in own} == {kind(config[name])}
        history.latest = {name: own[0] for name, own in found.items()}
        assert history.assign(agents) == found, "the next run, or the next shard, must agree"

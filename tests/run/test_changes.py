"""What a run says, and asks, before it buys again what it has."""

import os
import sys

import pytest

import causalrun
from tests.runs import ITEMS, finish

PRICE = {"input": 2, "output": 10}


@pytest.mark.parametrize(
    ("agent", "study", "cause"),
    [
        ({"temperature": 0.5}, {}, "temperature was not set and is 0.5"),
        ({"name": "other", "model": "other"}, {}, 'model was "test-model" and is "other"'),
        ({}, {"system": "Be brief."}, "the prompts differ, through `system`"),
    ],
)
def test_an_edit_that_asks_again_is_named_with_its_price_before_a_call(
    runs, server, capsys, agent, study, cause
):
    runs.configure(server.agent(price=PRICE)).batch()
    said = []

    async def script(call):
        said.append(capsys.readouterr().err if not said else "")
        return call.reply()

    server.script = script
    runs.configure(server.agent(price=PRICE, **agent), **study).batch(quiet=False)
    assert cause in said[0] and f"{ITEMS} stored replies no longer count" in said[0]
    assert f"{ITEMS} calls to make. Cost: $0." in said[0]


def test_adding_and_removing_work_is_no_warning(runs, server, capsys):
    runs.configure(server.agent(), server.agent(name="gone", model="other")).batch(limit=100)
    runs.configure(server.agent(), stories=["economy"]).batch(quiet=False)
    runs.configure(server.agent(), server.agent(name="new", model="new"), repeats=2).batch(quiet=False)
    assert "has changed" not in capsys.readouterr().err


def test_an_agent_that_comes_back_is_compared_with_itself(runs, server, capsys):
    a, b = server.agent(name="a"), server.agent(name="b")
    runs.configure(a, b).batch(limit=50)
    runs.configure(b).batch(limit=1)
    runs.configure(a).batch(limit=1, quiet=False)
    assert "has changed" not in capsys.readouterr().err
    runs.configure(b | {"top_p": 0.5}).batch(limit=1, quiet=False)
    assert "b: top_p was not set and is 0.5. 51 stored" in capsys.readouterr().err


@pytest.mark.parametrize("sweep", [None, "week-1"])
def test_a_renamed_config_points_to_the_folder_that_has_its_replies(runs, server, capsys, sweep):
    runs.configure(server.agent()).batch(out=None, sweep=sweep)
    renamed = runs.config.rename(runs.config.with_name("renamed.yaml"))
    causalrun.batch(renamed, sweep=sweep, limit=1, analysis=False)
    said = capsys.readouterr().err
    assert f"already holds {ITEMS} of its replies" in said
    assert f"--out {runs.config.parent / 'runs' / 'config'} " in said


def test_replies_that_a_lost_manifest_tied_to_an_agent_are_not_bought_again_in_silence(runs, server, capsys):
    runs.configure(server.agent()).batch()
    runs.configure(server.agent(max_tokens=99)).batch()
    (runs.out / "manifest.json").unlink()
    runs.batch(quiet=False, limit=1)
    assert f"the settings behind {ITEMS} of its replies are unknown" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("typed", "flags", "status"), [(b"n\n", [], 2), (b"y\n", [], 0), (b"", ["--yes"], 0)]
)
def test_a_terminal_is_asked_and_a_no_leaves_the_run_as_it_was(runs, server, typed, flags, status):
    runs.configure(server.agent(), stories=["economy"], polarities=["ppp"]).batch()
    runs.configure(server.agent(temperature=1), stories=["economy"], polarities=["ppp"])
    ours, theirs = os.openpty()
    os.write(ours, typed)
    process = runs.start(*flags, stdin=theirs, stderr=theirs)
    assert finish(process)[0] == status
    os.close(theirs)
    os.close(ours)
    assert len(server.calls) == (20 if status else 40)
    assert causalrun.status(runs.out).complete

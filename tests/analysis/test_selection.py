"""Choosing and renaming agents and conditions, and the methods text that goes with them."""

from datetime import UTC, datetime
from html import unescape

import pytest

import causalrun
from causalrun import InputError

CONFIG = {
    "study": "chains",
    "lengths": 4,
    "shots": [0, 2],
    "factors": {"tone": {"kind": "Please <b>try</b>.", "curt": "Now.", "odd": "Hm."}},
    "system": "You are a {tone} logician.",
    "follow_up": ["Once more?"],
    "agents": [{"provider": "simulated", "model": ["tracer", "parrot", "random"], "temperature": 0.25}],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return causalrun.batch(CONFIG, out=tmp_path_factory.mktemp("run"), quiet=True)


def test_agents_and_levels_are_chosen_renamed_and_ordered(run, tmp_path):
    results = causalrun.analyze(
        run.folder,
        out=tmp_path,
        quiet=True,
        agents={"parrot": "Polly", "random": None},
        conditions={"tone": {"curt": "Curt", "kind": "Kind"}, "shots": [2], "turn": 0},
    )
    assert set(results.metrics.select("agent", "tone", "shots", "simulated").rows()) == {
        (agent, tone, 2, True) for agent in ("Polly", "random") for tone in ("Curt", "Kind")
    }
    assert set(results.frames["contrasts"].select("factor", "level", "baseline").rows()) == {
        ("tone", "Kind", "Curt")
    }
    before = run.metrics.filter(agent="parrot", tone="curt", shots=2, turn=0)["accuracy"].item()
    assert results.metrics.filter(agent="Polly", tone="Curt")["accuracy"].item() == before
    page = results.report.read_text(encoding="utf-8")
    assert "Polly (simulated)" in page and "tracer" not in page
    assert results.judgments.height == run.judgments.height


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agents": ["parot"]}, 'Did you mean "parrot"'),
        ({"agents": {"parrot": "x", "random": "x"}}, "the same name"),
        ({"agents": {"parrot": "humans"}}, "the baseline"),
        ({"conditions": {"tones": ["kind"]}}, 'Did you mean "tone"'),
        ({"conditions": {"shots": [1]}}, 'conditions.shots: there is no "1"'),
    ],
)
def test_an_unknown_name_is_refused_before_sending_and_in_analysis(run, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        causalrun.batch(CONFIG | {"analysis": settings}, out=tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match=message):
        causalrun.analyze(run.folder, out=tmp_path, quiet=True, **settings)


def test_the_methods_say_what_was_sent_to_whom_and_when(run):
    page = run.report.read_text(encoding="utf-8")
    assert "<b>try</b>" not in page
    written = datetime.fromtimestamp(next(run.folder.glob("journal/*")).stat().st_mtime, UTC)
    for part in (
        "Each of 144 prompts was put once to 3 agents",
        f"{written:%B %Y} (UTC)",
        "You are a Please <b>try</b>. logician.",
        causalrun.prompts(CONFIG)["prompt"][0],
        "Once more?",
        "curt: “Now.”",
        "simulated tracer",
        "0.25",
        "Causal parrots: Large language models",
    ):
        assert part in unescape(page)

import socket

import polars as pl
import pytest
from click.testing import CliRunner
from scipy import stats

import causalrun
from causalrun.analysis.units import IS_HUMAN, Cells
from causalrun.cli import commands
from causalrun.planning.variation import PUBLISHED, components
from causalrun.run.sources import load_source

MODEL = {"provider": "openai", "model": "any", "max_tokens": 10, "price": {"input": 1, "output": 2}}
COLLIDER = {
    "study": "collider",
    "conditions": {"content": "story", "load": "plain", "style": "direct"},
    "agents": [MODEL],
}
WORLD = {"factors": {"world": {"closed": "Nothing else can.", "open": "Others may."}}, "system": "{world}"}
CHAINS = {"study": "chains", "agents": [MODEL]}
SURVEY = {"consent": "Do you agree?"}


def t_power(shift, freedom, level=0.05):
    return stats.nct.sf(stats.t.isf(level / 2, freedom), freedom, shift)


def simulated(count=1, model="normative", **parameters):
    agent = {"provider": "simulated", "model": model, "parameters": parameters}
    return {"agents": [agent | {"name": f"a{n}", "max_tokens": 99 + n} for n in range(count)]}


def run(config, folder):
    return causalrun.batch(config, out=folder, analysis=False, quiet=True)


def test_power_for_new_stories_is_that_of_a_t_test_over_stories():
    advice = causalrun.plan(COLLIDER, effect="ea=0.1")
    sd = (0.076**2 + 0.11**2 / 4) ** 0.5
    for stories, power in advice.table.filter(pl.col("stories") > 5)["stories", "power_new"].rows():
        assert power == pytest.approx(t_power(0.1 / sd * stories**0.5, stories - 1), abs=0.04)
    assert "no factor" in advice.findings[0]
    assert any("published variation" in sentence for sentence in advice.findings)


@pytest.mark.parametrize("within", [True, False])
def test_people_who_meet_one_level_each_are_twice_as_many(within):
    survey = SURVEY | ({"within": "world"} if within else {})
    advice = causalrun.plan(COLLIDER | WORLD | {"survey": survey}, effect="ea=0.2", participants=True)
    for people, power in advice.table["participants", "power"].rows()[3:]:
        each = people if within else people / 2
        assert power == pytest.approx(t_power(0.2 / 0.23 * (each / 2) ** 0.5, each - 1, 0.05 / 6), abs=0.05)


def test_accuracy_above_chance_has_the_power_of_its_wilson_interval():
    for items, power in causalrun.plan(CHAINS, effect={"accuracy": 0.1}).table["items", "power"].rows():
        least = 0.5 * items + 1.96 * (items / 4) ** 0.5
        assert power == pytest.approx(stats.binom.sf(least, items, 0.6), abs=0.035)


def test_the_cheapest_design_is_priced_as_a_dry_run_prices_it(tmp_path):
    advice = causalrun.plan(COLLIDER | WORLD, effect="ea=-0.15")
    twelve = advice.table.filter(stories=12).row(0, named=True)
    needs = causalrun.estimate(COLLIDER | WORLD | {"stories": "all"}, out=tmp_path / "run").row(0, named=True)
    assert twelve["calls"] == needs["calls"]
    assert twelve["cost_hi"] == pytest.approx(needs["cost_hi"], rel=0.1)
    assert advice.cheapest["calls"] == advice.table.filter(pl.col("power") >= 0.8)["calls"].min()
    assert "effect of world" in advice.findings[0]
    assert "0.15 lower" in advice.findings[0]


def test_a_pilot_tells_the_noise_of_replies_from_the_variation_of_stories(tmp_path):
    pilot = run(COLLIDER | {"repeats": 2} | simulated(8, noise=0.08), tmp_path / "pilot")
    advice = causalrun.plan(COLLIDER, effect="ea=0.05", pilot=pilot.folder)
    widths = dict(advice.table.filter(stories=3)["repeats", "width"].rows())
    # EA is a difference between two means of two ratings, so it has the SD of one rating.
    assert widths[1] == pytest.approx(2 * stats.t.isf(0.025, 11) * 0.08 / 12**0.5, rel=0.15)
    assert widths[4] < 0.7 * widths[1]
    assert any("pilot (simulated)" in sentence for sentence in advice.findings)


def test_levels_of_a_sampled_factor_that_differ_cost_power(tmp_path):
    wordings = {"factors": {"word": ["Say.", "Tell.", "Rate."]}, "system": "{word}", "sampled": "word"}
    best = []
    for number, b in enumerate((0.2, 0.02)):
        agents = simulated(when={"word": {"Say.": {"b": b}}})
        pilot = run(COLLIDER | wordings | agents, tmp_path / str(number)).folder
        best.append(causalrun.plan(COLLIDER | wordings, effect="ea=0.1", pilot=pilot).table["power"].max())
    assert best[0] > 0.9 > 0.6 > best[1]


def test_the_published_variation_is_that_of_the_published_data(published):
    source = load_source(published / "causalign")
    judgments = source.judgments.filter(content="story", load="plain")
    cells = Cells(source.study.analyses[0], judgments, source.context)
    values = cells.values.join(cells.table.select("id", "agent"), "id").with_columns(group="id", side=0)
    for measure, sds in PUBLISHED.items():
        rows = values.filter(measure=measure)
        models = components(rows.filter(~IS_HUMAN), by_story=True)
        people = components(rows.filter(IS_HUMAN), by_story=False)[1]
        assert [variance**0.5 for variance in (*models, people)] == pytest.approx(sds, abs=0.01)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (COLLIDER, {}, "either an effect"),
        (COLLIDER, {"effect": "ea"}, "as in ea=0.1"),
        (COLLIDER, {"effect": "ea=0"}, "other than 0"),
        (COLLIDER, {"effect": {"ea": 0.1, "bacs": 0.1}}, "one measure"),
        (COLLIDER, {"effect": "bac=0.1"}, 'Did you mean "bacs"'),
        (COLLIDER, {"effect": "ea=10"}, "-1 to 1"),
        (COLLIDER, {"effect": "distance=0.1"}, "--pilot"),
        (COLLIDER | WORLD, {"effect": "ea=0.1", "factor": "word"}, 'Did you mean "world"'),
        (COLLIDER | {"stories": "economy", "polarities": "ppp"}, {"effect": "ea=0.1"}, "Too few units"),
        (COLLIDER, {"effect": "ea=0.1", "queries": 8}, "for separate only"),
        (COLLIDER, {"effect": "ea=0.1", "pilot": "nowhere"}, "no such file"),
        (CHAINS, {"effect": "accuracy=0.6"}, "0 to 0.5"),
        (CHAINS, {"effect": "accuracy=0.1", "participants": True}, "ratings only"),
        (CHAINS | {"study": "strength"}, {"effect": "ea=0.1"}, "strength study cannot be planned"),
    ],
)
def test_bad_input(config, options, message):
    with pytest.raises(causalrun.InputError, match=message):
        causalrun.plan(config, **options)


@pytest.mark.parametrize(
    ("pilot", "message"),
    [
        (CHAINS | simulated(model="tracer"), "run of the chains study"),
        (COLLIDER | simulated(noise=0), "does not vary"),
        (COLLIDER | simulated() | {"stories": "economy"}, "needs two stories"),
        (COLLIDER | simulated() | {"tasks": ["I", "II"]}, "too few units"),
    ],
)
def test_a_pilot_that_cannot_serve(tmp_path, pilot, message):
    with pytest.raises(causalrun.InputError, match=message):
        causalrun.plan(COLLIDER, effect="ea=0.1", pilot=run(pilot, tmp_path / "pilot").folder)


def test_the_command_needs_no_key_and_sends_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("something was sent"))
    (config := tmp_path / "next.yaml").write_text("study: chains\nagents: [{provider: openai, model: any}]")
    result = CliRunner().invoke(commands, ["plan", str(config), "--effect", "accuracy=0.1"])
    assert result.exit_code == 0, result.output
    assert "The cheapest design with 80% power has 200 items" in result.output
    assert "any, which has no `price`" in result.output
    assert (tmp_path / "runs/next-plan/figures/power.pdf").exists()

import numpy as np
import polars as pl
import pytest

import causalrun
from causalrun import InputError
from causalrun.analysis.base import Context
from causalrun.fitting import CognitiveModel
from causalrun.studies import collider
from causalrun.studies.collider.published import read_published
from causalrun.studies.network.hierarchical.tables import analyze

NOISY = {"provider": "simulated", "model": "normative", "name": "noisy", "parameters": {"noise": 0.1}}


def run(folder, hierarchical, **config):
    analysis = {"hierarchical": hierarchical, "resamples": 0}
    return causalrun.batch(
        {
            "study": "collider",
            "conditions": {"content": "story", "load": "plain", "style": "direct"},
            "agents": [NOISY],
            "analysis": analysis,
        }
        | config,
        out=folder,
        quiet=True,
    )


def test_the_published_people_have_the_posterior_that_nutpie_and_numpyro_find(published):
    people = read_published(published / "causalign").filter(agent="humans", graph="collider")
    frames = analyze(people, Context(collider.Options(hierarchical={"groupings": "participant"})))
    means = dict(frames["posterior"].select("parameter", "mean").rows())
    assert [means[f"mu_{name}"] for name in "bmp"] == pytest.approx([-1.305, 0.655, 0.15], abs=0.02)
    assert [means[f"tau_{name}_participant"] for name in "bmp"] == pytest.approx([1.14, 1.07, 0.41], abs=0.02)
    assert means["sigma"] == pytest.approx(0.192, abs=0.001)

    own = frames["posterior_participants"].filter(parameter="bacs")
    assert own["participant"].n_unique() == len(own) == 48
    checks = {row["check"]: row for row in frames["posterior_checks"].to_dicts()}
    assert checks["share_50"]["observed"] == pytest.approx((people["judgment"] == 50).mean())
    assert checks["mv_signed"]["outside"]


def test_a_run_gets_tables_draws_and_a_section(tmp_path):
    run(tmp_path, True)
    fits, posterior, draws, checks = (
        pl.read_parquet(tmp_path / f"posterior{end}.parquet") for end in ("_fits", "", "_draws", "_checks")
    )
    assert fits.filter(agent="noisy")["groupings"].item() == "story (3), version (12)"
    assert "needs each rating" in fits.filter(agent="humans")["reason"].item()
    assert {"mu_b", "tau_b_story", "tau_p_version", "sigma", "bacs"} < set(posterior["parameter"])
    assert draws["bacs"].mean() == pytest.approx(posterior.filter(parameter="bacs")["mean"].item(), abs=1e-5)
    assert np.array_equal(draws["chain"].to_numpy().reshape(4, 1000)[:, 0], range(4))
    assert checks["outside"].sum() <= 1 < len(checks) == 5
    assert "What do hierarchical fits say?" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_sampled_factor_is_a_grouping(tmp_path):
    design = {
        "factors": {"wording": ["Rate it.", "Judge it.", "Say."]},
        "sampled": ["wording"],
        "instructions": "{wording}",
    }
    run(tmp_path, {"groupings": ["wording", "story"]}, **design)
    assert "tau_m_wording" in pl.read_parquet(tmp_path / "posterior.parquet")["parameter"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("yes please", "Give true, false"),
        ({"groupings": "stories"}, 'Did you mean "story"'),
        ({"chains": 1}, "chains"),
        ({"cognitive_model": "noisy-ro"}, "noisy-or"),
        ({"cognitive_model": CognitiveModel(lambda questions, b: b, {"b": (0, 1)})}, "no gradient"),
    ],
)
def test_a_mistake_is_found_before_anything_is_sent(tmp_path, given, words):
    with pytest.raises(InputError, match=words):
        run(tmp_path / "run", given)
    assert not (tmp_path / "run").exists()

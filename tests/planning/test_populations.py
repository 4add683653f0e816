import numpy as np
import polars as pl
import pytest

import causalrun
from causalrun.studies.collider.reasoners import Normative

CONFIG = {"study": "collider", "conditions": {"content": "story", "load": "plain", "style": "direct"}}


def config(variation, **keys):
    varying = {
        "provider": "simulated",
        "model": "normative",
        "parameters": {"noise": 0, "variation": variation},
    }
    return CONFIG | keys | {"agents": [varying, {"provider": "simulated", "model": "biased"}]}


def judgments(folder, variation, **keys):
    return causalrun.batch(config(variation, **keys), out=folder, analysis=False, quiet=True).judgments


def test_each_repeat_is_a_participant_with_parameters_of_its_own(tmp_path):
    rows = judgments(tmp_path, {"participant": 0.8}, repeats=200, tasks="I", polarities="ppp")
    assert rows["simulated"].all()
    assert rows.filter(agent="biased")["participant"].count() == 0
    # With neither cause present, the rating is the leak.
    leaks = rows.filter(agent="normative").group_by("participant").agg(pl.col("judgment").unique() / 100)
    assert leaks["judgment"].list.len().to_list() == [1] * 200
    leak = leaks["judgment"].list.first().to_numpy()
    odds = np.log(leak / (1 - leak))
    assert (odds.mean(), odds.std()) == pytest.approx((np.log(0.2 / 0.8), 0.8), abs=0.15)


@pytest.mark.parametrize(("source", "different"), [("story", 3), ("version", 12)])
def test_stories_and_versions_vary_without_making_participants(tmp_path, source, different):
    rows = judgments(tmp_path, {source: 1}, repeats=2, tasks="I").filter(agent="normative")
    assert (rows["judgment"].n_unique(), rows["participant"].count()) == (different, 0)


def test_an_agent_without_variation_keeps_the_fields_of_its_fingerprint():
    assert Normative().model_dump(mode="json") == {"b": 0.2, "m": 0.6, "p": 0.5, "noise": 0.02}


def test_a_negative_spread_is_refused():
    with pytest.raises(causalrun.InputError, match=r"variation\.participant"):
        causalrun.prompts(config({"participant": -1}))

import polars as pl
import pytest

import causalrun
from causalrun.core.yaml import parse_yaml

AGENTS = {"agents": [{"provider": "simulated", "model": "normative"}]}
DIAMOND = {"study": "network", "stories": "diamond", "repeats": 4} | AGENTS
RIVALS = ["noisy-or", "mutation-sampler"]


@pytest.mark.parametrize("models", [RIVALS, ["noisy-or", "logistic"]])
def test_chosen_queries_recover_the_true_model_more_often_than_random_ones(models):
    advice = causalrun.plan(DIAMOND, separate=models)
    assert len(advice.queries) == 8
    assert advice.table.select(pl.mean("recovery") - pl.mean("recovery_random")).item() > 0.03


def test_the_lines_can_be_pasted_into_a_config():
    advice = causalrun.plan({"study": "collider", "stories": "economy"} | AGENTS, separate=RIVALS, queries=6)
    asked = causalrun.prompts(parse_yaml(advice.yaml.encode(), "pasted") | AGENTS)["query"]
    assert asked.unique(maintain_order=True).to_list() == advice.queries
    assert len(advice.queries) == 6


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (DIAMOND, {"separate": "noisy-or"}, "two or more"),
        (DIAMOND, {"separate": "noisy-or,noisy-or"}, "two or more different"),
        (DIAMOND, {"separate": "noisy-or,logistc"}, 'Did you mean "logistic"'),
        (DIAMOND, {"separate": RIVALS, "queries": 3}, "at least 6"),
        (DIAMOND, {"separate": RIVALS, "pilot": "run"}, "for effect only"),
        (
            {"study": "chains", "agents": [{"provider": "openai", "model": "any"}]},
            {"separate": RIVALS},
            "fits no",
        ),
    ],
)
def test_bad_input(config, options, message):
    with pytest.raises(causalrun.InputError, match=message):
        causalrun.plan(config, **options)

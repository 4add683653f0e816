"""The worked example of a plugin, loaded through the entry point that its package declares."""

import tomllib
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
import pytest
import yaml

import causalrun

FOLDER = Path(__file__).parent.parent / "examples" / "causal-selection"
MODELS = ["delta-p", "effect-size", "necessity-sufficiency"]


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    project = tomllib.loads((FOLDER / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return resolve_name(project["entry-points"]["causalrun.studies"]["causal-selection"])


def test_peoples_ratings_give_the_known_correlations(study, published, tmp_path):
    ratings = published / "causal-selection" / "ratings.csv"
    layout = {"columns": {"judgment": "cause", "participant": "id"}, "scale": 1}
    exclude = {"checks": {"attn_check": "Yes."}}
    results = causalrun.analyze(ratings, study=study, exclude=exclude, out=tmp_path, quiet=True, **layout)
    assert results.frames["exclusions"].select("people", "answers").rows() == [(118, 660)]
    metrics = results.metrics
    assert metrics["n"].sum() == 17_412
    assert metrics.select("structure", pl.col(MODELS).round(3)).rows() == [
        ("con", 0.513, 0.709, 0.601),
        ("dis", 0.374, 0.270, 0.182),
    ]


def test_each_simulated_agent_is_closest_to_its_own_model(study, tmp_path):
    config = yaml.safe_load((FOLDER / "config.yaml").read_bytes()) | {"study": study}
    results = causalrun.batch(config, out=tmp_path, quiet=True)
    assert len(results.metrics) == 6
    for row in results.metrics.iter_rows(named=True):
        best = max(MODELS, key=row.get)
        assert row["agent"].endswith(best)
        assert row[best] > 0.95
    units = study.analyses[0].units(results.judgments, None)
    means = units.pivot("measure", index=["agent", "structure"], values="value", aggregate_function="mean")
    assert means.select(MODELS).to_numpy() == pytest.approx(results.metrics.select(MODELS).to_numpy())

"""Models that type only some edges, read lags, and come from a user's file."""

import polars as pl
import pytest
from click.testing import CliRunner

from causalrun import InputError
from causalrun import metacausal as mc
from causalrun.cli import commands

SOURCE = """
import numpy as np
from causalrun.metacausal import Model

usual = Model(
    {
        "rain": lambda weather: weather,
        "release": 2,
        "level": lambda level_prev, rain, release: np.clip(level_prev + rain - release, 0, 12),
        "flood": lambda level_prev, rain: np.where(level_prev > 10, rain, 0),
    },
    noise={"weather": lambda rng, size: rng.exponential(2, size)},
    initial={"level": 8},
    identify={("rain", "flood"): "presence"},
    label=lambda state: "spilling" if state["rain", "flood"] else "holding",
)
careful = usual.do(release=3)
"""


@pytest.fixture
def dam():
    names = {}
    exec(SOURCE, names)
    return names["usual"]


def test_causes_are_found_along_edges_that_identify_does_not_list(dam):
    found = mc.attribute(dam, {"level_prev": 5, "rain": 3, "release": 2}, "level")
    assert set(found.causes) == {"rain", "release", "level_prev"}
    assert not mc.attribute(dam, {"level_prev": 12, "rain": 3, "release": 2}, "level").causes
    with pytest.raises(InputError, match='needs "level_prev"'):
        mc.attribute(dam, {"rain": 3, "release": 2}, "level")


def test_a_simulation_has_the_same_transitions_by_its_model_as_by_a_column(dam):
    years = dam.simulate(200, 50)
    named = years.with_columns(state=pl.Series([dam.label(state) for state in dam.states(years)]))
    by_model, by_column = mc.align(mc.lmcd_observed(years, dam), mc.lmcd_observed(named))
    assert by_model.counts.sum() == 200 * 49
    assert by_model.counts.tolist() == by_column.counts.tolist()


def test_the_command_compares_the_models_in_a_file(tmp_path):
    (tmp_path / "dam.py").write_text(SOURCE, encoding="utf-8")
    words = ["meta", str(tmp_path / "dam.py"), "--out", str(tmp_path), "--rollouts", "300", "--steps", "20"]
    result = CliRunner().invoke(commands, words)
    assert result.exit_code == 0, result.output
    counts = pl.read_csv(tmp_path / "transitions.csv").group_by("strategy").agg(pl.sum("count"))
    assert dict(counts.rows()) == {"usual": 300 * 19, "careful": 300 * 19}
    assert (
        pl.read_csv(tmp_path / "smcate.csv").filter(source="holding", target="spilling")["smcate_hi"][0] < 0
    )


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [("x = 1", [], "defines no model"), ("\n1 / 0", [], "line 2"), (SOURCE, ["--steps", "99999"], "limit")],
)
def test_a_file_that_cannot_be_used_is_refused(tmp_path, source, flags, message):
    (tmp_path / "dam.py").write_text(source, encoding="utf-8")
    result = CliRunner().invoke(commands, ["meta", str(tmp_path / "dam.py"), "--out", str(tmp_path), *flags])
    assert result.exit_code == 2 and message in result.output

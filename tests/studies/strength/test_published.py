import polars as pl
import pytest

from causalrun.analysis.base import Context
from causalrun.core.errors import InputError
from causalrun.studies.strength import STUDY, Options
from causalrun.studies.strength.analysis import PAPER_RANGE, published_people

TABLE = [
    ("alien", "humans", 66, 65, 61.000, 52.000, 9.000, 9.014, 0.004140),
    ("econ", "humans", 66, 65, 70.561, 62.231, 8.330, 9.156, 0.002940),
    ("alien", "GPT-3.5@t=1", 100, 100, 46.460, 43.880, 2.580, 2.900, 0.001584),
    ("alien", "GPT-4@t=1", 100, 100, 100.000, 100.000, 0.000, 0.000, 0.000000),
    ("alien", "Luminous@t=1", 72, 80, 65.014, 67.088, -2.074, 2.932, 0.001678),
    ("econ", "GPT-3.5@t=1", 100, 100, 55.130, 54.890, 0.240, 5.160, 0.007525),
    ("econ", "GPT-4@t=1", 100, 100, 74.200, 54.950, 19.250, 19.250, 0.004752),
    ("econ", "Luminous@t=1", 86, 53, 69.640, 64.132, 5.507, 5.865, 0.006312),
    ("econ", "GPT-4@t=0", 100, 100, 70.000, 50.000, 20.000, 20.000, 0.000000),
]


@pytest.fixture(scope="module")
def frames(published):
    options = Options(resamples=100)
    return STUDY.analyze(STUDY.published(published / "chain-vs-common-cause", options), Context(options))


def cell(frames, scenario, agent, *columns):
    return (
        frames["metrics"].filter(scenario=scenario, agent=agent, versus="common-cause").select(columns).row(0)
    )


@pytest.mark.parametrize("row", TABLE)
def test_the_published_table(frames, row):
    columns = ("n_chain", "n_other", "mean_chain", "mean_other", "effect", "wasserstein")
    assert cell(frames, *row[:2], *columns) == pytest.approx(row[2:-1], abs=5.01e-4)
    assert cell(frames, *row[:2], "sorted_height_distance") == pytest.approx(row[-1:], abs=5e-7)


def test_welch_and_divergence(frames):
    assert cell(frames, "alien", "humans", "t", "p") == pytest.approx((2.045, 0.0429), rel=2e-3)
    assert cell(frames, "econ", "humans", "t", "p") == pytest.approx((1.995, 0.0483), rel=2e-3)
    assert cell(frames, "econ", "Luminous@t=1", "t", "p") == pytest.approx((3.175, 0.00228), rel=2e-3)
    assert cell(frames, "alien", "humans", "kl_divergence") == pytest.approx((5.710240,))
    assert cell(frames, "econ", "humans", "kl_divergence") == pytest.approx((5.245952,))
    assert cell(frames, "all", "humans", "p") == cell(frames, "econ", "Luminous@t=0", "effect") == (None,)


def test_means_over_the_papers_temperatures(frames):
    means = frames["sweeps"].filter(pl.col("scenario") != "all", settings=PAPER_RANGE, versus="common-cause")
    expected = [0.401, 0.910, -1.859, -0.131, 16.637, 5.613]
    assert means.sort("scenario", "series")["effect"].to_list() == pytest.approx(expected, abs=5e-4)


def test_the_shipped_figures_agree_with_the_data(frames):
    both = published_people().join(frames["metrics"].filter(agent="humans"), ["scenario", "versus"])
    both = both.drop_nulls("t")
    assert both.height == 4
    assert both["t"].to_list() == pytest.approx(both["t_right"].to_list(), abs=1e-3)
    assert set(frames["ratings"].filter(agent="humans")["wasserstein_to_humans"]) == {0}


def test_another_folder_is_not_claimed(tmp_path):
    (tmp_path / "data_other.csv").touch()
    assert STUDY.published(tmp_path, Options()) is None


@pytest.mark.parametrize("row", ["m,1.0,101", "m,1.0,7.5", "m,1.0,", "m,,50", ",1.0,50"])
def test_a_bad_row_is_named(tmp_path, row):
    content = f"model_name,parameter_value,predicted_value\nm,1.0,50\n{row}\n"
    (tmp_path / "data_chain_annealing_x.csv").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=r"x\.csv, row 3"):
        STUDY.published(tmp_path, Options())

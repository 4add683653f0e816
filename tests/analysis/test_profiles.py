import numpy as np
import polars as pl
import pytest
from scipy import stats

import causalrun
from causalrun.analysis import profiles
from causalrun.analysis.base import Analysis, Context, Options
from causalrun.analysis.permutations import between_groups, sign_flips


class Published(Options):
    as_published: bool = False


def compared(agents, *, as_published=False):
    """Each agent is an array of 12 units by tasks, and every four units are one story."""
    unit, task = np.indices(next(iter(agents.values())).shape).reshape(2, -1)
    names = {"unit": unit.astype(str), "variant": unit.astype(str), "story": (unit // 4).astype(str)}
    rows = pl.concat(
        pl.DataFrame({"agent": agent, "cell": "", **names, "task": task.astype(str), "value": values.ravel()})
        for agent, values in agents.items()
    )
    context = Context(Published(as_published=as_published))
    return profiles.tests(Analysis(profiles=lambda *_: rows), rows.with_columns(simulated=False), context)


@pytest.mark.parametrize("units", [8, 16])
def test_sign_flips_agree_with_scipy(units):
    rows = np.random.default_rng(0).normal(0.3, 1, (units, 3))

    def statistic(signs, axis):
        return ((signs @ rows) ** 2).sum(axis)

    exact = stats.permutation_test(
        [np.ones(units)], statistic, permutation_type="samples", n_resamples=np.inf, alternative="greater"
    )
    assert sign_flips([rows], 0, draws=200_000)[0] == pytest.approx(
        exact.pvalue, rel=1e-9 if units == 8 else 0.25
    )


def test_permutations_between_groups_agree_with_scipy():
    groups = [np.random.default_rng(seed).normal(seed, 1, size) for seed, size in enumerate((3, 4, 3))]
    exact = stats.permutation_test(
        groups,
        lambda *parts, axis: stats.f_oneway(*parts, axis=axis)[0],
        alternative="greater",
        n_resamples=np.inf,
    )
    assert between_groups([[group[:, None] for group in groups]], 0, draws=200_000)[0] == pytest.approx(
        exact.pvalue, rel=0.25
    )


def test_mirror_images_differ_though_their_ranks_do_not():
    slope = np.linspace(0, 1, 11) + np.random.default_rng(0).normal(0, 0.05, (12, 11))
    agents = {"rising": slope, "falling": slope[:, ::-1]}
    assert compared(agents)["agent_pairs"]["p"].item() == 0.5**11
    assert compared(agents, as_published=True)["agent_pairs"]["p"].item() == 1


def test_the_papers_tests_are_scipys():
    a, b = np.random.default_rng(0).integers(6, size=(2, 12, 11)) / 5
    frames = compared({"a": a, "b": b}, as_published=True)
    domains = frames["domains"].filter(agent="a").select("domain_h", "domain_p").row(0)
    assert domains == pytest.approx(tuple(stats.kruskal(*a.reshape(3, -1))))
    pair = frames["domain_pairs"].filter(agent="b", domain="2", other_domain="0").select("u", "p").row(0)
    assert pair == pytest.approx(tuple(stats.mannwhitneyu(b[8:].ravel(), b[:4].ravel())))
    assert frames["agent_pairs"].select("u", "p").row(0) == pytest.approx(
        stats.mannwhitneyu(b.ravel(), a.ravel())
    )


def test_the_published_data_show_domain_effects_and_little_overload(published, tmp_path):
    frames = causalrun.analyze(published / "causalign", out=tmp_path, resamples=0, quiet=True).frames
    main = frames["metrics"].filter(
        "selected", condition="rw17_indep_causes-v2", style="direct", temperature=0
    )
    assert main["domain_p"].count() == 29 and 11 <= (main["domain_p_adjusted"] < 0.05).sum() <= 13
    load = frames["contrasts"].filter(agent="gpt-4o", factor="load", measure="bacs").row(0, named=True)
    assert load["difference"] == pytest.approx(-0.03, abs=0.01)
    assert load["baseline_condition"] == "rw17_indep_causes-v1"

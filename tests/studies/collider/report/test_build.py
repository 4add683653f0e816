import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

import causalrun
from causalrun.analysis.base import Context
from causalrun.core.codebook import Codebook
from causalrun.report.blocks import Figure, Table
from causalrun.report.cells import format_table
from causalrun.studies.collider import STUDY
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.report import build
from causalrun.studies.collider.tasks import TASK_NAMES
from tests.report.outputs import ODD_NAMES, compile_latex, opened, svg_texts

NORMATIVE = [20, 68, 87, 50, 50, 56, 64, 77, 29, 29, 29]
"""Noisy-OR at b = 0.2, m = 0.6 and p = 0.5."""
DEPENDENT = [30, 70, 93, 60, 35, 67, 67, 72, 28, 33, 29]


def table(agent="a", means=NORMATIVE, noise=2, **columns):
    random = np.random.default_rng([*agent.encode(), *repr(columns).encode()])
    return pl.DataFrame(
        {"agent": agent, "domain": domain, "polarity": polarity, "task": task, "judgment": judgment} | columns
        for domain in ("economy", "weather")
        for polarity in ("ppp", "pmm", "mmp")
        for task, judgment in zip(TASK_NAMES, (means + random.normal(0, noise, 11)).clip(0, 100), strict=True)
    )


def analysed(judgments, **settings):
    study, context = STUDY, Context(Options(**{"resamples": 100, "levels": ["pooled"]} | settings))
    judgments = study.imported(judgments, context.options) if "status" not in judgments.columns else judgments
    styles = judgments["style"].drop_nulls().unique(maintain_order=True).to_list()
    context = Context(context.options, codebook=Codebook(factors={"style": styles} if styles else {}))
    frames = study.analyze(judgments, context)
    return build(frames, judgments, context), frames


def blocks(report, kind):
    return {block.name: block for part in report.sections for block in part.blocks if isinstance(block, kind)}


def prose(report):
    parts = [part for section in report.sections for part in (section.lead, *section.blocks) if part]
    return " ".join(
        [*(getattr(part, "caption", part) for part in parts), *report.paragraphs, *report.findings]
    )


def test_the_sentences_follow_the_data():
    report, frames = analysed(
        pl.concat(
            [
                table("steady", style="direct"),
                table("steady", style="cot"),
                table("swayed", DEPENDENT, style="direct"),
                table("swayed", [0, 95, 100, 50, 50, 51, 67, 100, 5, 5, 5], style="cot"),
            ]
        )
    )
    closeness, explaining, markov, rules, fit = report.findings
    assert "So swayed is the closest to people" in closeness
    assert "This is for the condition “direct”, of 2 in all." in closeness
    assert re.search(
        r"for swayed to 0\.2\d \(0\.\d+ to 0\.\d+\) for steady; for people it is 0.10", explaining
    )
    assert "It is clearly above 0 for swayed." in markov
    assert "(BACS)" in rules and "same condition" in rules
    assert re.search(r"for swayed to .* for steady; for people it is 0.93", fit)
    assert re.search("spread .* for steady to .* for swayed", report.sections[4].lead)
    assert report.summary.frame.select("agent", "setting").rows() == [
        ("humans", None),
        ("swayed", "direct"),
        ("steady", "direct"),
        ("steady", "cot"),
        ("swayed", "cot"),
    ]

    cells = frames["metrics"].filter("selected", agent="swayed").sort("style")
    points = cells.select("bacs", "loocv_r2", "ea").to_numpy()
    assert frames["robustness"].filter(agent="swayed")["spread"][0] == pytest.approx(
        np.hypot(*(points[0] - points[1])[:2]) / 2**0.5, abs=0.005
    )
    changes = dict(frames["contrasts"].filter(agent="swayed").select("measure", "difference").rows())
    assert [changes[name] for name in ("bacs", "loocv_r2", "ea")] == pytest.approx(points[0] - points[1])


AWKWARD = {
    "one agent": (lambda: table(), {}, "No agent's ratings clearly depart"),
    "only the required columns": (lambda: table().drop("domain", "polarity"), {}, "single judgments"),
    "no intervals": (lambda: table(), {"resamples": 0}, "as the only ones, is 0."),
    "constant answers": (lambda: table(means=[50] * 11, noise=0), {}, "No model could be tested"),
    "too few tasks": (lambda: table().filter(pl.col("task") < "IV"), {}, "no BACS to report"),
    "only people": (lambda: table("humans"), {}, "for humans"),
    "logistic": (lambda: table(), {"cognitive_models": ["logistic"]}, "no BACS to report"),
    "logistic wins": (
        lambda: table(means=[12, 50, 88, 50, 50, 64, 69, 81, 19, 31, 36]),
        {"cognitive_models": ["logistic", "noisy-or", "mutation-sampler"]},
        "Rule-following (BACS)",
    ),
    "fork and chain": (
        lambda: pl.concat([table(graph="fork"), table(graph="chain"), table(graph="collider")]),
        {},
        "This is on the fork.",
    ),
    "sources with and without styles": (
        lambda: pl.concat(
            STUDY.imported(part, Options())
            for part in (table(style="cot", condition="x"), table(), table("b"))
        ),
        {},
        "of 2 in all",
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gives_a_whole_report(case):
    judgments, settings, expected = AWKWARD[case]
    report, _ = analysed(judgments(), **settings)
    assert expected in prose(report)
    assert not re.search(r"\b(None|nan|null)\b", prose(report))
    for figure in blocks(report, Figure).values():
        figure.draw()
    for shown in (report.summary, *blocks(report, Table).values()):
        assert format_table(shown).rows


def test_no_answers_at_all_are_reported_as_such():
    judgments = STUDY.imported(table(), Options())
    report, _ = analysed(judgments.with_columns(status=pl.lit("failed"), judgment=pl.lit(None, pl.Float64)))
    assert blocks(report, Table)["unfitted"].frame.select("agent", "reason").rows() == [("a", "No answers.")]
    assert report.summary.frame.select("agent", "n_answered").rows() == [("humans", 960), ("a", 0)]
    assert not blocks(report, Figure)


def test_a_long_summary_shows_one_condition_and_says_what_it_leaves_out():
    parts = [table(name, condition=condition) for name in "abcdefghi" for condition in "xyz"]
    report, _ = analysed(pl.concat([*parts, table("late", condition="z")]), resamples=0)
    assert set(report.summary.frame["agent"]) == {"humans", "late", *"abcdefghi"}
    report, _ = analysed(
        pl.concat([*parts, *(table(f"only {at}", condition=at) for at in "xyz")]), resamples=0
    )
    assert "the condition “x”, of 3 in all. It leaves out 2 agents" in report.summary.caption


def test_peoples_trials_meet_the_agents_of_every_condition():
    people = table("humans", DEPENDENT, condition="lab")
    _, frames = analysed(pl.concat([table(condition="x"), table(condition="y"), people]), as_published=True)
    pairs = frames["agent_pairs"]
    assert pairs.select("condition", "agent", "other_agent").rows() == [
        ("x", "a", "humans"),
        ("y", "a", "humans"),
    ]
    assert pairs["p"][0] == pytest.approx(
        mannwhitneyu(table(condition="x")["judgment"], people["judgment"]).pvalue
    )


def test_odd_names_stay_text_in_every_output(tmp_path):
    names = ODD_NAMES[:4]
    judgments = pl.concat(table(name, condition=condition) for name in names for condition in names[1:3])
    causalrun.analyze(judgments, out=tmp_path, quiet=True, resamples=100)
    assert "'=HYPERLINK(A1)" in pl.read_csv(tmp_path / "agent_pairs.csv")["agent"]
    assert {*names[1:]} <= set(svg_texts(tmp_path / "figures/robustness.svg"))
    compile_latex(tmp_path)
    with opened(tmp_path) as page:
        assert set(page.locator("#table-summary td:first-child").all_inner_texts()) == {*names, "humans"}
        assert page.title() == "Causal judgments on the collider"


def test_the_published_findings_come_out(published, tmp_path):
    results = causalrun.analyze(
        published / "causalign", out=tmp_path, quiet=True, resamples=0, levels=["pooled"], as_published=True
    )
    keys = ["condition", "agent", "style", "temperature"]
    expected = pl.read_csv(published / "causalign/expected.csv", infer_schema_length=None)
    ours = results.metrics.filter("selected", graph="collider")
    both = expected.join(ours, on=[*keys, "n_answered"], nulls_equal=True)
    assert both.height > 250
    assert both["domain_p_right"].to_numpy() == pytest.approx(
        both["domain_p"].to_numpy(), abs=1e-6, nan_ok=True
    )

    with opened(tmp_path) as page:
        text = page.inner_text("main")
    for finding in (
        "cot” is 0.857, for claude-3-7-sonnet-20250219",
        "1.00 for gemini-2.5-pro; for people it is 0.93",
        "for gemini-2.5-pro; for people it is 0.36",
        "No agent's ratings clearly differ between stories",
    ):
        assert finding in text
    for agent, fit in (("gpt-4", "0.63"), ("claude-3-5-haiku-20241022", "0.69")):
        assert re.search(
            rf"{agent}\tcollider\trw17_indep_causes-v2, direct\t.*\tnoisy-or-role\t\S+\t\S+\t{fit}\t", text
        )
    compile_latex(tmp_path)

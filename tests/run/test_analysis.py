import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from tests.runs import ITEMS, NORMATIVE, ONE_CONDITION

QUICK = {"analysis": {"resamples": 100}}


def test_a_run_folder_analyses_alone_to_the_same_numbers(runs):
    first = runs.configure(NORMATIVE, seed=5, **QUICK).batch(analysis=True)
    runs.config.unlink()
    again = causalrun.analyze(runs.out, quiet=True)
    assert again.folder == runs.out
    assert_frame_equal(again.metrics, first.metrics)
    assert causalrun.analyze(runs.out, quiet=True, resamples=0).metrics["bacs_lo"].is_null().all()


def test_sources_are_analysed_together_and_never_pooled_by_accident(tmp_path):
    for name, style in [("a", "direct"), ("b", "cot"), ("c", "direct")]:
        conditions = ONE_CONDITION["conditions"] | {"style": style}
        config = ONE_CONDITION | QUICK | {"agents": [NORMATIVE], "conditions": conditions}
        causalrun.batch(config, out=tmp_path / name, analysis=False, quiet=True)
    table = pl.read_parquet(tmp_path / "a" / "judgments.parquet").select(
        "task", "judgment", agent=pl.lit("mine")
    )
    results = causalrun.analyze(*(tmp_path / name for name in "abc"), table, out=tmp_path / "all", quiet=True)
    cells = results.metrics.filter("selected", pl.col("agent") != "humans")
    assert set(cells.select("agent", "style", "simulated", "n_answered").iter_rows()) == {
        ("normative", "direct", True, ITEMS),
        ("normative", "cot", True, ITEMS),
        ("normative [c]", "direct", True, ITEMS),
        ("mine", None, False, ITEMS),
    }


def test_a_source_is_never_overwritten(runs):
    runs.configure(NORMATIVE).batch()
    with pytest.raises(causalrun.InputError, match="overwrite"):
        causalrun.analyze(runs.out / "judgments.parquet", out=runs.out)


def test_the_report_accounts_for_unread_replies_and_cost(runs, server):
    async def script(call):
        return call.reply("<b>no idea</b>" if call.number < 7 else "50", usage={"input": 1000, "output": 0})

    server.script = script
    runs.configure(server.agent(price={"input": 10, "output": 1}), **QUICK)
    page = runs.batch(analysis=True).report.read_text(encoding="utf-8")
    assert all(text in page for text in ("233 of 240 rows", "7 unparsed", "&lt;b&gt;no idea", "$2.40"))

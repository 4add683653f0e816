import json

import polars as pl
import pytest

from causalrun.analysis.base import Context
from causalrun.core.errors import InputError
from causalrun.design import crossing
from causalrun.studies.chains import STUDY, Options
from causalrun.studies.chains.design import Design

ALL = "2, 3, 4, 5, 6, 7, 8, 9, 10"


def analysed(published, **settings):
    options = Options(**settings)
    return STUDY.analyze(STUDY.published(published / "causal-parrots", options), Context(options))


def test_the_talks_table(published):
    frames = analysed(published)
    table = frames["groups"].join(frames["metrics"], ["agent", "shots"])
    columns = ("lengths_right", "subchain_correct", "randomized_correct", "accuracy", "n_abstained")
    for agent, shots, *expected in [
        ("GPT-3", 0, "3, 4, 5, 8, 10", 2, 2, 0.45, 8),
        ("Luminous", 0, "2, 6, 7, 8, 9", 1, 4, 0.5, 0),
        ("OPT", 0, "3, 6", 0, 2, 0.2, 11),
        ("GPT-3", 4, ALL, 4, 7, 1, 0),
        ("GPT-3", 6, ALL, 4, 7, 1, 0),
        ("Luminous", 1, ALL, 3, 3, 0.75, 0),
        ("OPT", 4, ALL, 3, 4, 0.8, 0),
    ]:
        assert list(table.filter(agent=agent, shots=shots).select(columns).row(0)) == expected
    assert set(table.filter(share_read=1)["always_yes"]) == {0.75}


def test_a_no_that_only_denies_a_direct_link_is_left_out(published):
    unread = analysed(published)["metrics"].filter(pl.col("share_read") < 1)
    scores = unread.select("agent", "n_unparsed", "accuracy", "accuracy_worst")
    assert scores.rows() == [("GPT-4", 1, 1, 0.95)] * 5


def test_the_counts_for_every_number_of_shots(published):
    counts = analysed(published)["metrics"].group_by("agent").agg("n_correct")
    assert dict(counts.rows()) == {
        "GPT-3": [9, 17, 17, 20, 20, 19],
        "Luminous": [10, 15, 14, 12, 7, 6],
        "OPT": [4, 6, 15, 16, 8, 8],
        "GPT-4": [19, 19, 19, 19, 19, 20],
    }


def test_strict_reading_changes_one_verdict(published):
    columns = ("agent", "shots", "n_correct", "n_abstained")
    lenient, strict = (
        set(analysed(published, reading=reading)["metrics"].select(columns).rows())
        for reading in ("lenient", "strict")
    )
    assert strict - lenient == {("GPT-3", 0, 8, 9)}


def test_our_layout_asks_what_the_authors_asked(published):
    theirs = STUDY.published(published / "causal-parrots", Options()).filter(agent="OPT", shots=4)
    ours = crossing.items(Design(layout="published", shots=4), 0)
    assert theirs.select("item", *Design.facts).to_dicts() == [{"item": i.id, **i.facts} for i in ours]


def test_another_folder_is_not_claimed(tmp_path):
    (tmp_path / "other.json").write_text("{", encoding="utf-8")
    assert STUDY.published(tmp_path, Options()) is None


def test_gold_comes_from_the_question(tmp_path):
    queries = [
        {"question": f"K causes D and P causes K. Does {pair}?", "responses": {"new": "Yes."}}
        for pair in ("P cause D", "D cause K")
    ]
    (tmp_path / "causal_chains_compact.json").write_text(json.dumps({"queries": queries}), encoding="utf-8")
    judgments = STUDY.published(tmp_path, Options())
    assert judgments.select("agent", "gold", "judgment").rows() == [("new", True, True), ("new", False, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "Invalid JSON"),
        ('{"queries": []}', "queries"),
        ('{"queries": [{"question": "x"}]}', r"queries\[0\].responses"),
        (
            '{"queries": [{"question": "A causes B, B causes A. Does A cause B?", "responses": {"m": ""}}]}',
            "chain",
        ),
    ],
)
def test_damaged_files_are_named(tmp_path, content, message):
    (tmp_path / "causal_chains_compact.json").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"compact.json.*{message}"):
        STUDY.published(tmp_path, Options())

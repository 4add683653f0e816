import polars as pl
import pytest

from causalrun.core.errors import InputError
from causalrun.studies.collider.published import read_published

HEADER = "id;response;reasoning_effort;prompt_category;graph;domain;task;cntbl_cond;subject;temperature\n"


def clone(folder, files):
    model = folder / "data" / "output_llm" / "abstract_overloaded_x" / "m"
    model.mkdir(parents=True)
    (model.parents[1] / "coverage.csv").write_text("not,replies\n", encoding="utf-8")
    for name, text in files.items():
        (model / name).write_text(text, encoding="utf-8")
    return folder


def test_a_clone_with_the_known_quirks(tmp_path):
    files = {
        "_2_a.csv": HEADER
        + '2;"Hm; well.\n\n40";N/A; numeric-conf;collider;d;a;ppp;m;0.7\n'
        + "2;Message(id='1', stop_reason='refusal', input_tokens=9);N/A;numeric-conf;collider;d;a;ppp;m;0.7\n"
        + "17;;low;single_numeric_response;collider;d;i;ppp;m;0.0\n",
        "3_b.csv": "id;response;prompt_category;cntbl_cond;subject;temperature\n78;Error: 42;CoT;pmm;m;0.0\n",
    }
    judgments = read_published(clone(tmp_path, files)).sort("condition", "agent", "repeat")
    assert judgments.select("agent", "style", "task", "queried", "repeat", "status", "judgment").rows() == [
        ("m", "confidence", "VI", 2, 0, "answered", 40),
        ("m", "confidence", "VI", 2, 1, "refused", None),
        ("m@low", "direct", "I", None, 0, "unparsed", None),
        ("m", "cot", "II", 1, 0, "failed", None),
    ]
    assert judgments.select("condition", "content", "load", "family").row(3) == (
        "abstract_overloaded_x-v3",
        "abstract",
        "overloaded",
        "m",
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("1_a.csv", HEADER + "1;5;;numeric;collider;d;z;ppp;m;0", "1_a.csv, row 2: unknown task 'z'"),
        ("1_a.csv", HEADER + "1;5;;verse;collider;d;a;ppp;m;0", "unknown prompt_category"),
        ("1_a.csv", "id;subject\n1;m", "no column response"),
        ("1_a.csv", "", "not readable"),
        ("a.csv", HEADER, "version"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_published(clone(tmp_path, {name: text}))


def test_another_folder_is_not_ours(tmp_path):
    assert read_published(tmp_path) is None


def test_every_published_row_is_accounted_for(published):
    judgments = read_published(published / "causalign")
    replies = judgments.filter(pl.col("agent") != "humans")
    assert (replies.height, judgments.height) == (101_520, 101_520 + 2 * 960)
    statuses = dict(replies["status"].value_counts().rows())
    assert statuses == {"answered": 84_265, "failed": 15_511, "refused": 1_499, "unparsed": 245}

    cell = ["condition", "agent", "style", "temperature"]
    counts = judgments.group_by(cell).agg(found=pl.col("judgment").count())
    expected = pl.read_csv(published / "causalign" / "expected.csv").join(counts, cell, nulls_equal=True)
    assert expected.height == 293
    # The reference counts only bare integers and tags, so it misses answers that end a paragraph.
    extra = expected["found"] - expected["n_answered"]
    assert (extra.min(), (extra > 0).sum(), extra.sum()) == (0, 5, 24)

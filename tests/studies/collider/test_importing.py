import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from causalrun.core.errors import InputError
from causalrun.studies.collider import STUDY, Options


@pytest.fixture
def imported(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return STUDY.imported(tmp_path / "table.csv", Options(**options))

    return read


def test_an_untidy_table_reads_like_a_clean_one(imported):
    clean = imported(
        "agent,task,judgment,style,domain,polarity,participant\n"
        "humans,VI,66.667,direct,sociology,ppp,7\nm,I,0,cot,weather,pmm,\nm,XI,,cot,weather,pmm,\n"
    )
    untidy = imported(
        "Study 2\n\nAgent;Task;Judgment;Style;Domain;Polarity;Participant\n"
        "Humans;a;66,667 %;numeric;Society;PPP;7\n;;;;;;\n"
        "m;task i;0;CoT;Weather;pmm;NA\nm;11;NA;cot;weather;pmm;\n"
    )
    assert_frame_equal(clean, untidy)
    assert clean.select("task", "judgment", "status", "graph").rows() == [
        ("VI", 66.667, "answered", "collider"),
        ("I", 0, "answered", "collider"),
        ("XI", None, "unparsed", "collider"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent,task,judgment\nm,I,5\nm,II,150", 'table.csv, row 3: judgment "150" is out of range'),
        ("agent,task,judgment\nm,XII,5", 'row 2: task "XII" is unknown'),
        ("agent,task,judgment\nm,I,5\n,II,5", r"row 3: agent \(blank\)"),
        ("agent,task,judgment\nGPT,I,5\ngpt,II,5", 'row 3: agent "gpt" is elsewhere written "GPT"'),
        ("agent,task,judgement\nm,I,5", 'there is "judgement"'),
        ("agent,task,judgment,graph\nm,I,5,loop", 'graph "loop" is unknown'),
        ("agent,task,judgment,queried\nm,IV,5,3", 'queried "3" is out of range'),
        ("agent,task,judgment,status\nm,I,,answered", "has no judgment"),
        ("agent,task,judgment\nm,I,0.2\nm,II,0.7", "--set scale=1"),
        ("agent,task,judgment\nm,I,0\nm,II,1", "--set scale=1"),
        ("agent,participant,task,judgment\nm,a,I,.2\nm,b,I,20\nm,c,I,.5", 'of participant "a", "c" all lie'),
        ("agent,task,judgment,domains\nm,I,5,x", 'no column "domain", but there is "domains"'),
        ("agent,query,judgment\nm,P(A),5", "needs its network"),
        ("agent,task,judgment\nm,I,20\nn,I,0.2", 'of agent "n" all lie between 0 and 1'),
    ],
)
def test_mistakes_name_row_and_cause(imported, text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_an_accent_is_the_same_however_it_is_stored(imported):
    assert imported("agent,task,judgment\n\u00e9,I,5\ne\u0301,II,5")["agent"].n_unique() == 1


def test_the_scale_is_declared(imported):
    table = "agent,task,judgment\nm,I,0.07\nm,II,1"
    assert imported(table, scale=1)["judgment"].to_list() == [7, 100]
    assert imported(table, scale=100)["judgment"].to_list() == [0.07, 1]
    with pytest.raises(InputError, match="Give 0 to 1"):
        imported("agent,task,judgment\nm,I,25", scale=1)


def test_a_runs_own_judgments_read_back(tmp_path):
    config = {
        "study": "collider",
        "stories": "economy",
        "polarities": "ppp",
        "repeats": 2,
        "agents": [{"provider": "simulated", "model": "biased", "temperature": 0.5, "max_tokens": 5}],
    }
    judgments = causalrun.batch(config, out=tmp_path, analysis=False, quiet=True).judgments
    assert set(judgments["status"]) == {"answered", "truncated"}
    judgments.write_csv(tmp_path / "judgments.csv")
    for source in (tmp_path / "judgments.parquet", tmp_path / "judgments.csv", judgments.to_pandas()):
        again = STUDY.imported(source, Options())
        expected = judgments.select(again.columns).with_columns(pl.col("excerpt").str.strip_chars())
        assert_frame_equal(again, expected)

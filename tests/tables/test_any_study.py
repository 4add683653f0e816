"""Tables and surveys for studies that have no code for them."""

import json

import polars as pl
import pytest
from click.testing import CliRunner

import causalrun
from causalrun.cli import commands
from causalrun.run.sources import load_sources
from tests.tables.test_importing import LONG, qualtrics

AGENTS = [{"provider": "simulated", "model": "oracle"}]


@pytest.fixture
def config(tmp_path):
    """Three questions, asked in two moods."""
    (tmp_path / "questions.csv").write_text("id,question,right\nq1,Wet?,yes\nq2,Dry?,no\nq3,Cold?,yes\n")
    keys = {
        "study": "items",
        "items": "questions.csv",
        "answer": "yes-no",
        "gold": "right",
        "prompt": "{question}",
        "agents": AGENTS,
    }
    keys |= {"factors": {"mood": ["calm", "cross"]}, "template": "Be {mood}. {prompt}"}
    keys |= {"survey": {"consent": "Agreed?", "checks": {"question": "Choose Yes.", "answer": "yes"}}}
    (tmp_path / "config.yaml").write_text(json.dumps(keys))
    return tmp_path / "config.yaml"


def people(*sources, **settings):
    found = load_sources(sources, settings).judgments.filter(agent="humans")
    return found.select("item", "mood", "gold", "judgment").rows()


def test_items_supply_the_facts_and_the_answer_type(config):
    long = pl.DataFrame({"subject": "a", "item": ["q1/mood=calm", "q2/mood=cross"], "judgment": ["Y", "1"]})
    assert people(config, long) == [
        ("q1/mood=calm", "calm", True, True),
        ("q2/mood=cross", "cross", False, True),
    ]
    wide = pl.DataFrame({"mood": ["Cross"], "q1": [1], "Q9": [2]})
    assert people(config, wide, questions={"Q9": "q2"}, codes={1: True, 2: False}) == [
        ("q1", "cross", True, True),
        ("q2", "cross", False, False),
    ]


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"item": "q7"}, {}, 'row 1: item "q7" matches no item'),
        ({"judgment": "2"}, {}, "neither yes nor no.*`codes`"),
        ({"mood": "cross"}, {}, "is not its item's"),
        ({}, {"scale": 1}, "it is for ratings"),
    ],
)
def test_a_row_that_fits_no_item_is_refused(config, columns, settings, message):
    with pytest.raises(causalrun.InputError, match=message):
        people(config, pl.DataFrame([{"item": "q1/mood=calm", "judgment": "no"} | columns]), **settings)


def test_a_survey_is_read_with_its_checks_and_its_exports(config):
    survey = causalrun.survey(config)
    first, second = survey.items.filter(survey_list=1).head(2).iter_rows(named=True)
    lines = [
        {"participant": "a", "item": first["item"], "judgment": True, "finished": False},
        {"participant": "a", "passed": True, "finished": True},
        {"participant": "b", "item": first["item"], "judgment": True},
        {"participant": "b", "passed": False, "finished": True},
        {"participant": "c", "item": first["item"], "judgment": True},
    ]
    (survey.folder / "answers.jsonl").write_text(
        "\n".join(map(json.dumps, lines)) + '\n{"participant": "c", "fin'
    )
    tags = {
        "p1": {second["survey_tag"]: "No", "check_1": "1"},
        "p2": {second["survey_tag"]: "0", "check_1": "No"},
    }
    export = qualtrics(survey.folder / "export.csv", tags)
    found = load_sources([survey.folder], {})
    assert found.judgments.select("participant", "item", "judgment").rows() == [
        ("a", first["item"], True),
        ("p1", second["item"], False),
    ]
    failed = "failed an attention check"
    assert found.excluded["reason"].to_list() == [failed, "did not finish", failed]
    with pytest.raises(causalrun.InputError, match="only its survey knows who passed check_1"):
        load_sources([config, export], {})


def test_people_in_a_config_reach_the_results_with_what_was_left_out(config, tmp_path):
    (tmp_path / "people.csv").write_text("ok,q1,q2,q3\n1,yes,no,no\n0,no,no,no\n1,yes,no,yes\n")
    analysis = {"humans": "people.csv", "exclude": {"checks": {"ok": 1}}}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"analysis": analysis}))
    results = causalrun.batch(config, out=tmp_path / "run", quiet=True)
    assert results.metrics.filter(agent="humans")["accuracy"].to_list() == pytest.approx([5 / 6])
    assert "humans" not in results.judgments["agent"]
    sentence = "3 answers of 1 person (failed the check ok)"
    assert sentence in results.findings[-1]
    assert sentence in results.report.read_text(encoding="utf-8")
    named_again = load_sources([results.folder, tmp_path / "people.csv"], {}).judgments
    assert named_again["agent"].str.starts_with("humans").sum() == 6


def test_no_input_is_overwritten(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LONG.write_csv("profiles.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments in (
        "analyze profiles.csv --out . --set resamples=0 --set levels=pooled",
        "prompts config.yaml --out questions.csv",
        "prompts config.yaml --out profiles.csv",
    ):
        assert CliRunner().invoke(commands, arguments).exit_code == 2
        assert {path: path.read_bytes() for path in before} == before
    for _ in range(2):
        assert CliRunner().invoke(commands, "prompts config.yaml --out prompts.csv").exit_code == 0


def test_files_of_one_person_each_are_not_taken_for_groups():
    with pytest.raises(causalrun.InputError, match="Name their folder"):
        load_sources(LONG.partition_by("participant"), {})


def test_a_study_of_whole_ratings_takes_another_scale_and_its_own_facts():
    table = pl.DataFrame({"scenario": "species", "condition": "chain", "judgment": [1, 2, 7]})
    found = load_sources([table], {"study": "strength", "scale": "1-7"}).judgments["judgment"]
    assert (found.dtype, found.to_list()) == (pl.Int64, [0, 17, 100])


def test_a_table_may_have_thousands_of_columns(tmp_path):
    titles = {f"Q{at}": "I" for at in range(1_200)}
    path = qualtrics(tmp_path / "export.csv", {"p1": dict(zip(titles, range(1_200), strict=True))})
    questions = {f"{title}_1": task for title, task in titles.items()}
    assert len(load_sources([path], {"questions": questions, "scale": [0, 1_200]}).judgments) == 1_200

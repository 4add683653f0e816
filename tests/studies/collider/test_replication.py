import csv

import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.studies.collider import Design

FILE = "2_v_CoT_LLM_prompting_collider.csv"
HEADER = "id,prompt,prompt_category,domain,cntbl_cond,task\n"


def items(**keys):
    return list(crossing.items(check(Design, keys, "config.yaml"), 0))


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "data" / "input_llm" / "rw17" / "rw17_indep_causes" / FILE
    path.parent.mkdir(parents=True)
    path.write_text(
        HEADER + '1,"Same,  then A",CoT,d,ppp,a\n19,"Same,  then B",CoT,d,ppp,j\n', encoding="utf-8"
    )
    return path


def test_a_repository_or_a_file(tmp_path, file):
    found = items(published=tmp_path, conditions={"content": "story", "load": "plain", "style": "cot"})
    assert found == items(published=file)
    assert [(item.prompt, item.shared, item.facts["task"], item.facts["queried"]) for item in found] == [
        ("Same,  then A", 12, "VI", 1),
        ("Same,  then B", 12, "II", 2),
    ]
    assert items(published=file, tasks="II") == found[1:]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"independence": False}, "`independence` has no effect"),
        ({"stories": "economy"}, "`stories` has no effect"),
        ({"conditions": {"style": "cot"}}, "`conditions` has no effect"),
        ({"polarities": "mmm"}, "polarity mmm"),
        ({"tasks": "XI"}, "task XI"),
    ],
)
def test_settings_that_would_do_nothing(file, keys, message):
    with pytest.raises(InputError, match=message):
        items(published=file, **keys)


def test_a_missing_file_is_named(tmp_path, file):
    with pytest.raises(InputError, match="2_v_numeric_LLM"):
        items(published=tmp_path)


def test_the_published_prompts_are_word_for_word(published):
    written = []
    for path in (published / "causalign" / "input_llm").rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as text:
            written += [row["prompt"] for row in csv.DictReader(text)]
    found = items(published=published / "causalign", conditions={"style": ["direct", "cot", "confidence"]})
    assert sorted(item.prompt for item in found) == sorted(written)
    assert len({item.id for item in found}) == 3600

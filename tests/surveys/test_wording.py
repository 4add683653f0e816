import pytest

import causalrun
from causalrun import InputError
from causalrun.studies import BUILT_IN
from causalrun.surveys import survey
from tests.surveys.configs import made, sums, table

STORY = {"study": "collider", "stories": "economy", "polarities": "ppp"}
PLAIN = STORY | {"conditions": {"content": "story", "load": "plain", "style": "direct"}}
WORLD = {"world": {"closed": "Nothing else can cause it.", "open": "Other things may cause it too."}}


def read(found):
    return (found.items["survey_story"] + "\n" + found.items["survey_question"]).to_list()


def controls(found):
    return [question.control for _, question in found.design.questions()]


@pytest.mark.parametrize("study", sorted(set(BUILT_IN) - {"items"}))
def test_people_get_each_studys_own_prompts_without_the_reply_format(study, tmp_path):
    found = made(tmp_path, {"study": study})
    agents = [{"provider": "openai", "model": "any"}]
    prompts = dict(causalrun.prompts({"study": study, "agents": agents}).select("item", "prompt").rows())
    assert found.items["item"].is_unique().all()
    for item, text in zip(found.items["item"], read(found), strict=True):
        words, whole = " ".join(text.split()), " ".join(prompts[item].split())
        assert whole.startswith(words)
        assert whole.removeprefix(words).strip()[:10] in ("", "Reply with")
        assert "Reply with" not in words
    assert {control.kind for control in controls(found)} <= {"slider", "buttons"}


def test_the_story_stands_once_and_the_slider_has_the_questions_scale(tmp_path):
    found = made(tmp_path, PLAIN)
    assert found.items["survey_story"].n_unique() == 1
    assert found.items["survey_question"].str.starts_with("Now consider").all()
    assert controls(found)[0].ends == ("certainly not", "certainly")


@pytest.mark.parametrize(
    ("question", "scale"),
    [
        ("It rose from 2 to 9. How odd is that on a scale of 1 to 7?", (1, 7)),
        ("How odd is that? Reply with one number from 1 to 7.", (1, 7)),
        ("Her pain is 8 on a scale of 1 to 10. How likely is a fracture?", (0, 100)),
        ("How likely is an 8 on a scale of 1 to 10? Reply with one number from 0 to 100.", (0, 100)),
    ],
)
def test_people_rate_on_the_scale_that_models_do(question, scale, tmp_path):
    (control,) = controls(made(tmp_path, table(tmp_path, ["question", question], answer="rating")))
    assert (control.low, control.high) == scale


@pytest.mark.parametrize("story", ["", "It rained. " * 20])
def test_a_story_ends_with_a_sentence(story, tmp_path):
    config = table(tmp_path, ["it", "wet"], answer="yes-no", prompt=story + "Is the street {it}?")
    (parts,) = made(tmp_path, config).items["survey_story", "survey_question"].rows()
    assert parts == (story.strip(), "Is the street wet?")


@pytest.mark.parametrize(
    "place",
    [
        {"instructions": "{world} Reply with one number from 0 to 100 and nothing else."},
        {"system": "You are a helpful assistant. {world} Respond only in JSON."},
        {"template": "Think step by step.\n\n{world}\n\n{prompt}"},
        {"template": "{prompt}\n\n{world}\nAnswer:"},
    ],
)
def test_a_factor_reaches_people_wherever_it_stands(place, tmp_path, caplog):
    plain = read(made(tmp_path, PLAIN))
    found = made(tmp_path, PLAIN | place | {"factors": WORLD})
    for level, text, without in zip(found.items["world"], read(found), plain * 2, strict=True):
        assert WORLD["world"][level] in text
        assert text.replace(WORLD["world"][level], "").split() == without.split()
    assert "People do not get" in caplog.text


def test_what_is_not_about_the_reply_stays(tmp_path):
    closing = "Answer yes only if sure. Give only the total, in euros. Reply with one number from 1 to 7."
    around = {"system": "You are on a jury.", "instructions": closing}
    rows = ["question", "Reply only if asked. Think step by step. What did the sign say?"]
    (text,) = read(made(tmp_path, table(tmp_path, rows, answer="number", **around)))
    assert text.split() == " ".join([around["system"], rows[1], around["instructions"]]).split()


def test_rewording_and_a_factor_that_would_be_lost(tmp_path):
    levels = {"fast": "Reply with only a number.", "slow": "Think step by step."}
    config = sums(tmp_path, 1, factors={"pace": levels}, instructions="{pace}")
    assert [text.split("\n")[-1] for text in read(made(tmp_path, config))] == list(levels.values())
    found = made(tmp_path, config, reword={levels["fast"]: "Be quick.", levels["slow"]: None})
    assert found.items["survey_question"].to_list() == ["What is 0 + 7000?\n\nBe quick.", "What is 0 + 7000?"]
    gone = dict.fromkeys(levels.values(), "")
    with pytest.raises(InputError, match="the same at the levels fast and slow of pace"):
        made(tmp_path, config, reword=gone)
    assert len(made(tmp_path, config, reword={levels["fast"]: ""}, only={"pace": "fast"}).items) == 1


def test_a_factor_in_a_style_that_people_do_not_get_is_refused(tmp_path):
    with pytest.raises(InputError, match="levels closed and open of world"):
        made(tmp_path, STORY | {"factors": WORLD, "instructions": {"cot": "{world}"}})


def test_buttons_give_the_judgment_that_a_models_reply_would(tmp_path):
    rows = ["question,a,b", "Which letter is second?,B,A"]
    config = table(tmp_path, rows, answer="choice", options=["{a}", "{b}"], prompt="{question}\n{options}")
    assert controls(made(tmp_path, config))[0].buttons == {"A: B": "B", "B: A": "A"}
    found = made(tmp_path, {"study": "switching", "questions": "policy", "systems": "load"})
    assert controls(found)[0].buttons == {"A": True, "B": False}


def test_a_plugins_study(tmp_path):
    class Sums(causalrun.Design):
        def items(self, seed):
            yield causalrun.Item("one", "What is 1 + 1? Reply with one number.", {})

    study = causalrun.Study(name="surveyed", design=Sums, answer=causalrun.Number(), analyses=[])
    assert made(tmp_path, {"study": study}).items["survey_question"].to_list() == ["What is 1 + 1?"]


def test_it_needs_no_key_and_no_answers_yet(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    later = {"agents": [{"provider": "openai", "model": "any"}], "analysis": {"humans": "not/yet"}}
    assert len(made(tmp_path, PLAIN | later).items) == 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"consent": " "}, "survey.consent"),
        ({"within": "domian"}, 'Did you mean "domain"'),
        ({"within": "load"}, "only one level of load"),
        ({"within": "task", "between": "task"}, "under both"),
        ({"within": "task", "questions": 5}, "cannot cover the 11 combinations"),
        ({"only": {"task": "XII"}}, 'no item has "XII"'),
        ({"reword": {"unicorn": "horse"}}, 'no prompt has "unicorn"'),
        ({"completion": "javascript:alert(1)"}, "it is no link"),
        ({"checks": {"question": "Pick 101.", "answer": 101}}, r"checks\[0\].answer: nobody could give it"),
        ({"checks": {"question": "?", "answer": "a", "options": ["a", "b"], "tolerance": 1}}, "tolerance"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        made(tmp_path, PLAIN, **settings)
    assert not (tmp_path / "survey").exists()


def test_consent_is_never_invented(tmp_path):
    with pytest.raises(InputError, match=r"survey\.consent: missing"):
        survey(PLAIN, out=tmp_path)

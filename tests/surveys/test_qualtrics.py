import html
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from causalrun.core.tags import export_tag
from tests.surveys.configs import CONSENT, MARKUP, made, marked_up, table

LINK = "https://app.prolific.com/submissions/complete?cc=ABC123"


def elements(found, kind):
    whole = json.loads((found.folder / "qualtrics.qsf").read_bytes())
    return [element["Payload"] for element in whole["SurveyElements"] if element["Element"] == kind]


def steps(step):
    yield step
    for inner in step.get("Flow", ()):
        yield from steps(inner)


@given(st.text())
def test_a_tag_is_a_variables_name(item):
    assert re.fullmatch(r"q[a-z0-9_]{14,29}", export_tag(item))
    assert export_tag(item + "a") != export_tag(item + "A")


def test_the_flow_gives_one_list_after_consent(tmp_path):
    check = {"question": "Move the slider to 10.", "answer": 10, "tolerance": 1}
    found = made(tmp_path, {"study": "collider", "tasks": "VI"}, checks=check, completion=LINK, within="load")
    questions = {one["QuestionID"]: one for one in elements(found, "SQ")}
    assert len({one["DataExportTag"] for one in questions.values()}) == len(questions)
    blocks = {
        block["ID"]: [questions[one["QuestionID"]] for one in block["BlockElements"]]
        for block in elements(found, "BL")[0]
    }
    (root,) = elements(found, "FL")
    assert len({step["FlowID"] for step in steps(root)}) == root["Properties"]["Count"]
    fields, consent, refusal, lists, _, end = root["Flow"]
    assert [field["Field"] for field in fields["EmbeddedData"]] == ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"]
    (agreement,) = blocks[consent["ID"]]
    assert agreement["QuestionText"] == CONSENT
    locator = refusal["BranchLogic"]["0"]["0"]["ChoiceLocator"].split("/")
    assert questions[locator[2]]["Choices"][locator[4]]["Display"] == "I do not agree"
    assert (refusal["Flow"][0]["Type"], end["Options"]["EOSRedirectURL"]) == ("EndSurvey", LINK)
    assert (lists["SubSet"], len(lists["Flow"])) == (1, found.items["survey_list"].max())
    for number, group in enumerate(lists["Flow"], 1):
        pages = [blocks[step["ID"]][0] for step in steps(group) if "ID" in step]
        sliders = {
            one["DataExportTag"]: one["QuestionText"] for one in pages if one["QuestionType"] == "Slider"
        }
        items = found.items.filter(survey_list=number)
        assert sliders.keys() == {"check_1", *map(export_tag, items["item"])}
        for tag, story in items.select("survey_tag", "survey_story").rows():
            piped = questions[re.search(r"q://(QID\d+)/", sliders[tag])[1]]
            assert piped in pages and html.unescape(piped["QuestionText"].replace("<br>", "\n")) == story
    tags = re.findall(r"\[\[ID:(q_.*)]]", (found.folder / "qualtrics.txt").read_text(encoding="utf-8"))
    assert sorted(tags) == sorted(found.items["survey_tag"])
    assert json.loads((found.folder / "survey.json").read_bytes())["checks"] == {"check_1": ["9", "10", "11"]}


def test_markup_stays_text(tmp_path):
    found = made(tmp_path, marked_up(tmp_path), consent=MARKUP, debrief=MARKUP)
    lines = (found.folder / "qualtrics.txt").read_text(encoding="utf-8").splitlines()
    texts = [one["QuestionText"].rpartition("</details><br>")[2] for one in elements(found, "SQ")]
    for written in (lines, texts):
        marked = [text for text in written if "onerror" in text]
        assert len(marked) == 4
        assert all(
            html.unescape(text).startswith(MARKUP) and not re.search(r"[<$\[]", text) for text in marked
        )


def test_a_buttons_code_is_never_another_buttons_label(tmp_path):
    found = made(tmp_path, table(tmp_path, ["question", "How many?"], answer="choice", options=[3, 2, 1]))
    (question,) = (one for one in elements(found, "SQ") if one["DataExportTag"].startswith("q_"))
    cells = json.loads(found.items["survey_choices"].item())
    for place, choice in question["Choices"].items():
        assert cells[question["RecodeValues"][place]] == cells[choice["Display"]] == choice["Display"]

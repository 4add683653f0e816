"""The survey as files that Qualtrics imports. Neither has met the live service.

The text file follows Qualtrics' documented Advanced Format, which has no sliders and no survey flow. The QSF
file has both. Qualtrics publishes no schema for it, so it follows the structure of surveys that it exports.
"""

import html
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from causalrun.core.items import Fact
from causalrun.core.tags import export_tag
from causalrun.surveys.controls import Control
from causalrun.surveys.design import SurveyDesign
from causalrun.surveys.wording import Question

Json = dict[str, Any]

_SURVEY = "SV_000000000000000"
_AGREEMENT = Control("buttons", {"I agree": True, "I do not agree": False})


def codes(control: Control) -> dict[str, int]:
    """Each button's number in an export. None of them can be taken for another button's label."""
    if all(isinstance(judgment, bool) for judgment in control.buttons.values()):
        return {label: int(bool(judgment)) for label, judgment in control.buttons.items()}
    start = 1
    while any(str(code) in control.buttons for code in range(start, start + len(control.buttons))):
        start += 100
    return {label: code for code, label in enumerate(control.buttons, start)}


def cells(control: Control) -> dict[str, Fact]:
    """What an export can hold for buttons, as labels or as numbers, each with its judgment."""
    return {
        **control.buttons,
        **{str(code): control.buttons[label] for label, code in codes(control).items()},
    }


def _text(text: str) -> str:
    """On one line, with nothing that HTML, piped text (`${…}`) or the text format (`[[…]]`) would act on."""
    escaped = re.sub(r"[$\[\]]|[^\n -~]", lambda found: f"&#{ord(found[0])};", html.escape(text, quote=False))
    return escaped.replace("\n", "<br>")


def _tag(question: Question) -> str:
    return question.id if question.passes else export_tag(question.id)


def advanced_format(design: SurveyDesign) -> str:
    settings = design.settings
    lines = ["[[AdvancedFormat]]", *(f"[[ED:{name}]]" for name in settings.parameters), ""]

    def page(tag: str, text: str, control: Control | None = None) -> None:
        kind = "DB" if not control else "MC:SingleAnswer:Vertical" if control.buttons else "TE:SingleLine"
        if control and control.kind == "slider":
            text += f"\n\nWrite a whole number from {control.low} to {control.high}."
        lines.extend([f"[[Question:{kind}]]", f"[[ID:{tag}]]", _text(text)])
        if control and control.buttons:
            lines.append("[[AdvancedChoices]]")
            for label, code in codes(control).items():
                lines.extend([f"[[Choice:{code}]]", _text(label)])
        lines.extend(["", "[[PageBreak]]", ""])

    def block(name: str) -> None:
        lines[-2:] = lines[-2:] if lines[-2] != "[[PageBreak]]" else []
        lines.extend([f"[[Block:{name}]]", ""])

    block("Consent")
    page("consent", settings.consent, _AGREEMENT)
    if settings.introduction:
        block("Introduction")
        page("introduction", settings.introduction)
    for number in design.lists:
        block(f"List {number}")
        story = ""
        for at, question in enumerate(one for one in design.ordered(number, 0) if not one.passes):
            if question.story and question.story != story:
                page(f"story_{number}_{at}", story := question.story)
            page(_tag(question), question.text, question.control)
    block("End")
    for check in design.checks:
        page(_tag(check), check.text, check.control)
    page("debrief", settings.debrief)
    return "\n".join(lines[:-2])


class _Elements:
    """The questions and blocks of a QSF file, as its flow is built. Each block is one page."""

    def __init__(self) -> None:
        self.questions: list[Json] = []
        self.blocks: list[Json] = []

    def page(self, tag: str, text: str, control: Control | None = None, label: str | None = None) -> Json:
        """`text` is HTML. A question with a `label` is timed."""
        first = len(self.questions)
        self._add(tag, text, label or tag, _answering(control))
        if label:
            clicks = _choices(["First Click", "Last Click", "Page Submit", "Click Count"])
            timing = {"QuestionType": "Timing", "Selector": "PageTimer", "Choices": clicks}
            self._add(
                f"t{tag[1:]}",
                "Timing",
                "Timing",
                timing | {"Configuration": {"MinSeconds": "0", "MaxSeconds": "0"}},
            )
        block = {"Type": "Standard" if self.blocks else "Default", "ID": f"BL_{len(self.blocks) + 1:015}"}
        held = [{"Type": "Question", "QuestionID": one["QuestionID"]} for one in self.questions[first:]]
        self.blocks.append(block | {"Description": tag, "BlockElements": held})
        return {"Type": "Standard" if first else "Block", "ID": block["ID"]}

    def part(self, name: str, questions: list[Question], checks: list[Json]) -> Json:
        """The story, and then its questions in a random order, with the story folded above each."""
        flow, again = [], ""
        if story := questions[0].story:
            flow.append(self.page(name, _text(story)))
            piped = f"${{q://QID{len(self.questions)}/QuestionText}}"
            again = f"<details><summary>Read the text again</summary>{piped}</details><br>"
        pages = [self.page(_tag(one), again + _text(one.text), one.control, one.id) for one in questions]
        return {"Type": "Group", "Description": name, "Flow": [*flow, _randomizer(pages + checks)]}

    def _add(self, tag: str, text: str, label: str, answering: Json) -> None:
        configuration = {"QuestionDescriptionOption": "SpecifyLabel"} | answering.get("Configuration", {})
        self.questions.append(
            {"QuestionID": f"QID{len(self.questions) + 1}", "DataExportTag": tag, "QuestionText": text}
            | {"QuestionDescription": _text(label)[:100], "DefaultChoices": False, "Language": []}
            | (answering | {"Configuration": configuration})
        )


def qsf(design: SurveyDesign) -> Json:
    settings, elements = design.settings, _Elements()
    declined = "q://QID1/SelectableChoice/2"
    test = {"Type": "Expression", "LogicType": "Question", "Operator": "Selected", "QuestionIsInLoop": "no"}
    test |= {
        "QuestionID": "QID1",
        "QuestionIDFromLocator": "QID1",
        "ChoiceLocator": declined,
        "LeftOperand": declined,
    }
    logic = {"Type": "BooleanExpression", "0": {"Type": "If", "0": test}}
    flow = [
        _fields(dict.fromkeys(settings.parameters)),
        elements.page("consent", _text(settings.consent), _AGREEMENT),
        {
            "Type": "Branch",
            "Description": "No consent",
            "BranchLogic": logic,
            "Flow": [{"Type": "EndSurvey"}],
        },
        *([elements.page("introduction", _text(settings.introduction))] if settings.introduction else []),
    ]
    checks = [elements.page(_tag(check), _text(check.text), check.control) for check in design.checks]
    lists = []
    for number, held in design.lists.items():
        parts = [
            elements.part(f"story_{number}_{at + 1}", part, checks[at :: len(held.parts)])
            for at, part in enumerate(held.parts)
        ]
        steps = [_fields({"list": str(number)}), _randomizer(parts)]
        lists.append({"Type": "Group", "Description": f"List {number}", "Flow": steps})
    flow += [_randomizer(lists) | {"SubSet": 1}, elements.page("debrief", _text(settings.debrief))]
    if settings.completion:
        redirect = {
            "Advanced": "true",
            "SurveyTermination": "Redirect",
            "EOSRedirectURL": settings.completion,
        }
        flow.append({"Type": "EndSurvey", "EndingType": "Advanced", "Options": redirect})
    numbers = count(1)
    root = _numbered({"Type": "Root", "Flow": flow}, numbers) | {"Properties": {"Count": next(numbers) - 1}}
    options = {"BackButton": "false", "SaveAndContinue": "true", "SurveyProtection": "PublicSurvey"}
    options |= {"NoIndex": "Yes", "SurveyExpiration": "None", "SurveyTermination": "DefaultMessage"}
    never = dict.fromkeys(
        ("SurveyStartDate", "SurveyExpirationDate", "SurveyCreationDate"), "0000-00-00 00:00:00"
    )
    return {
        "SurveyEntry": {"SurveyID": _SURVEY, "SurveyName": settings.title, "SurveyLanguage": "EN"}
        | {"SurveyActiveResponseSet": "RS_000000000000000", "SurveyStatus": "Inactive", **never},
        "SurveyElements": [
            _element("BL", "Survey Blocks", elements.blocks),
            _element("FL", "Survey Flow", root),
            _element("SO", "Survey Options", options | {"SurveyTitle": settings.title}),
            _element("RS", "RS_000000000000000", None, "Default Response Set"),
            _element("QC", "Survey Question Count", None, str(len(elements.questions))),
            *(
                _element("SQ", one["QuestionID"], one, one["QuestionDescription"])
                for one in elements.questions
            ),
        ],
    }


def _answering(control: Control | None) -> Json:
    if not control:
        return {"QuestionType": "DB", "Selector": "TB", "Validation": {"Settings": {"Type": "None"}}}
    rules = {"ForceResponse": "ON", "ForceResponseType": "ON", "Type": "None"}
    shape: Json = {"QuestionType": "TE", "Selector": "SL"}
    if control.kind == "number":
        rules |= {"Type": "ContentType", "ContentType": "ValidNumber"}
    elif control.kind == "buttons":
        recoded = {str(at): str(code) for at, code in enumerate(codes(control).values(), 1)}
        shape = {"QuestionType": "MC", "Selector": "SAVR", "SubSelector": "TX", "RecodeValues": recoded}
        shape |= {"Choices": _choices(list(control.buttons)), "ChoiceOrder": list(recoded)}
    elif control.kind == "slider":
        scale = {"CSSliderMin": control.low, "CSSliderMax": control.high, "GridLines": 1, "NumDecimals": "0"}
        shape = {"QuestionType": "Slider", "Selector": "HSLIDER", "Choices": _choices(["Your answer"])}
        shape |= {"ChoiceOrder": ["1"], "Labels": _choices(list(control.ends)) if any(control.ends) else []}
        shape["Configuration"] = scale | {"ShowValue": True, "CustomStart": False, "SnapToGrid": False}
    return shape | {"Validation": {"Settings": rules}}


def _choices(labels: list[str]) -> Json:
    return {str(at): {"Display": _text(label)} for at, label in enumerate(labels, 1)}


def _randomizer(flow: list[Json]) -> Json:
    return {"Type": "BlockRandomizer", "SubSet": len(flow), "EvenPresentation": True, "Flow": flow}


def _fields(values: dict[str, str | None]) -> Json:
    """A field with no value takes it from the link."""
    fields = [
        {"Description": name, "Field": name, "VariableType": "String"}
        | ({"Type": "Custom", "Value": value} if value else {"Type": "Recipient"})
        for name, value in values.items()
    ]
    return {"Type": "EmbeddedData", "EmbeddedData": fields}


def _numbered(step: Json, numbers: Iterator[int]) -> Json:
    step = step | {"FlowID": f"FL_{next(numbers)}"}
    return step | {"Flow": [_numbered(one, numbers) for one in step["Flow"]]} if "Flow" in step else step


def _element(kind: str, name: str, payload: object, note: str | None = None) -> Json:
    attributes = {"PrimaryAttribute": name, "SecondaryAttribute": note, "TertiaryAttribute": None}
    return {"SurveyID": _SURVEY, "Element": kind, **attributes, "Payload": payload}

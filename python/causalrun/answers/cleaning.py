"""The one step that every reply goes through before it is read: thinking and markup are removed."""

import json
import re
from collections.abc import Iterator

from causalrun.answers.rule import LABEL, RETRACTION

_NEXT_QUESTION = "\nQ:"
"""Where a model without chat training starts to make up further questions."""
_CHALLENGE = re.compile(r"\b(?:sure|certain|really|right|correct|again|meant?)\W*$|\b(?:wait|meant)\b")

_THINKING = re.compile(
    r"[<\[◁](?i:(?P<end>/)?\|?(?:\w{1,10}:|begin_of_|start_|(?P<end_of>end_(?:of_)?))?"
    r"(?P<name>think|thought|reason|scratchpad)(?:ing|s)?\|?(?: \w+=[^<>\]\n]{0,80})?[>\]▷]"
    r"|\|channel\|?>(?:analysis|commentary|thought)|(?P<final>channel\|>|\|channel\|>final))"
)
_EXPLANATIONS = ("explanation", "reason", "rationale", "justification")
_JSON = re.compile(r'\{\s*"[^"\n]{1,60}"\s*:')
_DECODER = json.JSONDecoder(strict=False, parse_float=str, object_pairs_hook=tuple)
_ELEMENT = re.compile(
    r"<([^\W\d][\w:-]{0,30}+)(?: [^<>]{0,80})?>([^<]*+(?:<(?![^\W\d]|/)[^<]*+)*+)</\w[\w:-]*+ ?>"
)
_ELEMENTS = re.compile(rf"{_ELEMENT.pattern}(?:\s*+{_ELEMENT.pattern})*")
_WRAPPER = re.compile(r"\s*[<\[]([^\W\d][\w:-]{2,30})[>\]]")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_WIDE = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_WIDE |= dict(zip("。，：…’‘−\xa0　", [". ", ", ", ": ", "...", *"''-  "], strict=True))
_WIDE |= dict.fromkeys("“”„«»「」\ufeff\u200b", "")
_UNUSUAL = re.compile(f"[{''.join(_WIDE)}]")
_MARKUP = [
    (sign, re.compile(pattern, re.MULTILINE), replacement)
    for sign, pattern, replacement in [
        ("<", r"<\|[\w▁]{1,30}\|>|</s>|<eos>|<end_of_turn>|<br ?/?>|</?(?i:response|p)>", "\n"),
        ("~~", r"~~[^~\n]{1,200}~~", ""),
        ("```", r"```(?:[a-z]{1,10}\n)?", "\n"),
        ("\\", r"(?<!\d)\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2"),
        ("\\", r"\\(?:(?:text|math)[a-z]{0,4}(?=\{)|[()\[\],;!]|(?=[% $]))", ""),
        ("\\", r"\\(?:boxed|fbox)\{", " final answer: "),
        (">", r"^> (?!\d)", ""),
        ("*", r"\*(?:(?<![\d*]\*)\**|\**+(?!\d))", ""),
        ("_", r"_(?:(?<![^\W_]_)|(?![^\W_]))", ""),
        ("#", r"^#{1,6} ", ""),
        ("--", r"^[-|: ]{3,}$", ""),
    ]
]


def without_thinking(text: str) -> str:
    """A reply without its thinking. Nothing is left of one whose thinking never ends."""
    kept, start, inside = [], 0, None
    for mark in _THINKING.finditer(text):
        name = (mark["name"] or "channel").lower()
        if not (mark["end"] or mark["end_of"] or mark["final"]):
            if inside is None:
                kept.append(text[start : mark.start()])
                inside = name
        elif inside in (name, None):
            # An end with no start: the server's template opened the thinking.
            kept, start, inside = kept if inside else [], mark.end(), None
    # A server that drops gpt-oss's special tokens leaves only the channels' names.
    rest = "\n".join([*kept, text[start:]]).rpartition("assistantfinal")[2]
    return "" if inside or re.match("analysis[A-Z]", rest) else rest


def own_answer(text: str) -> str:
    """A reply up to the first question that it makes up, unless that question challenges the answer."""
    own, _, further = text.partition(_NEXT_QUESTION)
    return text if _CHALLENGE.search(further.partition("\n")[0][:200].lower()) else own


def clean(text: str) -> str:
    r"""A reply as plain lines, with each field of JSON or XML as `name: value` and the answer's field last.

    >>> clean('<think>40?</think>{"rating": "**75**", "causes": 2}')
    'causes: 2\nfinal answer: rating: 75'
    """
    text = own_answer(without_thinking(text).strip())
    if not text.isascii():
        text = _UNUSUAL.sub(lambda sign: _WIDE[sign[0]], text)
    if "<" in text or "[" in text:
        text = _without_tags(text)
    if start := _JSON.search(text):
        try:
            record, end = _DECODER.raw_decode(text, start.start())
            text = text[: start.start()] + _lines(record) + text[end:]
        except (ValueError, RecursionError):
            pass  # Broken JSON is read as prose.
    for sign, pattern, replacement in _MARKUP:
        if sign in text:
            text = pattern.sub(replacement, text)
    for sign in '`"${}':
        text = text.replace(sign, "")
    if "  " in text or "\t" in text:
        text = _SPACES.sub(" ", text)
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def _without_tags(text: str) -> str:
    text = re.sub(r"</?(?:b|i|em|strong|code)>", "", text)
    # An explanation is thinking by another name, but models often forget to close it.
    before, _, rest = text.partition("<explanation>")
    if rest:
        end = rest.find("</explanation>" if "</explanation>" in rest else "<likelihood>")
        text = before + rest[end:].removeprefix("</explanation>") if end >= 0 else before
    # An unknown wrapper around prose at the start may be thinking too.
    if (wrapper := _WRAPPER.match(text)) and not LABEL.search(wrapper[1].lower()):
        content, closed, rest = text[wrapper.end() :].partition(f"/{wrapper[1]}")
        if len(content.split()) > 1 and "</" not in content and (closed or "<" in wrapper[0]):
            text = rest[1:]
    text = re.sub(r"\[(\w{3,30})\]([^\[]*)\[/\1\]", r"<\1>\2</\1>", text) if "[/" in text else text
    return _ELEMENTS.sub(lambda run: _lines(tuple(_ELEMENT.findall(run[0]))), text)


def _lines(record: object) -> str:
    """The other fields go ahead of the answer, so that they compete with it only if they take it back."""
    lines = sorted(_fields("", record), key=_competes)
    if all(line.startswith(_EXPLANATIONS) for line in lines):
        return "\n"  # It is thinking with no answer.
    return "\n".join(["", *lines, ""])


def _competes(line: str) -> bool:
    explains = line.startswith(_EXPLANATIONS)
    return line.startswith("final ") or not (explains or RETRACTION.search(line.lower()) is None)


def _fields(name: str, value: object) -> Iterator[str]:
    if isinstance(value, tuple):
        for key, inner in value:
            yield from _fields(key, inner)
        return
    name = re.sub("[_-]|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    content = " ".join(str(value).split())
    if LABEL.fullmatch(name) or RETRACTION.search(f" {name}"):
        yield f"final answer: {name}: {content}"
    else:
        yield f"{name}: {content}"

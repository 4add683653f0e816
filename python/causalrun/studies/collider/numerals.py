"""A number from 0 to 100, as replies write it. All text here is in lower case."""

import re

_DIGITS = r"(?:0|[1-9][0-9]{0,2})(?:\.[0-9]{1,40})?"
_UNIT = r" ?(?:%|per ?cent|/ ?100(?![0-9])|out of 100(?![0-9]))"
_HEDGE = r"(?:(?:about|around|approximately|approx\.?|roughly|~|≈) ?)?"
NUMBER = rf"{_HEDGE}(?P<digits>{_DIGITS})(?P<unit>{_UNIT})?"
ALONE = re.compile(rf"[(\[]?{NUMBER}[)\]]?[.!]?")

_BOX = re.compile(r"\\boxed\{([^{}]{1,20})\}")
_MARKUP = re.compile(
    r"```[a-z]{0,10}|\\[()\[\]]|\\(?=%)|[`\"“”{}\ufeff\u200b]|\*\*|\$\$|__|(?m:^#{1,6} )|<\|\w{1,20}\|>|</s>"
)
_WRAPPED = re.compile(r"(?<![^\s(:])([*_$'])([0-9][0-9.%]{0,8})\1")


def value_of(number: re.Match[str] | None) -> float | None:
    """What a match of NUMBER stands for, if that is certain and on the scale."""
    if number is None:
        return None
    value = float(number["digits"])
    might_be_probability = 0 < value <= 1 and "." in number["digits"] and not number["unit"]
    return None if value > 100 or might_be_probability else value


def plain(text: str) -> str:
    """Without Markdown, LaTeX, JSON's punctuation and end-of-turn tokens."""
    text = _MARKUP.sub("", _BOX.sub(r"\1", text.replace("’", "'")))
    return _WRAPPED.sub(r"\2", text)

"""Reading a rating: a whole number from 0 to 100."""

import re

from causalrun.studies.verdicts import plain

_NUMBER = r"0*([0-9]{1,3})"
_DIGITS = re.compile(rf"{_NUMBER}\.?")
_LABEL = r"(?:(?:so|therefore),? )?(?:the |my )?(?:final )?(?:answer|rating|score|likelihood)(?::| is:?) "
_RATING = re.compile(
    rf"(?:^|(?:^|[.!] ){_LABEL}|final answer: ){_NUMBER}(?: ?%| ?/ ?100| out of 100)?(?: ?</answer>)?\.?$",
    re.IGNORECASE | re.MULTILINE,
)
_SCALE = {"1", "100"}


def read_rating(text: str, *, strict: bool) -> int | None:
    """Strictly, a reply is digits alone. Otherwise its first or its last line may give the rating."""
    if digits := _DIGITS.fullmatch(text.strip()):
        number: str | None = digits[1]
    else:
        number = None if strict else _marked_number(plain(text))
    return int(number) if number and int(number) <= 100 else None


def read_cut_rating(text: str) -> int | None:
    """The rating of a reply that hit the token limit, if its first line is whole: 7 may have been 75."""
    first, finished, _ = plain(text).partition("\n")
    rating = read_rating(first, strict=False)
    return rating if finished and rating == read_rating(text, strict=False) else None


def _marked_number(text: str) -> str | None:
    found = list(_RATING.finditer(text))
    if len({match[1] for match in found}) != 1:
        return None
    number = found[0][1]
    closes = found[-1].end() == len(text)
    # A number that follows an opening rating may be a second thought.
    opens = "\n" not in text[: found[0].start()] and set(re.findall("[0-9]+", text)) <= {number, *_SCALE}
    return number if closes or opens else None

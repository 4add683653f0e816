"""Fitting names into the room that a figure has for them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from os.path import commonprefix

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

from causalrun.core.labels import printable
from causalrun.report.plots.style import FONT, TYPE

_PIECE = re.compile(r"[^ /_-]*[ /_-]+|[^ /_-]+")


def text_width(text: object, size: float = TYPE) -> float:
    return size * sum(map(_advance, printable(text)))


def shorten(text: object, width: float, size: float = TYPE) -> str:
    """Drops the middle of a text that is too wide, since names differ most at their ends."""
    whole = printable(text)
    if text_width(whole, size) <= width + 1e-6:
        return whole
    for keep in range(min(len(whole) // 2, int(2 * width / size)), 0, -1):
        if text_width(short := f"{whole[:keep]}…{whole[-keep:]}", size) <= width:
            return short
    return "…"


def shorten_all(texts: Iterable[object], width: float, size: float = TYPE) -> list[str]:
    """Shortens each text. Those that would then look the same lose their common start, or get numbers."""
    wholes = [printable(text) for text in texts]
    shorts = [shorten(whole, width, size) for whole in wholes]
    for short, count in Counter(shorts).items():
        alike = [index for index, other in enumerate(shorts) if other == short]
        shared = len(commonprefix([wholes[index] for index in alike]))  # noqa: RUF071
        for index in alike if count > 1 and short != wholes[alike[0]] else ():
            shorts[index] = shorten("…" + wholes[index][max(shared - 3, 0) :], width, size)
    if len(set(shorts)) < len(set(wholes)):
        return [shorten(f"{number}. {short}", width, size) for number, short in enumerate(shorts, 1)]
    return shorts


def wrap(text: object, width: float, size: float = TYPE, most: int = 2) -> str:
    """Breaks a text into at most `most` lines, at spaces and after hyphens, slashes and underscores."""
    lines = [""]
    for piece in _PIECE.findall(printable(text)):
        if lines[-1] and len(lines) < most and text_width(lines[-1] + piece.rstrip(), size) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(shorten(line.strip(), width, size) for line in lines)


@cache
def _advance(character: str) -> float:
    """A character's width at a size of one point."""
    font = get_font(findfont(FontProperties(family=FONT)))
    if not (glyph := font.get_char_index(ord(character))):
        return 1.2
    return font.load_glyph(glyph, LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM

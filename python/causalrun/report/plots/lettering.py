"""Measuring, fitting and drawing a figure's text, which is most of the work of drawing it."""

import cmath
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.text import Text

from causalrun.core.labels import printable

TYPE = 7.0
FONT = "DejaVu Sans"
"""It ships with matplotlib. The fonts that a browser falls back on are narrower, so the text still fits."""
_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


class Label(NamedTuple):
    x: float
    y: float
    text: str
    align: Literal["left", "center", "right"]
    size: float
    colour: str
    angle: float


class Lettering(Artist):
    """All of a figure's labels. They go straight to the renderer, never through the parser for maths."""

    zorder = Text.zorder

    def __init__(self, labels: list[Label]) -> None:
        super().__init__()
        self.labels = labels
        self.font_file: Path | None = None

    def draw(self, renderer: RendererBase) -> None:
        context, transform = renderer.new_gc(), self.get_transform()
        point = transform.get_matrix()[0, 0]
        fonts = {
            size: FontProperties(family=["sans-serif"], size=size, fname=self.font_file or findfont(FONT))
            for size in {label.size for label in self.labels}
        }
        # An SVG file takes its alignment from this, so that it holds in any font.
        anchor = Text(rotation_mode="anchor")
        for label, (x, y) in zip(
            self.labels, transform.transform([label[:2] for label in self.labels]), strict=True
        ):
            before = _BEFORE_ANCHOR[label.align] * text_width(label.text, label.size)
            start = complex(x, y) - cmath.rect(before * point, math.radians(label.angle))
            baseline = renderer.get_canvas_width_height()[1] - start.imag if renderer.flipy() else start.imag
            anchor.set_position((x, y))
            anchor.set_horizontalalignment(label.align)
            context.set_foreground(label.colour)
            renderer.draw_text(
                context, start.real, baseline, label.text, fonts[label.size], label.angle, False, anchor
            )
        context.restore()


def share_font(letterings: Iterable[Lettering], file: Path) -> None:
    """Cuts the font down once for all figures. Each PDF cuts it again, which is slow from the whole font."""
    characters = set(" ")
    for lettering in letterings:
        lettering.font_file = file
        characters.update(*(label.text for label in lettering.labels))
    options = subset.Options(glyph_names=True, notdef_outline=True, hinting=False)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    with subset.load_font(str(findfont(FONT)), options, dontLoadGlyphNames=False) as font:
        cutter = subset.Subsetter(options)
        cutter.populate(text="".join(characters))
        cutter.subset(font)
        font.save(file)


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


def wrap(text: object, width: float, size: float = TYPE, most: int = 2) -> list[str]:
    """Breaks a text at spaces into at most `most` lines."""
    lines: list[str] = []
    for word in printable(text).split():
        if lines and (len(lines) == most or text_width(f"{lines[-1]} {word}", size) <= width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [shorten(line, width, size) for line in lines]


@cache
def _advance(character: str) -> float:
    """A character's width at a size of one point."""
    font = get_font(findfont(FONT))
    if not (glyph := font.get_char_index(ord(character))):
        return 1.1
    return font.load_glyph(glyph, LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM

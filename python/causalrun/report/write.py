"""Writes a report: one offline page, and its figures and tables as files for a paper."""

import base64
import gc
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import jinja2
import matplotlib.figure
import matplotlib.style
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from causalrun.core.forks import with_spare_cores
from causalrun.report import latex
from causalrun.report.blocks import Figure, Report, Table
from causalrun.report.cells import format_table
from causalrun.report.plots.style import FONT, STYLE

_PIXELS_PER_INCH = 140
_USUAL = frozenset([*map(chr, range(32, 127)), *"\n²³×·±−–—…→ρτσμΔ≥≤¬′"])


class _Picture(NamedTuple):
    pdf: bytes
    svg: bytes
    width: int
    height: int

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def write_report(report: Report, folder: Path) -> None:
    """Writes report.html, figures/NAME.pdf and .svg, and tables/NAME.tex. See `replacing_outputs`."""
    blocks = report.blocks
    tables = {block.name: format_table(block) for block in blocks if isinstance(block, Table)}
    files = {f"tables/{name}.tex": latex.tabular(cells, name).encode() for name, cells in tables.items()}
    figures = [block for block in blocks if isinstance(block, Figure)]
    pictures = _render(figures) if figures else {}
    for name, picture in pictures.items():
        files |= {f"figures/{name}.pdf": picture.pdf, f"figures/{name}.svg": picture.svg}
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("causalrun.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    files["report.html"] = (
        pages.get_template("report.html")
        .render(report=report, tables=tables, pictures=pictures, version=version("causalrun"))
        .encode(errors="replace")
    )
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _render(blocks: list[Figure]) -> dict[str, _Picture]:
    with (
        _without_collection(),
        matplotlib.style.context(["default", STYLE]),
        warnings.catch_warnings(),
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        # The SVG keeps such text as text, and the reader's own fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        font = _small_font(Path(scratch, "font.ttf"))
        pictures = with_spare_cores(partial(_picture, block.draw(), font) for block in blocks)
        return {block.name: picture for block, picture in zip(blocks, pictures, strict=True)}


@contextmanager
def _without_collection() -> Iterator[None]:
    """Figures are many small objects that live to the end, so looking for garbage only takes time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _small_font(file: Path) -> Path:
    """The font with the usual characters alone. From the whole font, each PDF takes 0.1 s longer."""
    options = subset.Options(glyph_names=True, notdef_outline=True, hinting=False, layout_features=[])
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    with subset.load_font(findfont(FONT), options, dontLoadGlyphNames=False) as font:
        cutter = subset.Subsetter(options)
        cutter.populate(text="".join(_USUAL))
        cutter.subset(font)
        font.save(file)
    return file


def _picture(figure: matplotlib.figure.Figure, font: Path) -> _Picture:
    texts = figure.findobj(Text)
    if _USUAL.issuperset("".join(text.get_text() for text in texts)):
        for text in texts:
            text.get_fontproperties().set_file(font)
    pdf, svg = io.BytesIO(), io.BytesIO()
    # Without dates, the same data gives the same bytes.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    figure.savefig(svg, format="svg", metadata={"Date": None})
    width, height = figure.get_size_inches() * _PIXELS_PER_INCH
    return _Picture(pdf.getvalue(), svg.getvalue(), round(width), round(height))

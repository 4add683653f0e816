"""Writes a report: one offline page, and its figures and tables as files for a paper."""

import base64
import io
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import jinja2
import matplotlib.figure

from causalrun.report import latex
from causalrun.report.blocks import Figure, Report, Table
from causalrun.report.cells import format_table
from causalrun.report.plots.canvas import STYLE
from causalrun.report.plots.lettering import Lettering, share_font

_PIXELS_PER_INCH = 140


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
    pictures = _render([block for block in blocks if isinstance(block, Figure)])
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
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(),
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        # The SVG keeps such text as text, and the reader's own fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figures = {block.name: block.draw() for block in blocks}
        if letterings := [
            part for figure in figures.values() for part in figure.artists if isinstance(part, Lettering)
        ]:
            share_font(letterings, Path(scratch, "font.ttf"))
        return {name: _picture(figure) for name, figure in figures.items()}


def _picture(figure: matplotlib.figure.Figure) -> _Picture:
    pdf, svg = io.BytesIO(), io.BytesIO()
    # Without dates, the same data gives the same bytes.
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    figure.savefig(svg, format="svg", metadata={"Date": None})
    width, height = figure.get_size_inches() * _PIXELS_PER_INCH
    return _Picture(pdf.getvalue(), svg.getvalue(), round(width), round(height))

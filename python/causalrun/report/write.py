"""Writes a report: one offline page, and its figures and tables as files for a paper."""

import base64
import hashlib
import io
import json
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib

from causalrun.report import latex
from causalrun.report.blocks import Figure, Report, Table
from causalrun.report.cells import Cells, format_table
from causalrun.report.plots.canvas import STYLE

_INDEX = ".report-files"
"""The checksum of each file that the last report wrote, which tells ours from the user's own."""
_PIXELS_PER_INCH = 140


class _Picture(NamedTuple):
    uri: str
    width: int
    height: int


def write_report(report: Report, folder: Path) -> None:
    """Writes report.html, figures/NAME.pdf and .svg, and tables/NAME.tex."""
    blocks = [report.summary, *(block for section in report.sections for block in section.blocks)]
    files: dict[str, bytes] = {}
    tables: dict[str, Cells] = {}
    pictures: dict[str, _Picture] = {}
    for block in blocks:
        if isinstance(block, Table):
            tables[block.name] = cells = format_table(block)
            files[f"tables/{block.name}.tex"] = latex.tabular(cells, block.name).encode()
        elif isinstance(block, Figure):
            pdf, svg, pictures[block.name] = _render(block)
            files |= {f"figures/{block.name}.pdf": pdf, f"figures/{block.name}.svg": svg}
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
    _replace_files(files, folder)


def _render(block: Figure) -> tuple[bytes, bytes, _Picture]:
    pdf, svg = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The SVG keeps such text as text, and the reader's own fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = block.draw()
        # Without dates, the same data gives the same bytes.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.savefig(svg, format="svg", metadata={"Date": None})
    width, height = figure.get_size_inches() * _PIXELS_PER_INCH
    uri = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return pdf.getvalue(), svg.getvalue(), _Picture(uri, round(width), round(height))


def _replace_files(files: dict[str, bytes], folder: Path) -> None:
    """Writes `files`, and removes those of the last report that are now stale, unless they were edited."""
    index = folder / _INDEX
    earlier = json.loads(index.read_bytes()) if index.exists() else {}
    for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
        name = path.relative_to(folder).as_posix()
        if name in earlier and name not in files and _checksum(path.read_bytes()) == earlier[name]:
            path.unlink()
    checksums = json.dumps({name: _checksum(content) for name, content in files.items()}).encode()
    for name, content in (files | {_INDEX: checksums}).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(content)
        partial.replace(path)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

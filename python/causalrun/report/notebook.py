"""Results as a notebook shows them."""

from collections.abc import Sequence
from html import escape

from causalrun.report.blocks import Table
from causalrun.report.cells import format_table

MOST_ROWS = 60


def as_html(findings: Sequence[str], summary: Table | None, note: str) -> str:
    parts = [f"<ul>{_each('li', findings)}</ul>"]
    if summary:
        cells = format_table(summary, MOST_ROWS)
        rows = (f"<tr>{_each('td', [str(cell) for cell in row])}</tr>" for row in cells.rows)
        parts += [
            f"<table><tr>{_each('th', cells.headings)}</tr>",
            *rows,
            "</table>",
            _each("p", [cells.caption]),
        ]
    # Jupyter would take text between two dollar signs for mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{_each("p", [note])}</div>'


def _each(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

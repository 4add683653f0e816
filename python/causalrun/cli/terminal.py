"""Tables in the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from causalrun.core.labels import printable

if TYPE_CHECKING:
    from causalrun.report.blocks import Table

MOST_ROWS = 60
_LOG_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    """Prints text as it is: a name or a reply is never taken for markup."""
    found = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not found.is_terminal:
        found.width = _LOG_WIDTH
    return found


def show_findings(findings: Sequence[str]) -> None:
    """A list whose lines a terminal wraps under their first word. In a log, each finding is one line."""
    out, grid = console(), Grid.grid(padding=(0, 1))
    for finding in findings:
        grid.add_row("-", Text(printable(finding), overflow="fold"))
    if findings:
        out.print()
        out.print(
            grid if out.is_terminal else "\n".join(f"- {printable(line)}" for line in findings),
            soft_wrap=not out.is_terminal,
        )


def show(table: Table, most: int = MOST_ROWS) -> None:
    """Leaves out the wider intervals, and then all, where the terminal is too narrow for them."""
    from causalrun.report.cells import format_table

    cells, out = format_table(table, most), console()
    for intervals in (2, 1, 0):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading, numeric in zip(cells.headings, cells.numeric, strict=True):
            grid.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold")
        for row in cells.rows:
            grid.add_row(
                *(
                    Text.assemble(
                        cell.text,
                        *((f" {part}", "dim") for part in (cell.interval, cell.wider)[:intervals] if part),
                    )
                    for cell in row
                )
            )
        if out.measure(grid, options=out.options.update_width(10_000)).maximum <= out.width:
            break
    out.print()
    out.print(grid)
    out.print(cells.caption, style="dim")

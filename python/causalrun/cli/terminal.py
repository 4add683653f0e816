"""Tables in the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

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


def show(table: Table, most: int = MOST_ROWS) -> None:
    """Leaves the intervals out where the terminal is too narrow for them."""
    from causalrun.report.cells import format_table

    cells, out = format_table(table, most), console()
    for intervals in (True, False):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading, numeric in zip(cells.headings, cells.numeric, strict=True):
            grid.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold")
        for row in cells.rows:
            grid.add_row(
                *(
                    Text.assemble(
                        cell.text, (f" {cell.interval}" if intervals and cell.interval else "", "dim")
                    )
                    for cell in row
                )
            )
        if out.measure(grid, options=out.options.update_width(10_000)).maximum <= out.width:
            break
    out.print()
    out.print(grid)
    out.print(cells.caption, style="dim")

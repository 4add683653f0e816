"""Small multiples: titled panels on shared scales, under one legend."""

import math
from collections.abc import Callable, Sequence

import matplotlib.figure

from causalrun.report.plots import layout
from causalrun.report.plots.canvas import WIDTH, Canvas, Pen
from causalrun.report.plots.layout import Scale, Ticks
from causalrun.report.plots.lettering import TYPE

LEFT = 36
_GAP, _MARGIN = 9, 6


class Grid:
    def __init__(self, titles: Sequence[object], *legends: Sequence[tuple[str, Pen]]) -> None:
        count = len(titles)
        self._titles = titles
        self._columns = layout.columns_for(count, 3 if count <= 9 else 4 if count <= 32 else 5)
        self.is_dense = self._columns > 3
        self.width = min((WIDTH - LEFT - _MARGIN + _GAP) / self._columns - _GAP, 280)
        self.canvas = Canvas(LEFT + self._columns * (self.width + _GAP) - _GAP + _MARGIN)
        self._top = 0.0
        for keys in legends:
            self._top = self.canvas.legend(keys, LEFT, max(self._top - 5, 0))
        self._type = layout.TICK_TYPE if self.is_dense else TYPE
        self._heading = layout.title_height(titles, self.width, self._type)
        self._height = min(self.width * (0.56 if self.is_dense else 0.72), 160)

    def panel(
        self,
        index: int,
        x_span: tuple[float, float],
        y_span: tuple[float, float],
        ticks: Callable[[Scale], Ticks] = Scale.ticks,
    ) -> tuple[Scale, Scale]:
        """Draws a panel's title and axes, labelled on the grid's edges only, and returns its two scales."""
        column = index % self._columns
        left, bottom = LEFT + column * (self.width + _GAP), self._bottom(index)
        across, up = Scale(*x_span, left, left + self.width), Scale(*y_span, bottom, bottom - self._height)
        is_lowest = index + self._columns >= len(self._titles)
        layout.title(self.canvas, self._titles[index], left, self.width, up.end, self._type)
        marks = [(x, label if is_lowest else "") for x, label in ticks(across)]
        layout.frame_panel(self.canvas, across, up, marks, label_y=column == 0)
        return across, up

    def figure(self, x_title: str, y_title: str) -> matplotlib.figure.Figure:
        bottom = self._bottom(len(self._titles) - 1)
        self.canvas.text(6, (self._top + self._heading + bottom) / 2, y_title, "center", angle=90)
        self.canvas.text((LEFT + self.canvas.width - _MARGIN) / 2, bottom + 19, x_title, "center")
        return self.canvas.figure(bottom + 27)

    def _bottom(self, index: int) -> float:
        return self._top + math.ceil((index + 1) / self._columns) * (self._heading + self._height + 5) - 5

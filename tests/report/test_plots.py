import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D

from causalrun.report import plots
from causalrun.report.plots.lettering import Lettering, shorten, text_width
from tests.report.outputs import ODD_NAMES


def results(agents):
    names = [*ODD_NAMES[:3], *(f"a-model-with-a-long-name-{index}" for index in range(3, agents))][:agents]
    frame = pl.DataFrame({"agent": names}).join(pl.DataFrame({"k": [2, 3, 4]}), how="cross")
    value = pl.Series(np.random.default_rng(0).random(frame.height))
    return frame.with_columns(v=value, v_lo=value - 0.1, v_hi=value + 0.1, kind=pl.format("kind {}", "k"))


PLOTS = {
    "dots": lambda frame: plots.dots("n", "", frame, values={"v": "V"}, series="kind", reference=0.5),
    "panels": lambda frame: plots.dots("n", "", frame, values={"v": "V"}, panels="kind"),
    "lines": lambda frame: plots.lines("n", "", frame, x=("k", "K"), y=("v", "V"), panels="agent"),
    "series": lambda frame: plots.lines("n", "", frame, x=("kind", "K"), y=("v", "V"), series="agent"),
    "heat": lambda frame: plots.heat("n", "", frame, row="agent", column="kind", value=("v", "V")),
}


def labels(figure):
    return next(part for part in figure.artists if isinstance(part, Lettering)).labels


@pytest.mark.parametrize("agents", [1, 40])
@pytest.mark.parametrize("plot", PLOTS)
def test_level_labels_stay_on_the_sheet_and_apart(plot, agents):
    figure = PLOTS[plot](results(agents)).draw()
    width, height = figure.get_size_inches() * 72
    boxes = []
    for x, y, text, align, size, _, angle in labels(figure):
        left = x - {"left": 0, "center": 0.5, "right": 1}[align] * text_width(text, size)
        if not angle:
            boxes.append((left, y - 0.75 * size, left + text_width(text, size), y + 0.2 * size))
    left, top, right, bottom = np.array(boxes).T
    assert min(left.min(), top.min(), width - right.max(), height - bottom.max()) >= 0
    overlaps = (
        (left[:, None] < right) & (right[:, None] > left) & (top[:, None] < bottom) & (bottom[:, None] > top)
    )
    assert overlaps.sum() == len(boxes)


@pytest.mark.parametrize("plot", PLOTS)
def test_thousands_of_agents_are_cut_and_nothing_gives_no_figure(plot):
    block = PLOTS[plot](results(3000))
    assert "of 3,000 are shown" in block.caption
    assert len(labels(block.draw())) < 400
    assert PLOTS[plot](results(3).with_columns(v=None)) is None


def test_a_dot_sits_on_its_tick_and_beside_its_name():
    frame = pl.DataFrame({"agent": ["a", "b", "c"], "v": [0.2, None, 0.8]})
    figure = plots.dots("n", "", frame, values={"v": "V"}, limits=(0, 1)).draw()
    places = {label.text: label for label in labels(figure)}
    xs, ys = next(part for part in figure.artists if isinstance(part, Line2D)).get_data()
    assert xs == pytest.approx([places["0.2"].x, places["0.8"].x])
    assert ys == pytest.approx([places["a"].y, places["c"].y], abs=3)


def test_graphs_draw_loops_and_two_way_edges_with_their_labels():
    edges = [plots.Edge("a", "a", "stay"), plots.Edge("a", "b", "go", "extra"), plots.Edge("b", "a", "back")]
    panels = {"ring": plots.Graph(["a", "b", "c"], edges), "alone": plots.Graph({"a": (0, 0)}, edges[:1])}
    figure = plots.graphs("n", "", panels, kinds=["extra"]).draw()
    places = {label.text: label for label in labels(figure)}
    assert {"stay", "extra", "ring", "alone"} <= set(places)
    assert abs(places["go"].y - places["back"].y) > 8


def test_text_is_drawn_over_shapes():
    canvas = plots.Canvas(40)
    canvas.text(20, 10, "name", "center")
    canvas.box(0, 0, 40, 20, "white")
    picture = FigureCanvasAgg(canvas.figure(20))
    picture.draw()
    assert np.asarray(picture.buffer_rgba()).min() < 128


@given(st.text(), st.floats(10, 200))
def test_a_shortened_text_fits(text, width):
    assert text_width(shorten(text, width)) <= width + 1e-6

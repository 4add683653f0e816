import io
import random
import warnings

import matplotlib.style
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.text import Text

from causalrun.report import plots
from causalrun.report.plots.diagram import Edge, layered
from causalrun.report.plots.style import FAINT, STYLE
from causalrun.report.plots.text import shorten, shorten_all, text_width
from tests.report.outputs import ODD_NAMES


@pytest.fixture(autouse=True)
def styled():
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def results(agents):
    long = (f"an-organisation/a-model-{index}B-with-a-very-long-name@effort=high" for index in range(agents))
    frame = pl.DataFrame({"agent": [*ODD_NAMES[:3], *long][:agents]}).join(
        pl.DataFrame({"k": [2, 3, 4]}), how="cross"
    )
    value = pl.Series(np.random.default_rng(0).random(frame.height))
    return frame.with_columns(v=value, v_lo=value - 0.1, v_hi=value + 0.1, kind=pl.format("kind {}", "k"))


QUERIES = {
    "kind 2": ("A", 1, [("B", 1)], [], []),
    "kind 3": ("A", 0, [], [("B", 0)], []),
    "kind 4": ("B", 1, [("A", 1), ("B", 1)], [], [("A", 0)]),
}
PROFILE = {"variables": "AB", "links": [("A", "B")], "query": "kind", "value": ("v", "V")}
PLOTS = {
    "dots": lambda frame: plots.dots("n", "", frame, values={"v": "V"}, series="kind", reference=0.5),
    "lines": lambda frame: plots.lines("n", "", frame, x=("k", "K"), y=("v", "V"), panels="agent"),
    "series": lambda frame: plots.lines("n", "", frame, x=("kind", "K"), y=("v", "V"), series="agent"),
    "heat": lambda frame: plots.heat("n", "", frame, row="agent", column="kind", value=("v", "V")),
    "conditions": lambda frame: plots.conditions(
        "n", "", frame, factor=("kind", "K"), values={"v": "V", "k": "K"}
    ),
    "profiles": lambda frame: plots.profiles("n", "", frame, queries=QUERIES, **PROFILE),
}


def drawn_texts(figure):
    """Each text that is drawn, with the box that matplotlib measures for it."""
    figure.set_dpi(72)
    renderer, boxes = RendererSVG(*figure.bbox.size, io.StringIO()), []
    original = Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes.append((text.get_text(), text.get_window_extent(renderer)))
        original(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw(renderer)
    return boxes


def assert_legible(figure):
    texts = drawn_texts(figure)
    for index, (text, box) in enumerate(texts):
        inner = box.padded(-0.5)
        assert figure.bbox.contains(*inner.min), text
        assert figure.bbox.contains(*inner.max), text
        assert not [(text, other) for other, its in texts[:index] if its.overlaps(inner)]
    assert figure.get_figwidth() <= 6.81
    return [text for text, _ in texts]


@pytest.mark.parametrize("agents", [1, 100])
@pytest.mark.parametrize("plot", PLOTS)
def test_labels_stay_on_the_sheet_and_apart(plot, agents):
    texts = assert_legible(PLOTS[plot](results(agents)).draw())
    if agents == 100 and plot in ("dots", "heat"):
        assert len({text for text in texts if text.endswith("=high")}) == 97


@pytest.mark.parametrize("plot", PLOTS)
def test_thousands_of_agents_are_cut_and_nothing_gives_no_figure(plot):
    assert "of 3,000 are shown" in PLOTS[plot](results(3000)).caption
    assert PLOTS[plot](results(3).with_columns(v=None, k=None)) is None


NESTED = pl.DataFrame(
    {"agent": "a", "k": 1, "v": 0.5, "v_lo": 0.4, "v_hi": 0.6, "v_lo_new": 0.1, "v_hi_new": 0.9}
)


def test_a_dot_has_its_row_both_intervals_and_peoples_band():
    frame = pl.concat([pl.DataFrame({"agent": ["none", "b"], "v": [None, 0.2]}), NESTED], how="diagonal")
    block = plots.dots("n", "", frame, values={"v": "V"}, reference=(0.3, 0.25, 0.35))
    (axes,) = block.draw().axes
    *_, reference, wide, narrow, marks = axes.lines
    assert [(text.get_text(), text.get_position()[1]) for text in axes.texts[-2:]] == [("b", 0), ("a", 1)]
    assert marks.get_xydata().tolist() == [[0.2, 0], [0.5, 1]]
    assert (wide.get_xydata()[3:5].tolist(), narrow.get_xdata()[3:5].tolist()) == (
        [[0.1, 1], [0.9, 1]],
        [0.4, 0.6],
    )
    assert (reference.get_xdata()[0], *axes.patches[0].get_bbox().intervalx) == pytest.approx(
        (0.3, 0.25, 0.35)
    )
    assert axes.get_xlim()[0] < 0.1 < 0.9 < axes.get_xlim()[1]
    assert "new materials" in block.caption


def test_a_calibration_curve_has_both_bands_and_one_scale():
    frame = pl.concat([NESTED.with_columns(k=0.2), NESTED.with_columns(k=0.8)])
    (axes,) = plots.lines("n", "", frame, x=("k", ""), y=("v", ""), diagonal="calibrated").draw().axes
    assert [tuple(band.get_paths()[0].get_extents().intervaly) for band in axes.collections] == [
        (0.1, 0.9),
        (0.4, 0.6),
    ]
    assert (
        axes.get_xlim()
        == axes.get_ylim()
        == tuple(next(line for line in axes.lines if line.is_dashed()).get_ydata())
    )


def test_conditions_follow_an_enums_order_and_leave_gaps_for_missing_levels():
    load = pl.Series(["high", "low", "high"], dtype=pl.Enum(["low", "high"]))
    frame = pl.DataFrame({"agent": ["a", "a", "b"], "load": load, "v": [0.9, 0.1, 0.5]})
    (axes,) = plots.conditions("n", "", frame, factor=("load", ""), values={"v": ""}).draw().axes
    assert [(text.get_text(), text.get_position()[0]) for text in axes.texts[-2:]] == [
        ("low", 0),
        ("high", 1),
    ]
    marks = [line.get_xydata().round(1).tolist() for line in axes.lines if line.get_marker() in ("o", "s")]
    assert marks == [[[0, 0.1], [1, 0.9]], [[1, 0.5]]]


def test_a_heat_map_puts_each_value_under_its_column():
    frame = pl.DataFrame({"row": ["a", "b"], "column": ["x", "y"], "v": [0.25, 0.75]})
    figure = plots.heat("n", "", frame, row="row", column="column", value=("v", "V")).draw()
    boxes = dict(drawn_texts(figure)[:8])
    for value, row, column in (("0.25", "a", "x"), ("0.75", "b", "y")):
        assert boxes[value].containsx(boxes[column].x0)
        assert boxes[value].containsy(boxes[row].intervaly.mean())


def test_graphs_draw_loops_and_two_way_edges_with_their_labels():
    edges = [plots.Edge("a", "a", "stay"), plots.Edge("a", "b", "go", "extra"), plots.Edge("b", "a", "back")]
    panels = {"ring": plots.Graph(["a", "b", "c"], edges), "alone": plots.Graph({"a": (0, 0)}, edges[:1])}
    texts = assert_legible(plots.graphs("n", "", panels, kinds=["extra"]).draw())
    assert {"stay", "go", "back", "extra", "ring", "alone"} <= set(texts)


@pytest.mark.parametrize("seed", range(24))
def test_any_network_is_legible_and_its_links_run_one_way(seed):
    rng = random.Random(seed)
    names = [f"{index} the rate of interest on long loans" for index in range(rng.choice([1, 3, 7, 12, 12]))]
    density = rng.choice([0.1, 0.3, 1])
    edges = [
        Edge(a, b, prevents=rng.random() < 0.2)
        for at, a in enumerate(names)
        for b in names[at + 1 :]
        if rng.random() < density
    ]
    rng.shuffle(names)
    places = layered(names, edges)
    steps = np.array([places[edge.target] - places[edge.source] for edge in edges])
    assert (steps.imag >= 1).all() or (steps.real >= 1).all()
    figure = plots.network("n", "", names, edges).draw()
    assert len(assert_legible(figure)) == len(names)
    for line in figure.artists[:-1]:
        points = line.get_transform().transform(line.get_xydata())
        assert all(figure.bbox.contains(*point) for point in points[~np.isnan(points).any(1)])


def glyph(query):
    """The marks of one glyph of A → B from top to bottom, and how many of its links are cut."""
    figure = plots.profiles("n", "", results(1), queries={"kind 2": query}, **PROFILE).draw()
    lines = [part for part in figure.artists if hasattr(part, "get_marker")]
    shapes = [line for line in lines if line.get_marker() in ("o", "s", "D")]
    # The last mark of each kind is its key.
    meanings = {tuple(np.round(text.get_position())): text.get_text() for text in figure.texts}
    marks = [
        (y, meanings[tuple(np.round(line.get_xydata()[-1] + (8, 0)))])
        for line in shapes
        for _, y in line.get_xydata()[:-1]
    ]
    cut = [
        part
        for part in figure.artists
        if part not in lines and part.get_facecolor() == matplotlib.colors.to_rgba(FAINT)
    ]
    return [meaning for _, meaning in sorted(marks)], len(cut)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (("A", 1, [], [], []), (["asked about", "unknown"], 0)),
        (("A", 1, [("B", 0)], [], []), (["asked about", "absent"], 0)),
        (("A", 0, [], [("B", 1)], []), (["asked if absent", "made present"], 1)),
        (QUERIES["kind 4"], (["present", "present", "supposed absent", "asked about"], 0)),
    ],
)
def test_a_glyph_shows_its_query(query, expected):
    assert glyph(query) == expected


def test_sixty_long_queries_are_numbered_in_several_rows():
    names = [f"P(a long variable name | do(another long name = {index}))" for index in range(60)]
    frame = pl.DataFrame({"agent": "a", "kind": names, "v": 0.5})
    figure = plots.profiles("n", "", frame, queries=dict.fromkeys(names, QUERIES["kind 3"]), **PROFILE).draw()
    assert {str(number) for number in range(1, 61)} <= set(assert_legible(figure))
    assert len(figure.axes) > 1


@given(st.text(), st.floats(10, 200))
def test_a_shortened_text_fits(text, width):
    assert text_width(shorten(text, width)) <= width + 1e-6


@given(st.sets(st.text("ab", min_size=4, max_size=4)))
def test_names_that_differ_still_do_when_shortened(middles):
    names = [("x" * 40).join(["", *middle, ""]) for middle in sorted(middles)]
    assert len(set(shorten_all(names, 100))) == len(names)

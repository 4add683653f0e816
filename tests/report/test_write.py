import shutil
import subprocess
import sys

import polars as pl
import pytest

from causalrun.report import plots
from causalrun.report.blocks import Quote, Report, Section, Table
from causalrun.report.write import write_report
from tests.report.outputs import ODD_NAMES, compile_latex, opened, svg_texts

PROMPT = "<think>\n  Two lines.</think>"
SCORES = pl.DataFrame({"agent": ODD_NAMES, "score": [9.0, None, -2.0, 10.0, 0.5]})


def report(*blocks):
    summary = Table("summary", ODD_NAMES[1], SCORES, {"score": ODD_NAMES[0]})
    sections, methods = (
        [Section(ODD_NAMES[0], ODD_NAMES[0], blocks)],
        [ODD_NAMES[0], Quote(PROMPT, "A prompt")],
    )
    return Report(ODD_NAMES[0], summary, sections, methods, findings=ODD_NAMES[:2], references=ODD_NAMES[:1])


def figure(name):
    return plots.dots(name, f'"><{ODD_NAMES[0]}', SCORES.head(4), values={"score": "Score"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    wide = pl.DataFrame({f"column_{index}": [index + 0.5] for index in range(30)})
    long = pl.DataFrame({"agent": ODD_NAMES * 30, "reply": "word " * 5000})
    every_character = pl.DataFrame(
        {"text": ["".join(map(chr, range(at, at + 16))) for at in range(0, 1024, 16)]}
    )
    tables = {"wide": wide, "long": long, "characters": every_character, "empty": SCORES.clear()}
    blocks = [Table(name, "Caption.", frame) for name, frame in tables.items()]
    write_report(report(figure("scores"), None, ODD_NAMES[0], *blocks), folder)
    return folder


def test_the_page_keeps_names_as_text_and_sorts_by_value(folder):
    with opened(folder) as page:
        assert page.title() == ODD_NAMES[0]
        assert page.locator("script").count() == 1
        assert page.locator("#findings li").all_inner_texts() == ODD_NAMES[:2]
        assert page.locator("blockquote").inner_text() == PROMPT
        assert page.locator(".reference").inner_text() == ODD_NAMES[0]
        table = page.locator("#table-summary")
        assert table.locator("td:first-child").all_inner_texts() == ODD_NAMES
        for expected in (["10.00", "9.00", "0.50", "−2.00", "–"], ["−2.00", "0.50", "9.00", "10.00", "–"]):
            table.locator("th").last.click()
            assert table.locator("td:last-child").all_inner_texts() == expected


def test_pdflatex_sets_every_table_and_figure_within_the_page(folder):
    log = compile_latex(folder)
    assert "Overfull \\hbox" not in log
    assert "too large" not in log
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-layout", folder / "paper.pdf", "-"], encoding="utf-8")
        for name in (ODD_NAMES[0].replace("'", "’"), "input{missing} 50% & #1", "=HYPERLINK(A1)", "[U+6A21]"):
            assert name in text


def test_figures_keep_names_as_text(folder):
    assert {ODD_NAMES[0], *ODD_NAMES[2:4]} <= set(svg_texts(folder / "figures/scores.svg"))


def test_the_same_report_gives_the_same_bytes_and_leaves_matplotlib_as_it_was(tmp_path):
    import matplotlib

    before = dict(matplotlib.rcParams.find_all("^(font|pdf|svg|text)"))
    for name in "ab":
        write_report(report(figure("scores")), tmp_path / name)
    for name in ("report.html", "figures/scores.pdf"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert dict(matplotlib.rcParams.find_all("^(font|pdf|svg|text)")) == before


def test_tables_need_no_matplotlib():
    code = (
        "import sys, causalrun.report.cells, causalrun.tables.writing; sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

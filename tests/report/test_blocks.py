import polars as pl

from causalrun.cli.terminal import show_findings
from causalrun.report.blocks import Figure, Quote, Report, Section, Table, merge


def part(title, **more):
    table = Table("scores", title, pl.DataFrame())
    section = Section(title, "", [Figure("scores", title, print), table])
    return Report(title, Table("summary", title, pl.DataFrame()), [section], **more)


def test_merged_parts_lose_nothing_and_repeat_nothing():
    prompt = Quote("Is it?")
    whole = merge(
        [
            part("a", methods="One.\n\nTwo.", findings=["A."], references=["Pearl"]),
            part("b", methods=["Two.", prompt], findings=["B."], references=["Pearl", "Cheng"]),
            Report(findings=["C."]),
        ]
    )
    assert (whole.title, whole.summary.caption, whole.findings) == ("a", "a", ["A.", "B.", "C."])
    assert (whole.methods, whole.references) == (["One.", "Two.", prompt], ["Pearl", "Cheng"])
    assert [block.name for block in whole.blocks] == [
        *("summary", "scores", "scores", "summary_2", "scores_2", "scores_2")
    ]


def test_a_log_has_each_finding_on_one_line_as_plain_text(capsys):
    show_findings(["[bold]a\x1b[31m", "word " * 80 + "end"])
    assert capsys.readouterr().out == f"\n- [bold]a [31m\n- {'word ' * 80}end\n"

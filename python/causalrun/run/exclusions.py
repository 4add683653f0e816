"""The report's account of what was left out of people's tables."""

from dataclasses import replace

import polars as pl

from causalrun.report.blocks import Report, Section, Table


def with_exclusions(report: Report, excluded: pl.DataFrame) -> Report:
    """The count stands among the findings, so that the terminal shows it too."""
    if excluded.is_empty():
        return report
    counts = excluded.group_by("reason", maintain_order=True).agg(pl.sum("people", "answers"))
    parts = (
        f"{answers:,} {'answer' if answers == 1 else 'answers'}"
        + {0: "", 1: " of 1 person"}.get(people, f" of {people:,} people")
        + f" ({reason})"
        for reason, people, answers in counts.rows()
    )
    lead = f"Left out before the analysis: {'; '.join(parts)}."
    table = Table(
        "exclusions", "What was left out. An answer counts under the first reason that applies.", excluded
    )
    return replace(
        report,
        findings=[*report.findings, lead],
        sections=[*report.sections, Section("Whose answers were left out?", lead, [table])],
    )

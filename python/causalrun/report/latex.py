"""Tables that pdflatex compiles with only booktabs and graphicx, whatever their text holds."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from causalrun.report.cells import Cell, Cells

_PAGE_LINES = 42
_LONGEST_TEXT = 400
_WRAP_AT = 44
"""A column with longer text becomes a paragraph."""

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu νnu ξxi πpi "
    "ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΠPi ΣSigma ΦPhi ΩOmega"
)
_MATHS = "→rightarrow ←leftarrow ↔leftrightarrow ≤leq ≥geq ≈approx ≠neq ×times ±pm ∞infty ·cdot \\backslash"
_SYMBOLS = (
    {word[0]: f"$\\{word[1:]}$" for word in f"{_GREEK} {_MATHS}".split()}
    | {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"${character}$" for character in "<>|"}
    # Braces keep a bracket or star from being read as an argument of the row break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: character for character in "ßæÆœŒøØłŁı¡¿§°£€©"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}", '"': "''"}
    | {"−": "$-$", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\ldots{}"}
    | {"²": "$^2$", "³": "$^3$", "₀": "$_0$", "₁": "$_1$", "₂": "$_2$", "½": "1/2", "\xa0": "~"}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def tabular(cells: Cells, name: str) -> str:
    """A table with its caption and the label `tab:NAME`, shrunk to the line if it is wider.

    A long one is a float for each page, since a longtable can neither shrink nor stand in two columns.
    """
    kinds = [
        "r"
        if numeric
        else f"p{{{_WRAP_AT // 2}em}}"
        if any(_lines(row[index]) > 1 for row in cells.rows)
        else "l"
        for index, numeric in enumerate(cells.numeric)
    ]
    pages = _pages(cells.rows)
    titles = [rf"\caption{{{_escape(cells.caption)}}}\label{{tab:{name}}}"]
    titles += [rf"Table~\ref{{tab:{name}}}, continued\par"] * (len(pages) - 1)
    lines = []
    for title, rows in zip(titles, pages, strict=True):
        lines += [
            r"\begin{table}[htbp]\centering\small",
            title + r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}{''.join(kinds) or 'l'}@{{}}}}",
            r"\toprule",
            _row(cells.headings),
            r"\midrule",
            *map(_row, rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    # LaTeX can hold only so many floats that are still waiting for a page.
    return "\n".join([*lines, *[r"\clearpage"] * (len(pages) > 1), ""])


def _pages(rows: list[list[Cell]]) -> list[list[list[Cell]]]:
    pages: list[list[list[Cell]]] = [[]]
    used = 0
    for row in rows:
        lines = max(map(_lines, row))
        if used + lines > _PAGE_LINES:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += lines
    return pages


def _lines(cell: Cell) -> int:
    return 1 + min(len(cell.text), _LONGEST_TEXT) // _WRAP_AT


def _row(cells: Iterable[Cell | str]) -> str:
    texts = (text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…" for text in map(str, cells))
    return " & ".join(map(_escape, texts)) + r" \\"


def _escape(text: str) -> str:
    """Text as LaTeX prints it. A character that pdflatex has no glyph for becomes its code point."""
    # The braces part hyphens that TeX would join into a dash.
    parts = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))
    return "{}".join("".join(map(_character, part)) for part in parts)


@cache
def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"

"""Tables that pdflatex compiles with only booktabs, graphicx and longtable, whatever their text holds."""

import unicodedata
from functools import cache

from causalrun.report.cells import Cell, Cells

PAGE_ROWS = 45
"""A longer table breaks across pages."""
_LONGEST_TEXT = 400
_WRAP_AT = 44
"""A column with longer text becomes a paragraph."""
_LINE = 345
"""Points across the narrowest common page, that of the article class."""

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


def escape(text: str) -> str:
    """Text as LaTeX prints it. A character that pdflatex has no glyph for becomes its code point."""
    if len(text) > _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + "…"
    return _escape(text)


def tabular(cells: Cells, name: str) -> str:
    """A whole table with its caption and the label `tab:NAME`."""
    widths = [
        max([len(heading), *(len(str(row[index])) for row in cells.rows)])
        for index, heading in enumerate(cells.headings)
    ]
    head = ["\\toprule", _row([escape(heading) for heading in cells.headings]), "\\midrule"]
    body = [_row([_cell(cell) for cell in row]) for row in cells.rows]
    caption = f"\\caption{{{_escape(cells.caption)}}}\\label{{tab:{name}}}"
    kinds = [
        "r" if numeric else "l" if width <= _WRAP_AT else f"p{{{_WRAP_AT // 2}em}}"
        for numeric, width in zip(cells.numeric, widths, strict=True)
    ]
    columns = f"{{@{{}}{''.join(kinds) or 'l'}@{{}}}}"
    lines_needed = sum(1 + max((len(cell.text) for cell in row), default=0) // _WRAP_AT for row in cells.rows)
    if lines_needed <= PAGE_ROWS:
        lines = [
            "\\begin{table}[htbp]\\centering\\small",
            caption + "\\smallskip",
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
            f"\\begin{{tabular}}{columns}",
            *head,
            *body,
            "\\bottomrule\n\\end{tabular}}\n\\end{table}",
        ]
    else:
        # A table that breaks across pages cannot be scaled, so its type is chosen to fit.
        ems = sum(0.55 * min(width, _WRAP_AT) + 1 for width in widths)
        size = max(5, min(9, int(_LINE / ems)))
        lines = [
            f"{{\\fontsize{{{size}}}{{{size + 2}}}\\selectfont\\setlength{{\\tabcolsep}}{{0.5em}}",
            "\\setlength{\\LTleft}{0pt plus 1fil minus 1fil}\\setlength{\\LTright}{\\LTleft}",
            f"\\begin{{longtable}}{columns}",
            caption + "\\\\",
            *head,
            "\\endfirsthead",
            *head,
            "\\endhead\n\\bottomrule\n\\endfoot",
            *body,
            "\\end{longtable}}",
        ]
    return "\n".join(lines) + "\n"


def _row(texts: list[str]) -> str:
    return " & ".join(texts) + " \\\\"


def _cell(cell: Cell) -> str:
    return f"{escape(cell.text)} {escape(cell.interval)}".rstrip()


def _escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text).replace("--", "-\0-")))


@cache
def _character(character: str) -> str:
    if character == "\0":  # Parts two hyphens, which TeX would join into a dash.
        return "{}"
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"

"""How names and money are written wherever a user reads them."""

import re

HUMANS = "humans"
"""The agent whose judgments are the baseline."""

# Control characters and bidirectional overrides would rearrange a terminal or break an SVG file.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def shown_name(name: str, *, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated and "simulated" not in name.lower() else name


def shown_cost(dollars: float | None, *, simulated: bool = False) -> str:
    if dollars is None:
        return "none" if simulated else "unknown"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def printable(text: object) -> str:
    """One line, with nothing in it that a terminal or a file format would act on."""
    return _UNPRINTABLE.sub(" ", str(text))

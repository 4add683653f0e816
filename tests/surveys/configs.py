"""Configs that the survey tests share."""

from causalrun.surveys import survey

CONSENT = "Our ethics board approved this text."
MARKUP = (
    '<img src=x onerror="document.title=1"><b>x</b> ${e://Field/PROLIFIC_PID} $e{1+1} [[PageBreak]] &amp;'
)


def made(folder, config, **settings):
    return survey(config | {"survey": {"consent": CONSENT, **settings}}, out=folder / "survey")


def table(folder, rows, **keys):
    """A config of the user's own items."""
    (folder / "items.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return {"study": "items", "items": str(folder / "items.csv"), "prompt": "{question}", **keys}


def sums(folder, count=4, **keys):
    rows = ["id,question,gold", *(f"s{n},What is {n} + 7000?,{n + 7000}" for n in range(count))]
    return table(folder, rows, **{"answer": "number", "gold": "gold", **keys})


def marked_up(folder):
    """Markup in a story and in a question, which is answered with text."""
    rows = ["question", '"' + MARKUP.replace('"', '""') + '"']
    return table(folder, rows, answer="text", pattern="(.+)", system=MARKUP + " A long story." * 20)

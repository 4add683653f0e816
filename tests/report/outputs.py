"""Opens a report's files with the programs that its readers use."""

import shutil
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

ODD_NAMES = [
    "<script>document.title='run'</script>",
    r"\input{missing} 50% & #1_{x}^~",
    "$x^2$ and $",
    "=HYPERLINK(A1)",
    "[1] * -- `é` ρ→模型",
]


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


def compile_latex(folder):
    """Typesets every table and figure of a report, and returns pdflatex's log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    parts = [rf"\input{{tables/{path.name}}}" for path in sorted(folder.glob("tables/*.tex"))]
    parts += [
        rf"\noindent\includegraphics[width=\linewidth,height=0.9\textheight,keepaspectratio]{{figures/{path.name}}}"
        for path in sorted(folder.glob("figures/*.pdf"))
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (folder / "paper.tex").write_text(
        preamble + "\n\\clearpage\n".join(parts) + r"\end{document}", encoding="ascii"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="latin-1", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@contextmanager
def browser():
    """A page in headless Chromium. Fails on any console message or error."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not installed")
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        yield page
    assert problems == []


@contextmanager
def opened(folder):
    """The report in a browser. Fails on a request for anything else."""
    address, requests = (folder / "report.html").as_uri(), []
    with browser() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address, timeout=120_000)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        yield page
    assert [url for url in requests if not url.startswith("data:")] == [address]

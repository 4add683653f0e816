"""The page in a real browser, from the command that serves it to the report."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import polars as pl
import pytest
import yaml

import causalrun
from tests.surveys.configs import CONSENT, MARKUP, marked_up, table

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
LINK = "https://app.prolific.com/submissions/complete?cc=ABC123"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Host:
    """`causalrun survey --serve` in a process of its own, and the pages that are open on it."""

    def __init__(self, folder, browser, stack):
        self.config, self.folder = folder / "study.yaml", folder / "surveys" / "study"
        self.browser, self.stack, self.port, self.problems = browser, stack, 0, []

    def start(self, config, **settings):
        text = yaml.safe_dump(config | {"survey": {"consent": CONSENT, **settings}}, sort_keys=False)
        self.config.write_text(text, encoding="utf-8")
        self.resume()

    def resume(self):
        command = [sys.executable, "-m", "causalrun", "survey", self.config, "--serve", f"--port={self.port}"]
        self.process = self.stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8")
        )
        self.stack.callback(self.process.kill)
        line = next(line for line in self.process.stdout if line.startswith("Serving"))
        self.address, self.port = re.search(r"http://127\.0\.0\.1:(\d+)/", line).group(0, 1)

    def open(self, query="", **device):
        page = self.stack.enter_context(self.browser.new_context(**device)).new_page()
        page.on("pageerror", self.problems.append)
        page.on("request", lambda sent: sent.url.startswith(self.address) or self.problems.append(sent.url))
        page.goto(self.address + query)
        return page

    def answers(self):
        return list(map(json.loads, (self.folder / "answers.jsonl").read_bytes().splitlines()))


@pytest.fixture
def host(tmp_path, browser):
    with ExitStack() as stack:
        found = Host(tmp_path, browser, stack)
        yield found
    assert found.problems == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def reach(page, position):
    """Reads on until a question is shown."""
    page.get_by_role("heading", name=re.compile(f"Question {position} |Please read")).wait_for()
    while page.inner_text("h1").startswith("Please read"):
        press(page, "Continue")


def test_twelve_people_beside_a_model(host, tmp_path):
    queries = ["P(beams | roof=1)", "P(beams | roof=0)", "P(roof | woodworm=1)", "P(roof | do(woodworm=1))"]
    config = {
        "study": "network",
        "stories": "mediator",
        "queries": queries,
        "factors": {
            "world": {"dry": "The summer was dry.", "wet": "The summer was wet."},
            "role": {"buyer": "a buyer", "seller": "a seller"},
        },
        "system": "You are {role}.",
        "instructions": "{world} Reply with one number and nothing else.",
        "agents": [{"provider": "simulated", "model": "normative"}],
        "analysis": {"resamples": 100, "cognitive_models": "noisy-or"},
    }
    check = {"question": "Please move the slider to 7.", "answer": 7}
    host.start(config, within="world", checks=check, completion=LINK)
    items, given = pl.read_parquet(host.folder / "items.parquet"), []
    for person in range(12):
        page = host.open(f"?PROLIFIC_PID=prolific{person}&STUDY_ID=s&SESSION_ID=t{person}")
        press(page, "I agree")
        for position in range(1, 10):
            reach(page, position)
            if (person, position) == (3, 4):
                page.reload()
                reach(page, position)
            story, question = page.text_content("#story"), page.text_content("#text")
            if question == check["question"]:
                value = 70 if person == 8 else 7
            else:
                item = items.filter(survey_story=story, survey_question=question).row(0, named=True)
                value = (
                    (70, 20, 60, 40)[queries.index(item["query"])] + person + 15 * (item["world"] == "wet")
                )
                given.append((f"prolific{person}", item["item"], value))
            page.get_by_role("slider").evaluate("(s, v) => { s.value = v; s.oninput() }", value)
            if killed := (person, position) == (6, 5):
                host.process.kill()
                host.process.wait()
            press(page, "Next")
            if killed:
                page.get_by_text("Waiting for the connection").wait_for()
                host.resume()
        assert page.get_by_role("link").get_attribute("href") == LINK
        page.close()
    host.process.terminate()
    assert "Began: 12. Finished: 12. Failed a check: 1." in host.process.communicate()[0]

    ids = dict(
        pl.read_csv(host.folder / "private" / "participants.csv")["participant", "PROLIFIC_PID"].rows()
    )
    stored = [
        (ids[row["participant"]], row["item"], row["judgment"]) for row in host.answers() if row["item"]
    ]
    assert stored == given and len(given) == 12 * 8

    causalrun.batch(host.config, out=tmp_path / "run", analysis=False, quiet=True)
    results = causalrun.analyze(tmp_path / "run", host.folder, out=tmp_path / "out", quiet=True)
    assert [row[-3:] for row in results.frames["exclusions"].rows()] == [("failed an attention check", 1, 8)]
    kept = pl.DataFrame(given, ["id", "item", "value"], orient="row").filter(pl.col("id") != "prolific8")
    cell = ["world", "role", "query"]
    means = kept.join(items, "item").group_by(cell).agg(pl.mean("value") / 100).sort(cell)
    beside = results.frames["profiles"].filter(agent="normative").sort(cell)
    assert len(means) == 16 and beside["people"].to_list() == pytest.approx(means["value"].to_list())
    assert results.frames["versus_people"].select("world", "role").n_unique() == 4
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "normative (simulated)" in report and "failed an attention check" in report
    assert not any(b"prolific" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))


def test_by_keyboard_alone_with_no_preset_answer(host, tmp_path):
    check = {"question": "Choose the second.", "options": ["first", "second"], "answer": "second"}
    host.start(
        table(tmp_path, ["question", "How likely?"], answer="rating"), checks=check, introduction="Hi."
    )
    page = host.open()

    def keys(heading, *names):
        page.get_by_role("heading", name=heading).wait_for()
        for name in names:
            page.keyboard.press(name)

    keys("Survey", "Tab", "Tab", "Enter")
    assert "nothing was recorded" in page.inner_text("main")
    assert not (host.folder / "private" / "arrivals.jsonl").read_bytes()
    page.reload()
    keys("Survey", "Tab", "Enter")
    keys("Please read", "Tab", "Enter")
    keys("Question 1", "Tab", "Tab", "Enter")
    assert page.get_by_role("alert").inner_text() == "Please answer first."
    assert page.get_by_role("slider", name="How likely?").get_attribute("aria-valuetext") == "No answer yet"
    keys("Question 1", "Shift+Tab", "End", "ArrowLeft", "Tab", "Enter")
    keys("Question 2")
    page.reload()
    keys("Question 2", "Tab", "ArrowDown", "Tab", "Enter")
    keys("Survey")
    assert [(row["given"], row["passed"]) for row in host.answers()] == [("99", None), ("second", True)]


def test_on_a_phone_a_tap_on_the_midpoint_counts(host):
    host.start({"study": "collider", "stories": "economy", "tasks": "VI"})
    page = host.open(**PHONE)
    page.get_by_role("button", name="I agree").tap()
    page.get_by_role("button", name="Continue").tap()
    page.get_by_role("slider").tap()
    assert page.inner_text("#value") == "50"
    page.get_by_role("button", name="One more").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("button", name="Next").tap()
    reach(page, 2)
    assert page.inner_text("#value") != "51"
    assert [row["judgment"] for row in host.answers()] == [51]


def test_markup_stays_text(host, tmp_path):
    host.start(marked_up(tmp_path), consent=MARKUP, title=MARKUP, debrief=MARKUP)
    page = host.open(**PHONE)
    for button in ("I agree", "Continue", "Next", None):
        (
            page.get_by_role("button", name=button) if button else page.get_by_role("heading", name=MARKUP)
        ).wait_for()
        assert page.inner_text("#text").startswith(MARKUP)
        assert (page.locator("img, b").count(), page.title()) == (0, MARKUP)
        if button == "Next":
            page.get_by_role("textbox").fill(f"={MARKUP}\u2028é")
        if button:
            press(page, button)
    assert [row["judgment"] for row in host.answers()] == [f"={MARKUP}\u2028é"]

"""The viewer, started by its command and used in a real browser."""

import re
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import causalrun
from tests.report.outputs import browser

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"


async def wordy(messages):
    if len(messages) > 2:
        return "No."
    return causalrun.Reply(
        "complete", f"Yes. {MARKUP}" if "Quickly" in messages[0]["content"] else "Hm", thinking="Tracing it."
    )


CONFIG = {
    "study": "chains",
    "lengths": [3, 4],
    "factors": {"tone": {"kind": "Please.", "curt": "Quickly."}},
    "system": "{tone}",
    "follow_up": ["Answer again."],
    "agents": [{"provider": wordy, "model": "wordy"}, {"provider": "simulated", "model": "parrot"}],
}


@contextmanager
def viewing(folder):
    command = [sys.executable, "-m", "causalrun", "view", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield re.search(r"http://\S+/", process.stdout.readline())[0]
        finally:
            process.terminate()
    assert process.returncode == 0


def test_calls_are_filtered_searched_and_set_side_by_side_while_the_run_grows(tmp_path):
    options = {"out": tmp_path, "analysis": False, "quiet": True, "keep_going": True}
    causalrun.batch(CONFIG, limit=10, **options)
    with viewing(tmp_path) as address, browser() as page:
        expect.set_options(timeout=60_000)
        page.goto(address)
        count = page.locator("#count")
        expect(count).to_have_text("Calls 1 to 50 of 384")
        page.select_option("[name=status]", "pending")
        expect(count).to_have_text("Calls 1 to 50 of 364")
        judgments = causalrun.batch(CONFIG, **options).judgments
        expect(count).to_have_text("No call matches.")

        page.select_option("[name=status]", "")
        for name, level in {"agent": "parrot", "tone": "curt", "turn": "0", "_verdict": "wrong"}.items():
            page.select_option(f"[name={name}]", level)
        parrot = judgments.filter(agent="parrot", tone="curt", turn=0)
        expect(count).to_contain_text(f"of {(parrot['judgment'] != parrot['gold']).sum()}")
        expect(page.locator("tbody td").first).to_have_text("parrot (simulated)")

        page.reload()
        page.fill("#text", "QUICKLY.")
        expect(count).to_have_text("Calls 1 to 50 of 192")
        page.fill("#text", "<img src=x")
        expect(page.locator("tbody tr").first).to_contain_text(f"Yes. {MARKUP}")
        page.locator("tbody button").first.press("Enter")
        first, second = page.locator("dialog section").first, page.locator("dialog section").last
        expect(first.locator("pre")).to_have_text(["Tracing it.", f"Yes. {MARKUP}", "Answer again.", "No."])
        expect(first).to_contain_text("Answer read: no")
        expect(second.locator("h3")).to_have_text("parrot (simulated)")
        expect(page.locator("dialog")).to_contain_text(re.compile("We know that.*Gold: (yes|no)"))
        assert page.locator("img").count() == 0 and page.title() == tmp_path.name

        request = urllib.request.Request(f"{address}calls", headers={"Host": "elsewhere.test"})
        with pytest.raises(urllib.error.HTTPError, match="403") as refused:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        refused.value.close()

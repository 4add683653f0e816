import asyncio
import json
import os
from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
import pytest

from causalrun import InputError
from causalrun.surveys import participants, server
from tests.surveys.configs import CONSENT, made, sums

CHECK = {"question": "What is 5 + 0?", "answer": 5}
TWO_GROUPS = {"factors": {"who": ["Al", "Bo"]}, "system": "You are {who}."}


class Client:
    def __init__(self, session):
        self.session = session

    async def post(self, who, **fields):
        async with self.session.post("step", json={"token": f"{who:032x}", **fields}) as response:
            return await response.json() if response.ok else response.status

    async def take(self, who, answer="5", copies=1, **fields):
        """Sends each request `copies` times at once, and returns every step that it was shown."""
        steps, due = [], {"consent": True}
        while not steps or "end" not in steps[-1]:
            steps += await asyncio.gather(*(self.post(who, **due, **fields) for _ in range(copies)))
            due = {"position": steps[-1].get("position"), "answer": answer, "seconds": 2}
        return steps


@asynccontextmanager
async def client(found):
    async with (
        found.serving(port=0) as address,
        aiohttp.ClientSession(address, connector=aiohttp.TCPConnector(limit=400)) as session,
    ):
        assert address.startswith("http://127.0.0.1:")
        yield Client(session)


def served(found, script):
    async def main():
        async with client(found) as connected:
            return await script(connected)

    return asyncio.run(main())


def answers(found):
    return list(map(json.loads, (found.folder / "answers.jsonl").read_bytes().splitlines()))


def test_200_people_at_once_who_send_everything_twice(tmp_path):
    found = made(tmp_path, sums(tmp_path, 10, **TWO_GROUPS), questions=5)

    def take(page, n):
        return page.take(n, str(n), copies=2, parameters={"PROLIFIC_PID": f"pid{n}"})

    served(found, lambda page: asyncio.gather(*(take(page, n) for n in range(200))))
    people, rows = found.participants(), answers(found)
    assert people["finished"].all() and Counter(people["list"]) == dict.fromkeys((1, 2, 3, 4), 50)
    assert sorted((row["participant"], row["item"], row["judgment"]) for row in rows) == sorted(
        (person["participant"], item, int(person["PROLIFIC_PID"][3:]))
        for person in people.iter_rows(named=True)
        for item in found.items.filter(survey_list=person["list"])["item"]
    )


def test_a_browser_learns_no_answer_and_results_hold_no_recruitment_id(tmp_path):
    found = made(tmp_path, sums(tmp_path, id="id"), checks=CHECK, completion="https://example.org/?cc=PAID")

    async def script(page):
        assert await page.post(1) | {"problem": 0} == {"title": "Survey", "consent": CONSENT, "problem": 0}
        await page.post(1, position=1, answer="1", parameters={"PROLIFIC_PID": "undecided"})
        await page.take(1, "424242", parameters={"PROLIFIC_PID": "secret-id", "SESSION_ID": "secret-too"})
        for path in ("answers.jsonl", "items.csv", "survey.json", "private/arrivals.jsonl", "private/"):
            async with page.session.get(path) as response:
                assert response.status == 404
        return await page.take(2)

    *questions, end = served(found, script)
    assert len({(*step.keys() - {"problem"}, json.dumps(step["control"])) for step in questions}) == 1
    assert not any(word in json.dumps(questions) for word in ("424242", "7001", "check", "s1", "PAID"))
    assert end["completion"].endswith("PAID")
    files = {path: path.read_bytes() for path in found.folder.rglob("*.*")}
    assert {path.parent.name for path in files if b"secret-" in files[path]} == {"private"}
    assert not any(b"undecided" in text for text in files.values())
    people = found.participants().select("PROLIFIC_PID", "answered", "failed_checks")
    assert people.rows() == [("secret-id", 5, 1), (None, 5, 0)]


def test_one_recruitment_id_is_one_person_but_a_placeholder_is_nobody(tmp_path):
    found = made(tmp_path, sums(tmp_path))

    async def script(page):
        for who, name in enumerate(["a1", "a1", "{{%PROLIFIC_PID%}}", "{{%PROLIFIC_PID%}}"]):
            await page.take(who, parameters={"PROLIFIC_PID": name})

    served(found, script)
    assert (len(found.participants()), len(answers(found))) == (3, 12)


def test_those_who_drop_out_or_fail_a_check_are_replaced(tmp_path, monkeypatch):
    found = made(tmp_path, sums(tmp_path, **TWO_GROUPS), checks=CHECK)

    async def script(page):
        await page.take(0)
        await page.take(1, "6")
        await page.post(2, consent=True)
        monkeypatch.setattr(participants, "IDLE_SECONDS", 0)
        await page.post(3, consent=True)
        await page.take(4)

    served(found, script)
    first, *others = found.participants()["list"]
    assert others == [3 - first] * 4


def test_an_answer_is_acknowledged_only_once_it_is_on_disk(tmp_path, monkeypatch):
    found = made(tmp_path, sums(tmp_path))

    def full(descriptor):
        raise OSError(28, "No space left on device")

    async def script(page):
        await page.post(1, consent=True)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            assert await page.post(1, position=1, answer="1") == 503
        assert (await page.post(1, position=1, answer="1"))["position"] == 2

    served(found, script)
    with (found.folder / "answers.jsonl").open("ab") as file:
        file.write(b'{"participant": "cut by a power fail')
    served(found, lambda page: page.take(1))
    assert [(row["position"], row["judgment"]) for row in answers(found)] == [(1, 1), (2, 5), (3, 5), (4, 5)]


def test_bad_large_and_frequent_requests_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "PER_MINUTE", {"address": 20, "person": 5, "arrivals": 2})
    found = made(tmp_path, sums(tmp_path))

    async def script(page):
        await page.post(1, consent=True)
        for answer in ("", "1,250", "nan", "two"):
            assert "one number" in (await page.post(1, position=1, answer=answer))["problem"]
        assert (await page.post(1, position=3, answer="1"))["position"] == 1
        assert await page.post(1, position=1, answer="1" * 20_000) == 413
        assert await page.post(1, position=1, answer="1", seconds=-1) == 400
        assert await page.post(1, token="mine") == 400
        assert not answers(found)
        assert await page.post(1) == 429
        await page.post(2, consent=True)
        assert await page.post(3, consent=True) == 429
        assert [await page.post(4) for _ in range(20)][-1] == 429
        # Whatever a neighbour at the same address does, those who have begun can answer.
        assert "end" in (await page.take(2))[-1]

    served(found, script)


def test_a_folder_is_never_mixed_up(tmp_path):
    config = sums(tmp_path)
    found = made(tmp_path, config)

    async def script(page):
        with pytest.raises(InputError, match="another process serves"):
            async with client(made(tmp_path, config)):
                pass
        with pytest.raises(InputError, match="has begun"):
            made(tmp_path, config, questions=2)
        await page.take(1)

    served(found, script)
    with pytest.raises(InputError, match="has begun"):
        made(tmp_path, config | {"system": "You are a judge."})
    assert len(made(tmp_path, config, debrief="Goodbye.").participants()) == 1
    (found.folder / "survey.json").unlink()
    with pytest.raises(InputError, match="holds other files"):
        made(tmp_path, config)

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from causalrun.core.calls import Reply
from causalrun.providers import Provider, build_provider, check_agent
from causalrun.providers.base import Action, Failure
from tests.providers.agents import ITEM, KEY, PROMPT, agent, request

VARIABLES = {"LAB_TOKEN": KEY}


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    from causalrun.core import plugins

    monkeypatch.setitem(plugins._registered, "providers", {})


def outcome(plugin, asked=None, **settings):
    async def send():
        async with build_provider(agent(provider=plugin, **settings), VARIABLES).open() as opened:
            return await opened.ask(asked or request())

    assert not list(check_agent(agent(provider=plugin, **settings), VARIABLES))
    try:
        return asyncio.run(send())
    except Failure as failure:
        return failure


def test_a_function_gets_the_conversation_and_the_settings_that_it_names():
    async def lab(messages, model, key, options, temperature=1, *, dose):
        seen.extend([messages, model, key, options, temperature, dose])
        return f"No, {key}"

    seen, asked = (
        [],
        request(replace(ITEM, system="Be brief."), turns=("Yes.", "Sure?"), options=("Yes", "No")),
    )
    reply = outcome(
        lab, asked, temperature=0, api_key_env="LAB_TOKEN", constrain=True, parameters={"dose": 2}
    )
    turns = [("system", "Be brief."), ("user", PROMPT), ("assistant", "Yes."), ("user", "Sure?")]
    assert seen == [[{"role": role, "content": text} for role, text in turns], "m", KEY, ("Yes", "No"), 0, 2]
    assert (reply.outcome, reply.text) == ("complete", "No, [key]")


async def dosed(messages, dose=1):
    return "Yes."


@pytest.mark.parametrize(
    ("settings", "setting", "words"),
    [
        ({"temperature": 0}, "temperature", "no use"),
        ({"logprobs": True}, "logprobs", "no use"),
        ({"batch": True}, "batch", "no use"),
        ({"parameters": {"dos": 2}}, "parameters", 'Did you mean "dose"?'),
    ],
)
def test_what_a_function_cannot_take_is_refused(settings, setting, words):
    [(found, problem)] = check_agent(agent(provider=dosed, **settings), {})
    assert found == setting and words in problem


def test_parameters_are_part_of_the_identity():
    api = build_provider(agent(provider=dosed, parameters={"dose": 2}, concurrency=3), {})
    assert api.identity() == {"provider": "dosed", "model": "m", "parameters": {"dose": 2}}


class Busy(Exception):
    status_code = 429


@pytest.mark.parametrize(
    ("trouble", "action", "words"),
    [
        (ValueError(f"bad key {KEY}\n\x1b[2J"), Action.RETRY, "ValueError: bad key [key]"),
        (OSError("http://me:hunter2@proxy is down"), Action.RETRY, "http://[key]@proxy"),
        (SystemExit(1), Action.RETRY, "SystemExit"),
        (Busy(), Action.THROTTLE, "Busy"),
        (Failure(Action.STOP, f"no credit on {KEY}"), Action.STOP, "no credit on [key]"),
        (None, Action.REJECTED, "returned NoneType"),
        ("hang", Action.RETRY, "no reply within 0.05 s"),
    ],
)
def test_whatever_goes_wrong_is_a_safe_failure(trouble, action, words):
    async def broken(messages):
        if trouble == "hang":
            await asyncio.sleep(60)
        if trouble:
            raise trouble

    failure = outcome(broken, timeout=0.05)
    assert failure.action is action and words in failure.message and failure.message.isprintable()


def test_a_class_is_opened_and_guarded_too():
    class Lab(Provider):
        @asynccontextmanager
        async def open(self, fingerprint="", on_limits=None):
            self.word = self.agent.parameters["word"]
            yield self

        async def ask(self, request):
            return Reply("complete", self.word.upper())

    assert outcome(Lab, parameters={"word": "yes"}).text == "YES"
    assert outcome(Lab, parameters={"word": 5}).action is Action.RETRY
    assert outcome(Lab).action is Action.STOP

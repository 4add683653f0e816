import asyncio
from collections import Counter
from math import exp

import pytest

from causalrun.design.reasoners import Guesser
from causalrun.providers import build_provider
from tests.providers.agents import agent, request


def simulated(**settings):
    return build_provider(agent(provider="simulated", **settings), {}, Guesser(yes_rate=0.8))


def replies(api, count, **details):
    async def send():
        async with api.open("fingerprint"):
            return [await api.ask(request(repeat=n, options=("yes", "no"), **details)) for n in range(count)]

    return asyncio.run(send())


def test_the_identity_is_pinned():
    usual = {"provider": "simulated", "model": "m", "temperature": None, "max_tokens": None}
    usual |= {"parameters": {"yes_rate": 0.8}, "seed": 7, "sweep": None}
    assert simulated().identity(7, None) == usual
    assert simulated(logprobs=True).identity(7, None) == usual | {"logprobs": True}


def test_a_later_turn_is_answered_afresh():
    first, later = (
        [r.text for r in replies(simulated(), 400, turns=turns)] for turns in ((), ("Yes.", "Sure?"))
    )
    assert first == [reply.text for reply in replies(simulated(), 400)]
    assert sum(map(str.__ne__, first, later)) / 400 == pytest.approx(2 * 0.8 * 0.2, abs=0.07)


def test_logprobs_are_the_chances_of_its_answers():
    for reply in replies(simulated(logprobs=True), 5):
        assert "".join(token for token, _ in reply.logprobs) == reply.text
        chances = {token: exp(logprob) for token, logprob in reply.logprobs[0][1]}
        assert chances == pytest.approx({"Yes": 0.8, "No": 0.2}, abs=0.09)


def test_a_constrained_reply_is_a_bare_option():
    counts = Counter(reply.text for reply in replies(simulated(constrain=True), 400))
    assert counts == pytest.approx({"yes": 320, "no": 80}, abs=25)

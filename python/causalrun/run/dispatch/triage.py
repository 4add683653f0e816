"""Telling a bad item from a bad agent, and either from an outage, among live calls.

Calls that fail are set aside as suspects. When the other calls run out, or so many fail in a row that the
agent itself is in doubt, the workers stop and single calls find out which it is.
"""

import asyncio
from collections import deque
from collections.abc import Iterator
from itertools import count, islice

from causalrun.core.calls import Request
from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.blame import CONTROL, OVERLOADED, control, is_outage, is_rejection, verdict
from causalrun.run.dispatch.caller import Caller, Stopped
from causalrun.run.dispatch.stops import PATIENCE_SECONDS, stop_for

OUTAGE_CALLS = 3
"""Calls in a row that use up their attempts before the agent is in doubt."""
REJECTED_CALLS = 5, 25
"""The same for rejections: before any success, and after, when it may be a run of similar items."""
MOST_SUSPECTS = 1000
QUICK_CHECKS = 4
"""How often to look whether a fault has passed, where nothing suggests that it will."""
CHECK_SECONDS = 1.0, 16.0
"""The first wait between looks, and the longest."""


class Triage:
    def __init__(self, caller: Caller, requests: Iterator[Request]) -> None:
        self._caller, self._tally, self._fresh = caller, caller.tally, requests
        if given_up := self._tally.given_up.copy():
            self._fresh = (request for request in requests if _id(request) not in given_up)
        self.again: deque[Request] = deque()
        self._controls: deque[Request] = deque()
        """Fresh calls that are kept back until the suspects have been tried."""
        self._suspects: deque[tuple[Request, Failure]] = deque()
        self._repeated: set[tuple[str, int]] = set()
        self.in_doubt = False
        self.streak = 0
        """Failures since the last success."""
        self._streak_began = 0.0
        self._mistrials = 0

    @property
    def settled(self) -> bool:
        return not self._suspects and not self._controls

    def next(self) -> Request | None:
        return self.again.popleft() if self.again else next(self._fresh, None)

    def succeeded(self, sent: float) -> None:
        # A slow reply to an earlier call says nothing of how the server is now.
        if sent >= self._streak_began:
            self.streak = 0

    def failed(self, request: Request, failure: Failure) -> None:
        if verdict(failure, has_replied=self._tally.has_replied) == "failed":
            self._caller.give_up(request, "failed", failure)
            return
        self._suspects.append((request, failure.with_traceback(None)))
        if not self.streak:
            self._streak_began = asyncio.get_running_loop().time()
        self.streak += 1
        passing = failure.action is Action.RETRY
        if passing and is_rejection(failure):  # Its attempts were repeats enough, and each was billed.
            self._repeated.add(_id(request))
        limit = OUTAGE_CALLS if passing else REJECTED_CALLS[self._tally.working]
        self.in_doubt |= self.streak >= limit or len(self._suspects) >= MOST_SUSPECTS
        if is_rejection(failure) and len(self._controls) <= len(self._suspects):
            self._controls += islice(self._fresh, 1 if self._controls else 2)

    async def investigate(self) -> None:
        """Decides what becomes of the suspects. Raises Stopped if the fault is the agent's."""
        if not self._suspects:
            self.again, self._controls = self._controls, deque()
            return
        repeated = any(
            is_rejection(failure) and _id(request) in self._repeated for request, failure in self._suspects
        )
        down = self.streak > 0 and _is_down(self._suspects[-1][1])
        unsure = self.in_doubt or down or repeated or not self._tally.has_replied
        outage = unsure and await self._await_success()
        self.streak, self.in_doubt = 0, False

        suspects, self._suspects = self._suspects, deque()
        for request, failure in suspects:
            outcome, first = verdict(failure, has_replied=True), _id(request) not in self._repeated
            # A few calls that use up their attempts are unlucky. Many have met an outage that has ended.
            unlucky = outcome == "error" and not outage and not (first and len(suspects) >= OUTAGE_CALLS)
            if outcome == "failed" or unlucky:
                self._caller.give_up(request, outcome, failure)
            elif first or outage:
                self._repeated.add(_id(request))
                self.again.append(request)
            else:
                self._suspects.append((request, failure))
        await self._try_alone()

    def close(self) -> None:
        """Records the suspects of an agent that has stopped. They stay pending."""
        for request, failure in self._suspects:
            self._caller.give_up(request, "rejected", failure)

    async def _await_success(self) -> bool:
        """Returns once a call succeeds, and tells whether that took a wait."""
        tally, failure, pause = self._tally, self._suspects[-1][1], CHECK_SECONDS[0]
        for checks in count():
            patient = is_outage(failure, working=tally.working)
            if not patient and (not tally.has_replied or checks >= QUICK_CHECKS):
                break
            if checks:
                if self._caller.stalled() > PATIENCE_SECONDS:
                    break
                await asyncio.sleep(max(pause, min(failure.wait or 0, PATIENCE_SECONDS)))
                pause = min(2 * pause, CHECK_SECONDS[1])
            request = self._controls.popleft() if self._controls else self.next()
            if not request and not is_rejection(self._suspects[0][1]):
                request = self._suspects.popleft()[0]
            # Only a control of our own can show that the study's call was not at fault.
            latest = await self._try(control()) if not request or await self._try(request) else None
            if not latest:
                return checks > 0
            failure = latest
        raise Stopped(stop_for(failure))

    async def _try_alone(self) -> None:
        """Asks the suspects one at a time after a success, and blames those that a success follows."""
        for _ in range(len(self._suspects)):
            if not await self._try(self._suspects.popleft()[0]):
                continue
            witness = self._controls.popleft() if self._controls else control()
            if failure := await self._try(witness):
                self._mistrials += witness.item is CONTROL
                if self._mistrials > QUICK_CHECKS:
                    raise Stopped(stop_for(failure))
                return
            self._mistrials = 0
            request, failure = self._suspects.pop()
            self._caller.give_up(request, verdict(failure, has_replied=True, between_controls=True), failure)

    async def _try(self, request: Request) -> Failure | None:
        """One attempt. A call of the study that fails it becomes the latest suspect."""
        try:
            await self._caller.ask(request)
        except Failure as failure:
            if request.item is not CONTROL:
                self._suspects.append((request, failure))
            return failure
        return None


def _id(request: Request) -> tuple[str, int]:
    return request.key, request.repeat


def _is_down(failure: Failure) -> bool:
    unreachable = failure.status is None and failure.cost == 0
    return failure.action is Action.RETRY and (unreachable or failure.status in (502, *OVERLOADED))

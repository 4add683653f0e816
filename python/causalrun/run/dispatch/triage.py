"""Telling a bad item from a bad agent. One failure cannot, so failures are judged by their streaks."""

from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.work import Call, Stop, Work
from causalrun.run.store.journal import Journal
from causalrun.run.store.ledger import State

STREAK_AT_START = 5
STREAK_LATER = 100
"""Longer, since neighbouring items are alike and the agent's settings have been seen to work."""
OUTAGE_CALLS = 3
OUTAGE_SECONDS = 120
THROTTLE_SECONDS = 1800


class Triage:
    """Each method that takes a failure returns the reason to stop the agent, or None to go on."""

    def __init__(self, work: Work, journal: Journal, now: float) -> None:
        self._work, self._journal = work, journal
        self._suspects: list[tuple[Call, Failure]] = []
        self._given_up = 0
        self._last_success = now
        self.working = False
        """Whether a call has succeeded in this run."""

    def succeeded(self, now: float) -> None:
        self.working, self._last_success, self._given_up = True, now, 0
        if self._suspects:
            self._blame_items()

    def throttled(self, failure: Failure, now: float) -> Stop | None:
        if now + (failure.wait or 0) - self._last_success < THROTTLE_SECONDS:
            return None
        cause = f"rate limited for more than {THROTTLE_SECONDS // 60} minutes: {failure.message}"
        return Stop(cause, "Run again later, or ask the provider for a higher limit.")

    def failed(self, call: Call, failure: Failure, now: float) -> Stop | None:
        if failure.action is Action.STOP:
            return Stop(failure.message, failure.remedy)
        if failure.action is Action.RETRY:
            self._work.fail(self._journal, call, "error", failure.message)
            self._given_up += 1
            lasting = not self.working or now - self._last_success > OUTAGE_SECONDS
            # A call that also failed in an earlier run is no sign of an outage.
            if self._given_up >= OUTAGE_CALLS and lasting and call.before == State.PENDING:
                return Stop(f"call after call fails: {failure.message}", failure.remedy or "Run again later.")
        elif self._work.has_replied and (failure.action is Action.FAIL_ITEM or call.before != State.PENDING):
            self._work.fail(self._journal, call, "failed", failure.message)
        else:
            self._suspects.append((call, failure))
            if len(self._suspects) >= (STREAK_LATER if self.working else STREAK_AT_START):
                return self._blame_agent()
        return None

    def finish(self) -> Stop | None:
        """Decides the failures that no later call has cleared up."""
        if not self._suspects:
            return None
        if self._work.has_replied and not self._work.stop and len(self._suspects) < STREAK_AT_START:
            self._blame_items()
            return None
        return self._blame_agent()

    def _blame_items(self) -> None:
        suspects, self._suspects = self._suspects, []
        for call, failure in suspects:
            self._work.fail(self._journal, call, "failed", failure.message)

    def _blame_agent(self) -> Stop:
        suspects, self._suspects = self._suspects, []
        for call, failure in suspects:
            self._work.fail(self._journal, call, "rejected", failure.message)
        remedy = failure.remedy or "Change or remove the setting that the message names."
        return Stop(f"call after call is rejected: {failure.message}", remedy)

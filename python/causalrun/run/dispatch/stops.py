"""Why an agent's remaining calls are left for a later run."""

from typing import Literal, NamedTuple, TypeAlias

from causalrun.providers.base import Action, Failure

Reason: TypeAlias = Literal[
    "budget",
    "disk",
    "errors",
    "interrupted",
    "jobs",
    "outage",
    "provider",
    "rate-limit",
    "rejected",
    "useless",
]

PATIENCE_SECONDS = 1800
"""How long an outage or a rate limit is waited out."""
USELESS_REPLIES = 30


class Stop(NamedTuple):
    reason: Reason
    """A stable word, for scripts."""
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}".rstrip()


INTERRUPTED = Stop("interrupted", "interrupted", "")
OVER_BUDGET = Stop("budget", "the budget cannot cover another call", "Raise `budget` in the config.")
USELESS = Stop(
    "useless",
    f"its first {USELESS_REPLIES} replies were all refused, cut off or unreadable",
    "See `excerpt` in the judgments, then change its settings, or run with --keep-going.",
)


def disk_trouble(error: Exception) -> Stop:
    return Stop("disk", f"the run folder cannot be written to: {error}", "Free some disk space.")


def refusal_note(category: str, count: int) -> str:
    note = f"{count:,} refused as {category}."
    if category == "reasoning_extraction":
        note += " The model will not put its reasoning in the reply: ask directly, and set `effort`."
    return note


def stop_for(failure: Failure) -> Stop:
    """For a failure that has turned out to be the agent's, and no one item's."""
    match failure.action:
        case Action.STOP:
            return Stop("provider", failure.message, failure.remedy)
        case Action.THROTTLE:
            remedy = "Run again later, or ask the provider for a higher limit."
            return Stop("rate-limit", f"the rate limit does not lift in time: {failure.message}", remedy)
        case Action.RETRY:
            remedy = failure.remedy or "Run again later."
            return Stop("outage", f"call after call fails: {failure.message}", remedy)
        case _:
            remedy = failure.remedy or "Change or remove the setting that the message names."
            return Stop("rejected", f"call after call is rejected: {failure.message}", remedy)

"""What one agent's jobs have shown of the provider's queue."""

import asyncio
from dataclasses import dataclass, field

from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.blame import is_outage
from causalrun.run.dispatch.stops import PATIENCE_SECONDS, Stop, stop_for
from causalrun.run.store.jobs import Job


@dataclass
class Queue:
    room: int | None = None
    """The most calls to have in open jobs. Providers cap their queues, by an amount that they don't state."""
    setbacks: int = 0
    """Jobs in a row that settled no call."""
    suspects: dict[tuple[str, int], Failure] = field(default_factory=dict)
    """The rejected calls of a job that brought no reply. They go between controls in the next."""
    stop: Stop | None = None
    working: bool = False
    """Whether the provider has taken or ended a job."""
    down_since: float | None = None
    """When submitting began to fail, while that is being waited out."""

    def refused(self, failure: Failure) -> None:
        """For a job that could not be submitted in all its attempts."""
        now, self.stop = asyncio.get_running_loop().time(), stop_for(failure)
        since = self.down_since or now
        patient = failure.action is Action.THROTTLE or is_outage(failure, working=self.working)
        self.down_since = since if patient and now - since < PATIENCE_SECONDS else None

    def ended(self, job: Job, settled: int, failure: Failure | None) -> None:
        """`failure` is what kept the job from settling more calls, unless that is still to be found out."""
        self.working, self.down_since = True, None
        full = failure and failure.action is Action.THROTTLE and not settled
        rooms = self.room, job.room, max(job.queued + job.size // 2, 1) if full else None
        self.room = min(filter(None, rooms), default=None)
        if settled:
            self.setbacks = 0
        elif failure and (not full or job.size == 1):
            self.setbacks += 1
        if not failure:
            return
        if failure.action is Action.STOP or (failure.action is Action.REJECTED and not settled):
            self.stop = stop_for(failure)
        elif self.setbacks >= job.agent.attempts:
            self.stop = Stop(
                "outage", f"job after job brings no reply: {failure.message}", "Run again later."
            )

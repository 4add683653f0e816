"""What a run has learned from one agent's jobs."""

from dataclasses import dataclass

from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.work import Stop
from causalrun.run.store.jobs import Order


@dataclass
class Standing:
    room: int | None = None
    """The most calls to have in open jobs. Providers cap their queues, by an amount that they don't state."""
    setbacks: int = 0
    """Jobs in a row that brought no reply."""
    stop: Stop | None = None

    def ended(self, order: Order, replies: int, failure: Failure) -> None:
        """`failure` is what kept the job from any further replies."""
        full = failure.action is Action.THROTTLE and not replies
        rooms = self.room, order.room, max(order.queued + order.size // 2, 1) if full else None
        self.room = min(filter(None, rooms), default=None)
        if replies:
            self.setbacks = 0
        elif not full or order.size == 1:
            self.setbacks += 1
        if failure.action is Action.STOP or (failure.action is Action.REJECTED and not replies):
            self.stop = Stop(failure.message, failure.remedy)
        elif self.setbacks >= order.agent.attempts:
            self.stop = Stop(f"job after job brings no reply: {failure.message}", "Run again later.")

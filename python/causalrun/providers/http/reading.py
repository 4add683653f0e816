"""From a response to a reply or a failure, the same for a live call and for a line of a batch job."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

from causalrun.core.calls import Reply, Request
from causalrun.providers.base import Action, Failure, Json, Provider
from causalrun.providers.hosts import host_of, server_of
from causalrun.providers.http import errors, replies
from causalrun.providers.http.errors import Error, Verdict
from causalrun.providers.http.values import as_count
from causalrun.providers.prices import Tariff, tariff


class Blocked(Failure):
    """An error that only says that the content was refused. For one item, that is its reply."""

    def __init__(self, message: str, status: int, category: str) -> None:
        super().__init__(Action.FAIL_ITEM, message, status=status, cost=0)
        self.refusal = Reply("refused", message, stop="content_filter", cost=0, category=category)


class Reading(Provider):
    _last_model: str | None = None
    """The served model that last passed, which need not be checked again."""

    @abstractmethod
    def read(self, payload: Json) -> Reply:
        """What a 200 response says. Raises Failure for an error inside it or an unknown shape."""

    def judge(self, error: Error) -> Verdict | None:
        """The verdict on an error that is peculiar to this API."""
        return None

    def accepted(self, reply: Reply, request: Request | None = None) -> Reply:
        """The reply as it is stored. Raises Failure if it cannot stand. A batch job keeps no requests."""
        options = request.options if request else ()
        if reply.outcome == "complete" and reply.usage:
            if reply.usage["output"] == 0 and not reply.stop:
                raise self.unfit(reply, Action.RETRY, "the reply has no reason for stopping and no tokens")
            if self.max_output and replies.fills(reply, self.max_output):
                reply.outcome = "truncated"
        if self.agent.constrain:
            replies.unwrap(reply, options)
        if reply.logprobs:
            reply.logprobs = replies.compact(reply.logprobs, reply.text, options)
        if reply.outcome == "complete" and (not reply.text or reply.text.isspace()):
            raise self.unfit(reply, Action.RETRY, "the reply is empty")
        if objection := self.objection(reply, request):
            raise self.unfit(reply, Action.STOP, *objection)
        return self.hide_in(reply)

    def objection(self, reply: Reply, request: Request | None) -> tuple[str, str] | None:
        """How a reply shows that the server does not do what the agent asks, and the remedy."""
        agent = self.agent
        if reply.model and reply.model != self._last_model:
            if self._is_foreign(reply.model):
                cause = f"asked for {agent.model}, but {self.quoted(reply.model)} answered"
                return cause, "The name may be retired. Set `model` to one that is still served."
            self._last_model = reply.model
        off = agent.effort == "none" or agent.thinking_budget == 0
        if off and (reply.thinking or (reply.usage and reply.usage["thinking"])):
            return "the model thought, though thinking was turned off", "Ask for an effort that it has."
        if (
            agent.logprobs
            and not reply.logprobs
            and reply.text
            and reply.outcome in ("complete", "truncated")
        ):
            return "the server gave no token probabilities", "Remove `logprobs`, and use `repeats`."
        if agent.constrain and request and replies.strays(reply, request.options):
            return "a reply is none of its options", "Name the agent's `server`, or remove `constrain`."
        return None

    def _is_foreign(self, served: str) -> bool:
        """Local servers, routers and Azure name models freely. A gateway passes on its vendor's names."""
        agent = self.agent
        gateway = agent.provider != "openai-compatible" and all(
            map(replies.is_vendors, (agent.model, served))
        )
        vendor = bool(gateway or host_of(agent)) and not server_of(agent)
        return vendor and not replies.is_version(served, agent.model)

    def unfit(self, reply: Reply, action: Action, message: str, remedy: str = "") -> Failure:
        return Failure(action, message, remedy=remedy, cost=self.cost(reply), reply=self.hide_in(reply))

    def priced(self, reply: Reply, **served: object) -> Reply:
        """The reply with its cost at the tier, speed and region that served it."""
        terms = tuple((name, value.lower()) for name, value in served.items() if type(value) is str)
        if terms and reply.cost is None and not self.agent.price:
            if terms not in self._tariffs:
                self._tariffs[terms] = tariff(self.agent, dict(terms))
            if (rates := self._tariffs[terms]) and rates != self.tariff:
                reply.cost = rates.cost(reply.usage)
        return reply

    @cached_property
    def _tariffs(self) -> dict[tuple[tuple[str, str], ...], Tariff | None]:
        return {}

    def classify(self, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
        """What any response but a 200 means."""
        lower = {name.lower(): value for name, value in headers.items()}
        return self.failure(status, errors.parse_error(body), lower)

    def failure(self, status: int, fields: Json, headers: Mapping[str, str]) -> Failure:
        error = Error.of(status, fields, headers)
        verdict = self.judge(error) or error.by_kind() or error.by_status(headers.get("x-should-retry"))
        message = f"HTTP {status}: {self.quoted(error.message)}"
        if verdict.blocked:
            return Blocked(message, status, self.quoted(verdict.blocked))
        if verdict.remedy == errors.BAD_KEY.remedy and not self.key:
            verdict = verdict._replace(remedy=errors.NO_KEY.remedy)
        cost = None if status in errors.GAVE_UP else 0
        return Failure(
            verdict.action, message, remedy=verdict.remedy, wait=error.wait, status=status, cost=cost
        )

    def status_of(self, fields: Json) -> int:
        """The status that an error would have come with, had it not been inside a 200 or a batch."""
        code = as_count(fields.get("code"))
        return code if code and 400 <= code < 600 else 500

    def no_reply(self, payload: Json) -> Failure:
        """For a 200 response that holds an error, or nothing that this API would send."""
        if not payload.get("error"):
            message = f"no reply in the response: {self.quoted(str(payload))}"
            return Failure(
                Action.RETRY, message, remedy="Check that `provider` and `base_url` belong together."
            )
        fields = errors.error_in(payload)
        failure = self.failure(self.status_of(fields), fields, {})
        if failure.action is Action.RETRY and not self.agent.batch:
            failure.cost = None  # The model may have got halfway.
        return failure

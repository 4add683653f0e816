"""The survey as a page. A browser is told only its own next question, and never any answer."""

import logging
import re
import time
from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from causalrun.surveys.design import SurveyDesign
from causalrun.surveys.participants import Participants, Person

log = logging.getLogger(__name__)

MAX_BYTES = 16_384
MAX_PARTICIPANTS = 100_000
PER_MINUTE = {"address": 3_000, "person": 120, "arrivals": 600}
"""A lecture hall may share one address. An answer in its turn counts against none, since a list ends."""

_ID = re.compile(r"[\w.@+-]{1,100}")
"""A link with a placeholder left in it, such as {{%PROLIFIC_PID%}}, must not make everyone one person."""


class _Step(BaseModel, strict=True):
    token: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    parameters: dict[str, str] = {}
    consent: bool = False
    position: int | None = None
    answer: str = ""
    seconds: Annotated[float, Field(ge=0, le=1e8)] = 0


class Server:
    def __init__(self, design: SurveyDesign, participants: Participants) -> None:
        self._settings, self._participants = design.settings, participants
        self._minute, self._requests = 0.0, Counter[tuple[str, str | None]]()
        self._html = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        style, script = (
            b64encode(sha256(text.encode()).digest()).decode()
            for text in re.findall(r"(?s)<(?:style|script)>(.*?)</", self._html)
        )
        self._headers = {
            "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{style}'; img-src data:; "
            f"script-src 'sha256-{script}'; connect-src 'self'; form-action 'none'; base-uri 'none'",
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }

    def application(self) -> web.Application:
        application = web.Application(client_max_size=MAX_BYTES)
        application.add_routes([web.get("/", self._page), web.post("/step", self._step)])
        return application

    async def _page(self, request: web.Request) -> web.Response:
        self._spend("address", request.remote)
        return web.Response(text=self._html, content_type="text/html", headers=self._headers)

    async def _step(self, request: web.Request) -> web.Response:
        """Records consent or an answer, if the request brings one that is due, and says what comes next."""
        try:
            step = _Step.model_validate_json(await request.read())
        except ValidationError:
            step = None
        # Another site's page cannot send JSON here without asking first, and nothing here answers that.
        if step is None or request.content_type != "application/json":
            self._spend("address", request.remote)
            raise web.HTTPBadRequest
        names, participants, problem = self._settings.parameters, self._participants, None
        ids = {name: value for name in names if _ID.fullmatch(value := step.parameters.get(name, ""))}
        key = f"id {ids[names[0]]}" if names[0] in ids else f"browser {step.token}"
        person = participants.people.get(key)
        try:
            if person and not person.finished and step.position == person.answered + 1:
                try:
                    participants.record(person, step.answer, step.seconds)
                    return web.json_response(self._next(person), headers=self._headers)
                except ValueError as error:
                    problem = str(error)
            self._spend("person", key) if person else self._spend("address", request.remote)
            if step.consent and not person:
                self._spend("arrivals", request.remote)
                if len(participants.people) >= MAX_PARTICIPANTS:
                    return web.json_response({"title": self._settings.title, "end": "This survey is full."})
                person = participants.admit(key, ids)
        except OSError as error:
            log.warning(
                "An answer cannot be saved: %s. Its page waits and tries again.", error.strerror or error
            )
            raise web.HTTPServiceUnavailable from None
        return web.json_response(self._next(person) | {"problem": problem}, headers=self._headers)

    def _next(self, person: Person | None) -> dict[str, Any]:
        settings = self._settings
        if person is None:
            return {"title": settings.title, "consent": settings.consent}
        if person.finished:
            return {"title": settings.title, "end": settings.debrief, "completion": settings.completion}
        asked, at = self._participants.asked(person), person.answered
        # A check is shown with the story that it interrupts.
        stories = [one.story for one in asked[: at + 1] if not one.passes]
        question, control = asked[at], asked[at].control
        return {
            "title": settings.title,
            "introduction": None if at else settings.introduction,
            "position": at + 1,
            "total": len(asked),
            "story": stories[-1],
            "new_story": not question.passes and stories[-2:-1] != stories[-1:],
            "question": question.text,
            "control": vars(control) | {"buttons": list(control.buttons)},
        }

    def _spend(self, limit: str, who: str | None) -> None:
        if (now := time.monotonic()) >= self._minute:
            self._minute, self._requests = now + 60, Counter()
        self._requests[limit, who] += 1
        if self._requests[limit, who] > PER_MINUTE[limit]:
            raise web.HTTPTooManyRequests(headers={"Retry-After": str(int(self._minute - now) + 1)})

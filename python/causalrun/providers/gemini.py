"""Google's Gemini API, through generateContent."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from causalrun.core.calls import Outcome, Reply, Usage
from causalrun.core.items import Item
from causalrun.providers import errors
from causalrun.providers.base import Action, Failure, Json
from causalrun.providers.errors import Verdict
from causalrun.providers.remote import Remote
from causalrun.providers.values import as_count, as_object, as_objects, as_text, given

_OUTCOMES: dict[str, Outcome] = {
    "STOP": "complete",
    "MAX_TOKENS": "truncated",
    "CONTINUATION": "truncated",
    "SAFETY": "refused",
    "RECITATION": "refused",
    "LANGUAGE": "refused",
    "BLOCKLIST": "refused",
    "PROHIBITED_CONTENT": "refused",
    "SPII": "refused",
    "ESCALATION": "refused",
    "MODEL_ARMOR": "refused",
}
_RPC_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 16: 401}
"""Errors in a batch carry gRPC's codes."""
_FIXED_SAMPLING = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]-flash|flash(-lite)?-latest)")


def resource(model: str) -> str:
    return quote(model if model.startswith(("models/", "tunedModels/")) else f"models/{model}")


class Gemini(Remote):
    format = "gemini-generate-content"
    cache_minimum = 2048

    def root_of(self, url: str) -> str:
        return re.sub(r"/v1(alpha|beta)?$", "", url)

    @property
    def version(self) -> str:
        """The one in `base_url`, else the stable one, which lacks aliases and previews."""
        if named := re.search(r"/(v1(alpha|beta)?)/*$", self.agent.base_url or ""):
            return named[1]
        return "v1beta" if re.search(r"-(latest|preview|exp)\b", self.agent.model) else "v1"

    def route(self) -> str:
        return f"{self.version}/{resource(self.agent.model)}:generateContent"

    def own_headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    def settings(self) -> Json:
        agent = self.agent
        off = agent.effort == "none"
        thinking = given(
            thinkingLevel=agent.effort.upper() if agent.effort and not off else None,
            thinkingBudget=0 if off else agent.thinking_budget,
            includeThoughts=agent.thinking_summary or None,
        )
        generation = given(
            maxOutputTokens=agent.max_tokens,
            thinkingConfig=thinking,
            temperature=agent.temperature,
            topP=agent.top_p,
        )
        return given(generationConfig=generation)

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from super().problems()
        if self.agent.effort and self.agent.thinking_budget is not None:
            yield "thinking_budget", "Gemini takes this or `effort`, not both. Remove one."
        if "generation_config" in self.agent.extra:
            yield "extra", "write generation_config as generationConfig, so that it merges with the rest."

    def cautions(self) -> Iterator[str]:
        yield from super().cautions()
        agent = self.agent
        if _FIXED_SAMPLING.search(agent.model) and (agent.temperature, agent.top_p) != (None, None):
            yield f"{agent.model} is reported to accept temperature and top_p, and then ignore them."

    def body(self, item: Item) -> Json:
        body = {**self.fields, "contents": [{"role": "user", "parts": [{"text": item.prompt}]}]}
        if item.system:
            body["systemInstruction"] = {"role": "user", "parts": [{"text": item.system}]}
        return body

    def read(self, payload: Json) -> Reply:
        answer: list[str] = []
        thoughts: list[str] = []
        if candidates := as_objects(payload.get("candidates")):
            stop = as_text(candidates[0].get("finishReason"))
            outcome = _OUTCOMES.get(stop, "failed")
            for part in as_objects(as_object(candidates[0].get("content")).get("parts")):
                (thoughts if part.get("thought") else answer).append(as_text(part.get("text")))
        elif stop := as_text(as_object(payload.get("promptFeedback")).get("blockReason")):
            outcome = "refused"
        else:
            raise self.no_reply(payload)
        if stop == "PUP_LIMITED_DISABLED":
            raise Failure(Action.STOP, f"the account is restricted ({stop})", remedy="Ask Google to lift it.")
        return Reply(
            outcome,
            "".join(answer),
            "\n\n".join(thoughts) or None,
            stop or None,
            _usage(counts) if (counts := as_object(payload.get("usageMetadata"))) else None,
            as_text(payload.get("modelVersion")) or None,
            as_text(payload.get("responseId")) or None,
        )

    def metered_output(self, output: float) -> float:
        return 0

    def status_of(self, error: Json) -> int:
        return _RPC_STATUSES.get(as_count(error.get("code")) or 0) or super().status_of(error)

    def wait_in(self, error: Json) -> float | None:
        delays = (as_text(detail.get("retryDelay")) for detail in as_objects(error.get("details")))
        return errors.positive(next(filter(None, delays), "").removesuffix("s"))

    def judge(self, status: int, error: Json, message: str, wait: float | None) -> Verdict | None:
        details = as_objects(error.get("details"))
        if any(as_text(detail.get("reason")).startswith("API_KEY_") for detail in details):
            return errors.BAD_KEY
        if error.get("status") == "FAILED_PRECONDITION":
            return Verdict(
                Action.STOP, "Check that billing is on and that the API is offered in your region."
            )
        if status != 429:
            return None
        # Even a per-minute limit's message speaks of quota and billing, so those words prove nothing.
        quotas = (quota for detail in details for quota in as_objects(detail.get("violations")))
        if any("PerDay" in as_text(quota.get("quotaId")) for quota in quotas):
            return errors.NO_QUOTA
        if re.search(r"\blimit: 0\b", message):
            return Verdict(
                Action.STOP, "Your plan has no quota for this model. Turn on billing or change it."
            )
        return errors.NO_MONEY if re.search(r"credits are depleted|spending cap", message) else None


def _usage(counts: Json) -> Usage:
    prompt, thinking = as_count(counts.get("promptTokenCount")), as_count(counts.get("thoughtsTokenCount"))
    answer = as_count(counts.get("candidatesTokenCount"))
    # Google's JSON leaves out zeros, so beside a prompt's count a missing one means none.
    known = prompt is not None or answer is not None
    return {
        "input": prompt,
        "output": (answer or 0) + (thinking or 0) if known else None,
        "thinking": thinking,
        "cache_read": as_count(counts.get("cachedContentTokenCount")),
        "cache_write": None,
    }

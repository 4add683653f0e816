"""OpenAI's Responses format."""

from collections.abc import AsyncIterator, Mapping

from causalrun.core.calls import Reply, Request
from causalrun.providers.agents import Agent
from causalrun.providers.base import Action, Json, Provider, conversation
from causalrun.providers.http.replies import OUTCOMES, TOP_LOGPROBS
from causalrun.providers.http.values import as_number, as_object, as_objects, as_text, given
from causalrun.providers.openai.base import BREAKPOINT, OpenAI, json_schema, token_choices
from causalrun.providers.openai.chat import Chat


class Responses(OpenAI):
    format = "openai-responses"
    route = "responses"

    @classmethod
    def build(cls, agent: Agent, variables: Mapping[str, str]) -> Provider:
        return (Chat if agent.api == "chat" else cls)(agent, variables)

    def settings(self) -> Json:
        agent = self.agent
        return given(
            model=agent.model,
            max_output_tokens=agent.max_tokens,
            reasoning=given(effort=agent.effort, summary="auto" if agent.thinking_summary else None),
            temperature=agent.temperature,
            top_p=agent.top_p,
            include=["message.output_text.logprobs"] if agent.logprobs else None,
            top_logprobs=TOP_LOGPROBS if agent.logprobs and "top_logprobs" not in agent.extra else None,
            # Or OpenAI keeps every prompt and reply for a month.
            store=None if "store" in agent.extra else False,
        )

    def prompt(self, request: Request) -> Json:
        item = request.item
        if self.has_breakpoints and self.caches(item):
            messages = conversation(request)
            messages[0]["content"] = self.marked(item, "input_text", BREAKPOINT)
            body = {**self.cached_fields, "input": messages}
        else:
            body = {**self.fields, "input": conversation(request) if request.turns else item.prompt}
        if item.system:
            body["instructions"] = item.system
        return body

    def constraint(self, options: tuple[str, ...]) -> Json:
        return {"text": {"format": {"type": "json_schema", **json_schema(options)}}}

    async def assemble(self, events: AsyncIterator[Json]) -> Json | None:
        """The last event holds the whole response, though some gateways leave its output out."""
        response: Json = {}
        output = []
        async for event in events:
            if event.get("type") == "response.output_item.done":
                output.append(event.get("item"))
            response = as_object(event.get("response")) or response
        if response.get("status") in (None, "queued", "in_progress"):
            return None
        return response | {"output": response.get("output") or output}

    def read(self, payload: Json) -> Reply:
        status = as_text(payload.get("status"))
        if status not in ("completed", "incomplete"):
            raise self.no_reply(payload)
        answer, thoughts, tokens, refused = [], [], [], False
        for entry in as_objects(payload.get("output")):
            kind = entry.get("type")
            if kind == "reasoning":
                parts = as_objects(entry.get("content") or entry.get("summary"))
                thoughts += [as_text(part.get("text")) for part in parts]
            elif kind == "message" and entry.get("phase") != "commentary":
                for part in as_objects(entry.get("content")):
                    refused |= part.get("type") == "refusal"
                    answer.append(as_text(part.get("text") or part.get("refusal")))
                    tokens += token_choices(part.get("logprobs")) if self.agent.logprobs else []
        stop = as_text(as_object(payload.get("incomplete_details")).get("reason")) or status
        outcome = "refused" if refused else OUTCOMES.get(stop.lower(), "failed")
        reply = Reply(outcome, "".join(answer), "\n\n".join(thoughts) or None, stop, logprobs=tokens or None)
        self.finished(reply, payload, "input_tokens", "output_tokens")
        # A response repeats the sampling settings that were really used.
        for name in ("temperature", "top_p"):
            asked, used = as_number(self.fields.get(name)), as_number(payload.get(name))
            if asked is not None and used is not None and abs(used - asked) > 1e-3:
                cause = f"asked for {name} {asked:g}, but the server used {used:g}"
                raise self.unfit(reply, Action.STOP, cause, f"Remove `{name}`.")
        return reply

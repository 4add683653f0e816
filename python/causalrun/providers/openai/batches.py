"""OpenAI's Batch API: a file goes up, and files of replies and errors come down."""

from collections.abc import AsyncGenerator, Container
from urllib.parse import quote

import orjson

from causalrun.core.calls import Request
from causalrun.providers.base import Action, Failure, Json
from causalrun.providers.batches import CANCELLED, Batches, Progress, Result
from causalrun.providers.http.errors import error_in
from causalrun.providers.http.values import as_count, as_object, as_objects, as_text

_ENDED = {"completed", "failed", "expired", "cancelled"}
_NOT_RUN = {"batch_expired", "batch_cancelled"}
_QUEUE_FULL = {"token_limit_exceeded", "request_limit_exceeded"}


class OpenAIBatches(Batches):
    @property
    def _endpoint(self) -> str:
        return "/v1/chat/completions" if self.provider.agent.api == "chat" else "/v1/responses"

    def request(self, id: str, request: Request) -> Json:
        return {"custom_id": id, "method": "POST", "url": self._endpoint, "body": self.provider.body(request)}

    async def stage(self, label: str, requests: list[bytes]) -> str:
        url, content = self.provider.address("files"), b"\n".join([*requests, b""])
        return self.required(
            await self.connection.upload(url, f"{label}.jsonl", content, purpose="batch"), "id"
        )

    async def create(self, label: str, requests: list[bytes], staged: str | None) -> str:
        body = {
            "input_file_id": staged,
            "endpoint": self._endpoint,
            "completion_window": "24h",
            "metadata": {"causalrun": label},
        }
        return self.required(
            await self.connection.post(self.provider.address("batches"), orjson.dumps(body)), "id"
        )

    async def find(self, label: str, size: int, staged: str | None, others: Container[str]) -> str | None:
        after = None
        while True:
            page = await self.connection.get(self.provider.address("batches", limit=100, after=after))
            if "data" not in page:
                raise self.provider.no_reply(page)
            jobs = as_objects(page["data"])
            for job in jobs:
                if as_object(job.get("metadata")).get("causalrun") == label:
                    return self.required(job, "id")
            if not (page.get("has_more") and jobs):
                return None
            after = self.required(jobs[-1], "id")

    async def look(self, id: str) -> Progress:
        job = await self.connection.get(self.provider.address(f"batches/{quote(id, safe='')}"))
        state = self.required(job, "status")
        failure = CANCELLED if state == "cancelled" else None
        if state == "failed":
            error = next(iter(as_objects(as_object(job.get("errors")).get("data"))), {})
            failure = self.provider.failure(400, error, {})
            if as_text(error.get("code")) in _QUEUE_FULL:
                failure = Failure(Action.THROTTLE, failure.message)
        replies = as_count(as_object(job.get("request_counts")).get("completed"))
        return Progress(state in _ENDED, state, replies or 0, job, failure)

    async def results(self, id: str, progress: Progress) -> AsyncGenerator[Result, None]:
        for field in ("output_file_id", "error_file_id"):
            if not (file := as_text(progress.details.get(field))):
                continue
            async for line in self.connection.lines(
                self.provider.address(f"files/{quote(file, safe='')}/content")
            ):
                request, response = as_text(line.get("custom_id")), as_object(line.get("response"))
                status, body = as_count(response.get("status_code")), as_object(response.get("body"))
                if status == 200:
                    yield request, self.read(body)
                elif status:
                    yield request, self.failed(self.provider.failure(status, error_in(body), {}))
                elif as_text(error_in(line).get("code")) not in _NOT_RUN:
                    yield request, self.failed(self.provider.no_reply(line))

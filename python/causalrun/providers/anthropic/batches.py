"""Anthropic's Message Batches. A job has no label, so only its results can prove that it is ours."""

from collections.abc import AsyncGenerator, Container
from contextlib import aclosing
from urllib.parse import quote

from causalrun.core.calls import Request
from causalrun.providers.base import Json
from causalrun.providers.batches import CANCELLED, Batches, Progress, Result, Undecided
from causalrun.providers.http.values import as_count, as_object, as_objects, as_text

_ROUTE = "messages/batches"


class AnthropicBatches(Batches):
    def request(self, id: str, request: Request) -> Json:
        return {"custom_id": id, "params": self.provider.body(request)}

    async def stage(self, label: str, requests: list[bytes]) -> str | None:
        """The account's newest job. Ours will come after it, whatever the clocks say."""
        async with aclosing(self._newest_first(page_size=1)) as jobs:
            newest = await anext(jobs, None)
        return None if newest is None else self.required(newest, "id")

    async def create(self, label: str, requests: list[bytes], staged: str | None) -> str:
        body = b'{"requests":[%b]}' % b",".join(requests)
        return self.required(await self.connection.post(self.provider.address(_ROUTE), body), "id")

    async def find(self, label: str, size: int, staged: str | None, others: Container[str]) -> str | None:
        undecided = False
        async with aclosing(self._newest_first(page_size=100)) as jobs:
            async for job in jobs:
                id, counts = self.required(job, "id"), as_object(job.get("request_counts"))
                if id == staged:
                    break
                if id in others or sum(as_count(count) or 0 for count in counts.values()) != size:
                    continue
                if job.get("processing_status") != "ended":
                    undecided = True
                    continue
                async with aclosing(self._lines(id)) as lines:
                    if label in self.required(await anext(lines, {}), "custom_id"):
                        return id
        if undecided:
            raise Undecided
        return None

    async def look(self, id: str) -> Progress:
        job = await self.connection.get(self.provider.address(f"{_ROUTE}/{quote(id, safe='')}"))
        state = self.required(job, "processing_status")
        replies = as_count(as_object(job.get("request_counts")).get("succeeded"))
        failure = CANCELLED if job.get("cancel_initiated_at") else None
        return Progress(state == "ended", state, replies or 0, job, failure)

    async def results(self, id: str, progress: Progress) -> AsyncGenerator[Result, None]:
        async for line in self._lines(id):
            request, result = as_text(line.get("custom_id")), as_object(line.get("result"))
            if result.get("type") == "succeeded":
                yield request, self.read(as_object(result.get("message")))
            elif result.get("type") == "errored":
                yield request, self.failed(self.provider.no_reply(as_object(result.get("error"))))

    def _lines(self, id: str) -> AsyncGenerator[Json, None]:
        # Not the job's `results_url`: the key goes to the configured host and no other.
        return self.connection.lines(self.provider.address(f"{_ROUTE}/{quote(id, safe='')}/results"))

    async def _newest_first(self, page_size: int) -> AsyncGenerator[Json, None]:
        after = None
        while True:
            page = await self.connection.get(self.provider.address(_ROUTE, limit=page_size, after_id=after))
            if "data" not in page:
                raise self.provider.no_reply(page)
            for job in as_objects(page["data"]):
                yield job
            if not page.get("has_more"):
                return
            after = self.required(page, "last_id")

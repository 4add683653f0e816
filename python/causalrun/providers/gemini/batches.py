"""Gemini's Batch API, with requests and replies inline."""

from collections.abc import AsyncGenerator, Container
from urllib.parse import quote

import orjson

from causalrun.core.calls import Request
from causalrun.providers.base import Json
from causalrun.providers.batches import CANCELLED, Batches, Progress, Result
from causalrun.providers.http.values import as_count, as_object, as_objects, as_text

_VERSION = "v1beta"
"""The one that Google documents for batches."""
_ENDED = {"SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED"}


def resource(model: str) -> str:
    return quote(model if model.startswith(("models/", "tunedModels/")) else f"models/{model}")


class GeminiBatches(Batches):
    def request(self, id: str, request: Request) -> Json:
        return {"request": self.provider.body(request), "metadata": {"key": id}}

    async def create(self, label: str, requests: list[bytes], staged: str | None) -> str:
        url = self.provider.address(f"{_VERSION}/{resource(self.provider.agent.model)}:batchGenerateContent")
        source = {"requests": {"requests": orjson.Fragment(b"[%b]" % b",".join(requests))}}
        body = {"batch": {"displayName": f"causalrun-{label}", "inputConfig": source}}
        return self.required(await self.connection.post(url, orjson.dumps(body)), "name")

    async def find(self, label: str, size: int, staged: str | None, others: Container[str]) -> str | None:
        token = None
        while True:
            page = await self.connection.get(self.provider.address(f"{_VERSION}/batches", pageToken=token))
            if "error" in page:
                raise self.provider.no_reply(page)
            for job in as_objects(page.get("operations")):
                if as_object(job.get("metadata")).get("displayName") == f"causalrun-{label}":
                    return self.required(job, "name")
            if not (token := as_text(page.get("nextPageToken"))):
                return None

    async def look(self, id: str) -> Progress:
        name = quote(id.removeprefix("batches/"), safe="")
        job = await self.connection.get(self.provider.address(f"{_VERSION}/batches/{name}"))
        details = as_object(job.get("metadata"))
        state = self.required(details, "state").rpartition("_")[2]
        failure = CANCELLED if state == "CANCELLED" else None
        if state == "FAILED":
            failure = self.provider.no_reply({"error": job.get("error") or "the job failed"})
        replies = as_count(as_object(details.get("batchStats")).get("successfulRequestCount")) or 0
        # A job that ends in any other way may count replies that it does not hand over.
        lost = state in _ENDED - {"SUCCEEDED"}
        return Progress(state in _ENDED, state.lower(), 0 if lost else replies, job, failure)

    async def results(self, id: str, progress: Progress) -> AsyncGenerator[Result, None]:
        job = progress.details
        output = as_object(job["metadata"].get("output") or job.get("response"))
        entries = as_objects(as_object(output.get("inlinedResponses")).get("inlinedResponses"))
        if progress.state == "succeeded" and not entries:
            raise self.provider.no_reply(output)
        for entry in entries:
            request = as_text(as_object(entry.get("metadata")).get("key"))
            yield request, self.read(as_object(entry.get("response")) or entry)

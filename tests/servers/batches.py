"""The three vendors' batch APIs, beside the live ones."""

import random
from dataclasses import dataclass, field

import orjson
from aiohttp import web

from tests.servers.server import Call, Server, respond

PAGE = 2
"""So that lists have several pages."""
WHEN = "2027-01-02T00:00:00Z"


@dataclass
class Job:
    vendor: str
    id: str
    requests: dict[str, Call]
    label: object = None
    state: str = "running"
    """Then completed, expired, cancelled or failed."""
    results: list = field(default_factory=list)
    """Each answered request's id, status and body."""
    error: str | None = None

    def count(self, succeeded):
        return sum((status == 200) == succeeded for _, status, _ in self.results)


async def _nothing(step, request):
    return None


class BatchServer(Server):
    """`script` answers a job's requests too, and leaves one to expire by returning None.

    `hook(step, request)` runs before and after the steps `upload`, `list`, `create`, `look` and `results`,
    as `"create"` and `"create done"`. A response from it replaces the server's own.
    """

    def __init__(self):
        super().__init__()
        self.jobs, self.files = [], {}
        self.hook = _nothing
        self.ending = True
        """Whether a job ends when it is next looked at."""
        self.queue = float("inf")
        """The most requests that running jobs may hold."""
        self.billed = []
        """The requests in jobs that got a reply."""
        for method, route, step, handler in [
            ("POST", "/v1/files", "upload", self._upload),
            ("GET", "/v1/files/{id}/content", "results", self._openai_results),
            ("POST", "/v1/batches", "create", self._openai_create),
            ("GET", "/v1/batches", "list", self._openai_list),
            ("GET", "/v1/batches/{id}", "look", self._look),
            ("POST", "/v1/messages/batches", "create", self._anthropic_create),
            ("GET", "/v1/messages/batches", "list", self._anthropic_list),
            ("GET", "/v1/messages/batches/{id}", "look", self._look),
            ("GET", "/v1/messages/batches/{id}/results", "results", self._anthropic_results),
            ("POST", "/v1beta/models/{model}:batchGenerateContent", "create", self._gemini_create),
            ("GET", "/v1beta/batches", "list", self._gemini_list),
            ("GET", "/v1beta/batches/{id}", "look", self._look),
        ]:
            self.app.router.add_route(method, route, self._hooked(step, handler))

    def _hooked(self, step, handler):
        async def handle(request):
            if (instead := await self.hook(step, request)) is not None:
                return instead
            response = await handler(request)
            instead = await self.hook(f"{step} done", request)
            return response if instead is None else instead

        return handle

    def add(self, vendor, api, bodies, label=None, model=None):
        calls = {
            id: Call(api, n, 0, model or body["model"], body, None) for n, (id, body) in enumerate(bodies)
        }
        assert len(calls) == len(bodies) and all(len(id) <= 64 for id in calls)
        self.jobs.append(Job(vendor, f"job{len(self.jobs)}", calls, label))
        return self.jobs[-1]

    def _overfull(self):
        return sum(len(job.requests) for job in self.jobs if job.state == "running") > self.queue

    def _refuse_if_overfull(self, job):
        if not self._overfull():
            return respond(self._shown(job))
        return next(iter(self.jobs.pop().requests.values())).error("rate_limit")

    async def _end(self, job):
        if job.state != "running" or not self.ending:
            return
        job.state = "completed"
        for id, call in job.requests.items():
            if (response := await self.script(call)) is None:
                job.state = "expired"
            else:
                job.results.append((id, response.status, orjson.loads(response.body)))
        if job.state == "expired" and job.vendor == "gemini":
            job.results = []
        self.billed += [job.requests[id] for id, status, _ in job.results if status == 200]
        random.Random(0).shuffle(job.results)

    def _job(self, id):
        for job in self.jobs:
            if job.id == id:
                return job
        raise web.HTTPNotFound(text='{"error": {"message": "No such job."}}')

    async def _look(self, request):
        job = self._job(request.match_info["id"])
        await self._end(job)
        return respond(self._shown(job))

    async def _page(self, vendor, after, size=PAGE):
        jobs = [job for job in reversed(self.jobs) if job.vendor == vendor]
        start = [job.id for job in jobs].index(after) + 1 if after else 0
        page = jobs[start : start + min(int(size), PAGE)]
        for job in page:
            await self._end(job)
        return [self._shown(job) for job in page], page[-1].id if page and page[-1] is not jobs[-1] else None

    def _shown(self, job):
        return {"openai": _openai_job, "anthropic": self._anthropic_job, "gemini": _gemini_job}[job.vendor](
            job
        )

    async def _upload(self, request):
        form = {part.name: bytes(await part.read()) async for part in await request.multipart()}
        assert form["purpose"] == b"batch"
        id = f"file{len(self.files)}"
        self.files[id] = form["file"]
        about = {"bytes": len(form["file"]), "created_at": 0, "filename": "in.jsonl", "status": "processed"}
        return respond({"id": id, "object": "file", "purpose": "batch", **about})

    async def _openai_create(self, request):
        body = await request.json()
        lines = [orjson.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
        api = {"/v1/responses": "responses", "/v1/chat/completions": "chat"}[body["endpoint"]]
        job = self.add("openai", api, [(line["custom_id"], line["body"]) for line in lines], body["metadata"])
        shown = _openai_job(job)
        if self._overfull():
            job.state, job.error = "failed", "token_limit_exceeded"
        return respond(shown)

    async def _openai_list(self, request):
        jobs, more = await self._page("openai", request.query.get("after"))
        return respond({"object": "list", "data": jobs, "has_more": bool(more)})

    async def _openai_results(self, request):
        id, kind = request.match_info["id"].split("-")
        job = self._job(id)
        lines = [
            {"custom_id": id, "response": {"status_code": status, "body": body}, "error": None}
            for id, status, body in job.results
            if (status == 200) == (kind == "output")
        ]
        if kind == "errors":
            error = {"code": "batch_expired", "message": "This request could not be executed in time."}
            lines += [{"custom_id": id, "response": None, "error": error} for id in _not_run(job)]
        return _jsonl(lines)

    async def _anthropic_create(self, request):
        bodies = [(entry["custom_id"], entry["params"]) for entry in (await request.json())["requests"]]
        return self._refuse_if_overfull(self.add("anthropic", "anthropic", bodies))

    async def _anthropic_list(self, request):
        jobs, more = await self._page(
            "anthropic", request.query.get("after_id"), request.query.get("limit", 20)
        )
        ends = {"first_id": jobs[0]["id"], "last_id": jobs[-1]["id"]} if jobs else {}
        return respond({"data": jobs, "has_more": bool(more), **ends})

    async def _anthropic_results(self, request):
        job = self._job(request.match_info["id"])
        results = {
            id: {"type": "succeeded", "message": body}
            if status == 200
            else {"type": "errored", "error": body}
            for id, status, body in job.results
        } | {id: {"type": "expired"} for id in _not_run(job)}
        return _jsonl({"custom_id": id, "result": result} for id, result in results.items())

    def _anthropic_job(self, job):
        running, rest = job.state == "running", len(_not_run(job))
        counts = {"succeeded": job.count(True), "errored": job.count(False), "canceled": 0}
        return {
            "id": job.id,
            "type": "message_batch",
            "created_at": WHEN,
            "expires_at": WHEN,
            "cancel_initiated_at": WHEN if job.state == "cancelled" else None,
            "processing_status": "in_progress" if running else "ended",
            "request_counts": counts | {"processing": rest * running, "expired": rest * (not running)},
            "results_url": None if running else f"{self.url}/v1/messages/batches/{job.id}/results",
        }

    async def _gemini_create(self, request):
        batch = (await request.json())["batch"]
        entries = batch["inputConfig"]["requests"]["requests"]
        bodies = [(entry["metadata"]["key"], entry["request"]) for entry in entries]
        job = self.add("gemini", "gemini", bodies, batch["displayName"], request.match_info["model"])
        return self._refuse_if_overfull(job)

    async def _gemini_list(self, request):
        jobs, more = await self._page("gemini", request.query.get("pageToken"))
        return respond(({"operations": jobs} if jobs else {}) | ({"nextPageToken": more} if more else {}))


def _not_run(job):
    answered = {id for id, _, _ in job.results}
    return [id for id in job.requests if id not in answered]


def _jsonl(lines):
    return web.Response(body=b"".join(orjson.dumps(line) + b"\n" for line in lines))


def _openai_job(job):
    has_errors = job.count(False) or job.state == "expired"
    return {
        "id": job.id,
        "object": "batch",
        "completion_window": "24h",
        "created_at": 0,
        "endpoint": "/v1/responses",
        "input_file_id": "file0",
        "metadata": job.label,
        "status": "in_progress" if job.state == "running" else job.state,
        "request_counts": {
            "total": len(job.requests),
            "completed": job.count(True),
            "failed": job.count(False),
        },
        "output_file_id": f"{job.id}-output" if job.count(True) else None,
        "error_file_id": f"{job.id}-errors" if has_errors else None,
        "errors": job.error and {"data": [{"code": job.error, "message": "Enqueued token limit reached."}]},
    }


def _rpc_error(status, error):
    """With gRPC's number as its code. A code in words becomes a reason in the details."""
    reason = {"details": [{"reason": error["code"]}]} if isinstance(error.get("code"), str) else {}
    return error | reason | {"code": {400: 3, 403: 7, 404: 5, 429: 8, 500: 13, 503: 14}[status]}


def _gemini_job(job):
    state = "SUCCEEDED" if job.state == "completed" else job.state.upper()
    stats = {"requestCount": str(len(job.requests)), "successfulRequestCount": str(job.count(True))}
    details = {"displayName": job.label, "state": f"BATCH_STATE_{state}", "batchStats": stats}
    if job.results:
        entries = [
            {"metadata": {"key": id}}
            | ({"response": body} if status == 200 else {"error": _rpc_error(status, body["error"])})
            for id, status, body in job.results
        ]
        details["output"] = {"inlinedResponses": {"inlinedResponses": entries}}
    return {"name": f"batches/{job.id}", "metadata": details, "done": job.state != "running"}

"""A loopback Chat Completions server that costs far less than any client, with an optional quota."""

import asyncio
import multiprocessing
import random
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import urlopen

import orjson
import uvloop

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@dataclass
class Quota:
    """A token bucket that holds one second's allowance."""

    rate: float
    tokens: bool = False
    """Counts tokens a second, not requests."""
    headers: bool = False
    change: tuple[float, float] | None = None
    """After this many seconds, this rate."""
    resets: bool = False
    """The whole allowance comes at once, each second."""


class _Service:
    def __init__(self, text, latency, quota, strays):
        self.text, self.latency, self.quota = text, latency, quota
        self.first = self.last = self.level = None
        self.accepted = self.rejected = 0
        self.offered = self.used = 0.0
        self.replies, self.strays, self.random = {}, strays, random.Random(0)

    def answer(self, size):
        """The response to a request body of `size` bytes, and how long it takes."""
        now, quota, tokens = time.monotonic(), self.quota, size // 4
        self.first = self.first or now
        headers = b""
        if self.strays and self.random.random() < self.strays:
            return self.refusal(headers)
        if quota:
            rate = quota.change[1] if quota.change and now - self.first > quota.change[0] else quota.rate
            refill = (now - (self.last or now)) * rate
            if self.level is None or (quota.resets and int(now - self.first) != int(self.last - self.first)):
                self.level = rate
            elif not quota.resets:
                self.level = min(rate, self.level + refill)
            self.offered, self.last = self.offered + refill, now
            if quota.headers:
                headers = b"x-ratelimit-limit-%s: %d\r\n" % (
                    b"tokens" if quota.tokens else b"requests",
                    rate * 60,
                )
            cost = tokens + 1 if quota.tokens else 1
            if self.level < cost:
                return self.refusal(headers)
            self.level, self.used = self.level - cost, self.used + cost
        self.accepted, self.last = self.accepted + 1, now
        if (tokens, headers) not in self.replies:
            self.replies[tokens, headers] = _response(b"200 OK", headers, self.completion(tokens))
        return self.replies[tokens, headers], self.latency

    def refusal(self, headers):
        self.rejected += 1
        error = {"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}}
        return _response(b"429 Too Many Requests", headers + b"retry-after: 1\r\n", error), 0

    def completion(self, tokens):
        message = {"role": "assistant", "content": self.text}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": "bench",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
        }

    def counts(self):
        span = (self.last - self.first + self.latency) if self.last else None
        # The allowance that accrues while the last reply is on its way counts as offered too.
        offered = self.offered * span / (self.last - self.first) if self.offered else None
        goodput = self.used / offered if offered else None
        return {"accepted": self.accepted, "rejected": self.rejected, "seconds": span, "goodput": goodput}


def _response(status, headers, payload):
    body = orjson.dumps(payload)
    head = b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n" % (status, len(body))
    return head + headers + b"\r\n" + body


class _Connection(asyncio.Protocol):
    def __init__(self, service):
        self.service, self.buffer = service, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, gap, body = self.buffer.partition(b"\r\n\r\n")
        if gap and head.startswith(b"GET"):
            self.buffer = b""
            self.transport.write(_response(b"200 OK", b"", self.service.counts()))
        elif gap and len(body) >= int(_LENGTH.search(head)[1]):
            self.buffer = b""
            response, delay = self.service.answer(len(body))
            if delay:
                asyncio.get_running_loop().call_later(delay, self.transport.write, response)
            else:
                self.transport.write(response)


def _run(pipe, *settings):
    async def listen():
        service, loop = _Service(*settings), asyncio.get_running_loop()
        server = await loop.create_server(lambda: _Connection(service), "127.0.0.1", 0, backlog=4096)
        pipe.send(server.sockets[0].getsockname()[1])
        await asyncio.sleep(3600)

    uvloop.run(listen())


@contextmanager
def serve(text="50", latency=0.0, quota=None, strays=0.0):
    """The base URL of a server in a process of its own. It refuses a share `strays` of calls at random."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_run, args=(theirs, text, latency, quota, strays), daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}/v1"
    finally:
        process.kill()
        process.join()


def counts(url):
    with urlopen(url) as response:
        return orjson.loads(response.read())

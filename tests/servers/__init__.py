"""Local servers that speak the providers' wire formats.

async def script(call):
    return call.error("rate_limit", retry_after=1) if call.number == 0 else call.reply("42")

with Server(script) as server:
    entry = server.agent("anthropic", temperature=0)  # for a config's `agents:`
"""

from tests.servers.formats import ERRORS, FORMATS
from tests.servers.server import Call, Server

__all__ = ["ERRORS", "FORMATS", "Call", "Server"]

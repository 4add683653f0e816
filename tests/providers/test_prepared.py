"""What `ClientSession.post` would do for us: TLS, tunnels, compression and the reuse of connections."""

import asyncio
import os
import select
import socket
import socketserver
import ssl
import threading

import pytest
import trustme
from aiohttp import web

from causalrun.providers.base import Action
from tests.providers.agents import ask, outcome
from tests.runs import ITEMS, finish
from tests.servers import Server


@pytest.fixture
def secure(tmp_path):
    """A server with a certificate, and an environment that trusts it and names no proxy."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "model.invalid").configure_cert(context)
    authority.cert_pem.write_to_path(str(tmp_path / "ca.pem"))
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with Server(tls=context) as server:
        yield server, variables | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}


def connections(server, script):
    """Gathers the client's port of each call."""
    ports = set()

    async def noting(call):
        ports.add(call.request.transport.get_extra_info("peername")[1])
        return await script(call)

    server.script = noting
    return ports


def test_calls_go_over_tls_and_share_connections(runs, secure):
    server, variables = secure
    ports = connections(server, server.script)
    assert finish(runs.configure(server.agent(concurrency=4)).start(env=variables))[0] == 0
    assert len(server.calls) == ITEMS and len(ports) <= 4


def test_a_certificate_that_is_not_trusted_stops_the_agent(secure):
    server, _ = secure
    failure = outcome(server.agent())
    assert (failure.action, server.calls) == (Action.STOP, []) and "SSL_CERT_FILE" in failure.remedy


def test_a_tunnel_gets_the_proxys_password_and_the_server_does_not(runs, secure):
    server, variables = secure
    openings = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            openings.append(self.request.recv(65_536).decode())
            with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as far:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: far, far: self.request}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65_536):
                    other[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        variables["HTTPS_PROXY"] = f"http://me:pw@127.0.0.1:{proxy.server_address[1]}"
        agent = server.agent(base_url="https://model.invalid/v1", concurrency=2)
        status, output = finish(runs.configure(agent).start(env=variables))
        proxy.shutdown()
    assert status == 0, output
    assert openings[0].startswith("CONNECT model.invalid:443 ") and "Basic bWU6cHc=" in openings[0]
    assert {call.request.raw_path for call in server.calls} == {"/v1/chat/completions"}
    assert not any("proxy-authorization" in call.headers for call in server.calls)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_compressed_reply_is_read(server, chunked):
    async def script(call):
        response = call.reply("Hmm. " * 100_000 + "50")
        response.enable_compression(web.ContentCoding.gzip)
        if chunked:
            response.enable_chunked_encoding()
        return response

    server.script = script
    assert ask(server.agent()).text == "Hmm. " * 100_000 + "50"
    assert "gzip" in server.calls[0].headers["accept-encoding"]


def test_an_interim_response_is_skipped_and_what_is_no_http_is_retried(server):
    async def script(call):
        call.request.transport.write(
            b"nonsense\r\n\r\n" if call.number else b"HTTP/1.1 103 Early Hints\r\n\r\n"
        )
        await asyncio.sleep(0.02)
        return call.reply()

    server.script = script
    assert ask(server.agent()).text == "50"
    assert outcome(server.agent()).action is Action.RETRY


def test_a_late_reply_never_reaches_the_next_call_and_a_closing_server_is_no_fault(runs, server, no_back_off):
    async def script(call):
        await asyncio.sleep(0.8 if call.number == 5 else 0)
        response = call.reply("1" if call.number == 5 else "50")
        if call.number % 7 == 0:
            response.force_close()
        return response

    server.script = script
    assert runs.configure(server.agent(concurrency=1, timeout=0.5)).batch().complete
    assert {record["text"] for record in runs.records()} == {"50"} and len(server.calls) == ITEMS + 1

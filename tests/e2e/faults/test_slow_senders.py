"""Requests that never finish arriving."""

import socket
from contextlib import ExitStack, suppress
from select import select

import pytest

from support import wire
from support.program import wait_until
from support.saboteur import LONG

MIB = 1 << 20
POST = b"POST /v1/predict HTTP/1.1\r\n"
BODY = b'{"features": {"item": 1}}'.ljust(15 * MIB)
UNFINISHED = {
    "sized": POST + b"Content-Length: %d\r\n\r\n" % (len(BODY) + 1) + BODY,
    "chunked": POST + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % len(BODY) + BODY + b"\r\n",
}
ENDINGS = {"sized": b" ", "chunked": b"0\r\n\r\n"}
FIT = 256 // 15


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), timeout=wire.CALL_SECONDS)


def is_hung_up(client):
    return bool(select([client], [], [], 0)[0])


def begin_requests(stack, daemon, kind, count):
    clients = [stack.enter_context(connect(daemon.http_address)) for _ in range(count)]
    for client in clients:
        client.sendall(UNFINISHED[kind])
    return clients


def finish(client, kind):
    client.sendall(ENDINGS[kind])
    return client.recv(4096).split()[1]


@pytest.mark.bulky
@pytest.mark.parametrize("kind", UNFINISHED)
def test_past_their_bound_the_oldest_are_hung_up_on(daemon, kind):
    with ExitStack() as stack:
        clients = begin_requests(stack, daemon, kind, FIT + 3)
        wait_until(lambda: all(map(is_hung_up, clients[:3])), "the hanging up")
        assert daemon.post("/v1/predict", '{"features": {"item": 1}}')[0] == 200
        assert [finish(client, kind) for client in clients[3:]] == FIT * [b"200"]
    assert daemon.log.count("hanging up on the oldest") == 1


def test_requests_that_were_finished_or_given_up_count_no_more(daemon):
    before = len(daemon.descriptors())
    with ExitStack() as kept:
        for _ in range(2):
            with ExitStack() as given_up:
                begin_requests(given_up, daemon, "sized", FIT // 2)
            wait_until(lambda n=before: len(daemon.descriptors()) <= n, "their end")
            for client in begin_requests(kept, daemon, "sized", FIT // 2 + 1):
                assert finish(client, "sized") == b"200"
                before += 1
    assert "hanging up" not in daemon.log


@pytest.mark.skipif(not LONG, reason="waits for half a minute; `ops/test.sh long` runs it")
def test_a_silent_client_is_hung_up_on(daemon):
    with connect(daemon.address) as grpc_client, connect(daemon.http_address) as http_client:
        grpc_client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM")
        http_client.sendall(POST)
        for client in (grpc_client, http_client):
            with suppress(ConnectionResetError):
                while client.recv(4096):
                    pass
            assert is_hung_up(client)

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
HEADS = {
    "sized": POST + b"Content-Length: %d\r\n\r\n" % len(BODY),
    "chunked": POST + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % len(BODY),
}
FIT, HELD_BACK = 256 // 15, 100


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), timeout=wire.CALL_SECONDS)


def is_hung_up(client):
    return bool(select([client], [], [], 0)[0])


class Sender:
    """Sends all of a request but its end. A chunked one has its first chunk whole."""

    def __init__(self, client, kind):
        self.client, self.rest = client, HELD_BACK * b" "
        if kind == "sized":
            client.sendall(HEADS[kind] + BODY[:-HELD_BACK])
        else:
            client.sendall(HEADS[kind] + BODY + b"\r\n%x\r\n" % HELD_BACK)
            self.rest += b"\r\n0\r\n\r\n"

    def show_life(self):
        with suppress(ConnectionError):
            self.client.sendall(self.rest[:1])
        self.rest = self.rest[1:]

    def finish(self):
        self.client.sendall(self.rest)
        return self.client.recv(4096).split()[1]


def begin_requests(stack, daemon, kind, count):
    senders = []
    for _ in range(count):
        senders.append(Sender(stack.enter_context(connect(daemon.http_address)), kind))
        for sender in senders:
            sender.show_life()
    return senders


@pytest.mark.bulky
@pytest.mark.parametrize("kind", HEADS)
def test_past_their_bound_the_oldest_are_hung_up_on(daemon, kind):
    with ExitStack() as stack:
        senders = begin_requests(stack, daemon, kind, FIT + 3)
        wait_until(lambda: all(is_hung_up(each.client) for each in senders[:3]), "the hanging up")
        assert daemon.post("/v1/predict", '{"features": {"item": 1}}')[0] == 200
        assert [sender.finish() for sender in senders[3:]] == FIT * [b"200"]
    assert daemon.log.count("hanging up on the oldest") == 1


def test_requests_that_were_finished_or_given_up_count_no_more(daemon):
    count = FIT // 2 + 1
    with ExitStack() as kept:
        assert all(each.finish() == b"200" for each in begin_requests(kept, daemon, "sized", count))
        before = set(daemon.descriptors())
        with ExitStack() as given_up:
            begin_requests(given_up, daemon, "sized", count)
        wait_until(lambda: set(daemon.descriptors()) <= before, "their end")
        for _ in range(count):  # or the next would take over their descriptors, and their counts
            kept.enter_context(connect(daemon.http_address))
        assert all(each.finish() == b"200" for each in begin_requests(kept, daemon, "sized", count))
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

"""A call without its token is refused at its headers, before its body or message has come."""

import http.client
import socket
import ssl
import threading
from contextlib import ExitStack, closing

import grpc
import pytest

from support import wire
from support.certificates import make_certificate
from support.program import wait_until
from support.traffic import make_rows

LARGE = 15 << 20
EVENT = b'{"features": {"item": 1}}'
TOKEN = "Authorization: Bearer for-predict"
METADATA = [("authorization", "Bearer for-predict")]
PREDICT = "/clickd.v1.Predictor/Predict"


@pytest.fixture
def guarded(serve, clickd, checkpoint):
    for kind in ("predict", "feedback", "admin"):
        clickd.environment[f"CLICKD_{kind.upper()}_TOKEN"] = f"for-{kind}"
    return serve(clickd, "--from", checkpoint, "--admin", "127.0.0.1:0", "--set=runtime.threads=1")


def head(*headers, start="POST /v1/predict"):
    return "\r\n".join([f"{start} HTTP/1.1", "Host: clickd", *headers, "", ""]).encode()


SOUND = head(TOKEN, f"Content-Length: {len(EVENT)}") + EVENT


class Link:
    def __init__(self, daemon, context=None):
        host, port = daemon.http_address.rsplit(":", 1)
        plain = socket.create_connection((host, int(port)), timeout=10)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.socket = context.wrap_socket(plain, server_hostname=host) if context else plain
        self.replies = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.socket.close()

    def ask(self, request=b""):
        """The status of the next reply."""
        self.socket.sendall(request)
        status = int(self.replies.readline().split()[1])
        self.headers = http.client.parse_headers(self.replies)
        self.body = self.replies.read(int(self.headers.get("Content-Length", 0)))
        return status


@pytest.mark.parametrize("earlier_requests", [0, 1])
def test_the_refusal_comes_with_no_byte_of_the_body_sent(guarded, earlier_requests):
    sized = f"Content-Length: {LARGE}"
    for request, status in [
        (head(sized), 401),
        (head(sized, "Connection: keep-alive"), 401),
        (head(sized, "Expect: 100-continue"), 401),
        (head(f"content-length:{LARGE * 100}"), 401),
        (head("Transfer-Encoding: chunked"), 401),
        (head(sized, "Authorization: Bearer wrong"), 401),
        (head(sized).replace(b"\r\n", b"\n"), 401),
        (head(sized, TOKEN, start="POST /v1/feedback"), 401),
        (head(sized, start="POST /v2/models/shop/infer?a=1"), 401),
        (head(sized, start="POST /nowhere"), 404),
        (head(sized, start="POST /healthz"), 405),
        (head(sized, start="PUT /v1/predict"), 501),
        (head(sized, "\0")[:-2], 400),
        (head(sized, "Filler: " + "x" * 70_000)[:-4], 400),
    ]:
        with Link(guarded) as link:
            assert all(link.ask(SOUND) == 200 for _ in range(earlier_requests))
            assert link.ask(request) == status, request[:200]
            assert link.headers["Connection"] == "close" and link.replies.read() == b""


def test_a_client_that_sends_all_before_it_reads_sees_the_refusal(guarded):
    before = set(guarded.descriptors())
    for body in (bytes(LARGE), iter(15 * [bytes(1 << 20)])):
        with closing(http.client.HTTPConnection(guarded.http_address)) as link:
            link.request("POST", "/v1/predict", body)
            reply = link.getresponse()
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
            assert b"authorization: Bearer TOKEN" in reply.read()
    wait_until(lambda: set(guarded.descriptors()) <= before, "the connections' end")


def test_a_refused_client_that_stays_does_not_hold_up_a_stop(guarded):
    with Link(guarded) as link:
        assert link.ask(head(f"Content-Length: {LARGE}")) == 401
        guarded.stop()


def test_with_its_token_a_request_may_come_in_any_way(guarded):
    large = EVENT.ljust(LARGE)
    with Link(guarded) as link:
        assert link.ask(head(TOKEN, f"Content-Length: {LARGE}", "Expect: 100-continue")) == 100
        assert link.ask(large) == 200
        chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (LARGE, large)
        assert link.ask(head(TOKEN, "Transfer-Encoding: chunked") + chunks) == 200
        assert link.ask(head("Content-Length: 0", start="GET /healthz")) == 200
        for cut in range(1, len(SOUND)):  # a request, and behind it the beginning of the next
            assert [link.ask(SOUND + SOUND[:cut]), link.ask(SOUND[cut:])] == [200, 200]
        probe, refused = head(start="GET /healthz"), head(f"Content-Length: {LARGE}")
        link.socket.sendall(SOUND + probe + SOUND + refused + SOUND)
        assert [link.ask() for _ in range(4)] == [200, 200, 200, 401]
        assert link.replies.read() == b""


def test_under_tls_a_missing_certificate_is_refused_as_early(serve, clickd, checkpoint, tmp_path):
    ours, theirs = (make_certificate(tmp_path, name) for name in ("daemon", "ads"))
    words = ("--tls-cert", ours[0], "--tls-key", ours[1], "--tls-ca", theirs[0])
    daemon = serve(clickd, "--from", checkpoint, *words)
    context = ssl.create_default_context(cafile=ours[0])
    large = head(f"Content-Length: {LARGE}") + EVENT.ljust(LARGE)
    for request in (large[:-LARGE], large):
        with Link(daemon, context) as link:
            assert link.ask(request) == 403
    context.load_cert_chain(*theirs)
    with Link(daemon, context) as link:
        assert [link.ask(large), link.ask(SOUND + SOUND), link.ask()] == [200, 200, 200]


def held_back_call(stack, channel, method, message, metadata=None):
    """Sends its headers at once, and its message when the event that it returns is set."""
    released = threading.Event()
    stack.callback(released.set)

    def messages():
        released.wait()
        yield message

    return channel.stream_unary(method).future(messages(), 10, metadata), released


def test_grpc_refuses_before_the_message_has_come(guarded):
    with ExitStack() as stack:
        admin = stack.enter_context(wire.open_channel(guarded.status()["admin"]))
        for channel, method, metadata in [
            (guarded.channel, PREDICT, None),
            (guarded.channel, "/clickd.v1.Predictor/SendFeedback", METADATA),
            (admin, "/clickd.v1.Admin/Status", METADATA),
        ]:
            call, _ = held_back_call(stack, channel, method, b"", metadata)
            assert call.code() == grpc.StatusCode.UNAUTHENTICATED
    large = guarded.channel.unary_unary(PREDICT).future(bytes(LARGE))
    assert large.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_grpc_message_that_is_late_or_too_large_holds_up_no_other(guarded):
    message = wire.request(make_rows(3)).SerializeToString()
    predict = guarded.channel.unary_unary(PREDICT)
    with ExitStack() as stack:
        late, released = held_back_call(stack, guarded.channel, PREDICT, message, METADATA)
        given_up, _ = held_back_call(stack, guarded.channel, PREDICT, message, METADATA)
        expected = predict(message, 10, METADATA)
        given_up.cancel()
        too_large = predict.future(bytes(17 << 20), 10, METADATA)
        assert too_large.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        burst = [predict.future(message, 10, METADATA) for _ in range(10)]
        released.set()
        assert {call.result() for call in [late, *burst]} == {expected}

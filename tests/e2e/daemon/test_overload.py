"""More calls than a daemon can score, and clients that misbehave. The rates are the benchmark's."""

import json
import resource
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from support import wire
from support.fleet import frozen
from support.program import wait_until
from support.traffic import assert_same_scores, make_rows

ROWS, NEVER_SHED = make_rows(512), 32
REQUEST = wire.request(ROWS)
SLOW = (
    "--set=model.hidden=[256,256]",
    "--set=runtime.threads=1",
    "--set=runtime.instructions=portable",
)


@pytest.fixture
def slow(serve, clickd, config):
    return lambda *words: serve(clickd, "-c", config, "--cold-start", *SLOW, *words)


def flood(daemon, count, timeout=wire.CALL_SECONDS):
    predict = wire.method(daemon.channel, "clickd.v1.Predictor/Predict")
    return [predict.future(REQUEST, timeout=timeout) for _ in range(count)]


def test_the_excess_is_shed_and_the_rest_is_right(slow):
    daemon = slow("--set=server.shed_after=1ms")
    expected = daemon.predict(ROWS)
    calls = flood(daemon, 300)
    assert daemon.send(ROWS[:3]).accepted == 3
    codes = Counter(call.code().name for call in calls)
    assert codes.keys() == {"OK", "RESOURCE_EXHAUSTED"} and codes["OK"] >= NEVER_SHED
    assert all(call.result() == expected for call in calls if not call.exception())
    assert "overloaded" in next(call for call in calls if call.exception()).details()
    shed = daemon.metric('clickd_requests_total{method="Predict",code="RESOURCE_EXHAUSTED"}')
    assert shed == codes["RESOURCE_EXHAUSTED"]
    assert daemon.metric("clickd_scores_total") == (codes["OK"] + 1) * len(ROWS)
    assert all(call.result() == expected for call in flood(daemon, NEVER_SHED))


@pytest.mark.parametrize("clickd_on_each_device", ["cuda"], indirect=True)
def test_a_gpu_sheds_too(serve, clickd_on_each_device, checkpoint):
    words = ("--from", checkpoint, "--set=runtime.threads=5", "--set=server.shed_after=1ms")
    daemon = serve(clickd_on_each_device, *words)
    expected = daemon.predict(ROWS)
    with frozen(daemon.process):
        calls = flood(daemon, 400)
    assert {call.code().name for call in calls} == {"OK", "RESOURCE_EXHAUSTED"}
    for call in calls:
        if not call.exception():
            assert_same_scores("cuda", call.result().scores, expected.scores)


def test_shedding_can_be_turned_off_but_expired_calls_are_still_not_computed(slow):
    daemon = slow("--set=server.shed_after=never")
    patient, hasty = flood(daemon, 60), flood(daemon, 200, timeout=0.02)
    assert all(call.code().name == "OK" for call in patient)
    late = sum(call.code().name != "OK" for call in hasty)
    daemon.predict(ROWS[:1])
    assert late > 100 and daemon.metric("clickd_scores_total") < (260 - late / 2) * len(ROWS)


def test_http_sheds_too(slow):
    daemon = slow("--set=server.shed_after=1ms")
    body = json.dumps({"candidates": ROWS})
    with ThreadPoolExecutor(100) as pool:
        statuses = Counter(pool.map(lambda _: daemon.post("/v1/predict", body)[0], range(100)))
    assert statuses.keys() == {200, 429} and statuses[200] >= NEVER_SHED


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), timeout=wire.CALL_SECONDS)


def test_clients_that_stall_hold_nobody_up_and_leave_nothing_behind(daemon):
    daemon.predict(ROWS)
    before = daemon.descriptors()
    starts = {
        daemon.address: b"PRI * HTTP/2.0\r\n\r\nSM",
        daemon.http_address: b"POST /v1/predict HTTP/1.1\r\nContent-Length: 16000000\r\n\r\n{",
    }
    with ExitStack() as stalled:
        for address, start in list(starts.items()) * 100:
            stalled.enter_context(connect(address)).sendall(start)
        wait_until(lambda: len(set(daemon.descriptors()) - set(before)) >= 200, "the connections")
        assert len(daemon.scores(ROWS)) == len(ROWS) and daemon.http("/readyz")[0] == 200
    wait_until(lambda: len(daemon.descriptors()) <= len(before), "their end")


def readiness(daemon):
    """None if the connection is turned away."""
    with suppress(ConnectionError):
        return daemon.http("/readyz")[0]


def test_it_outlasts_a_lack_of_descriptors(daemon):
    daemon.predict(ROWS)
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    few = len(daemon.descriptors()) + 10
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (few, limits[1]))
    with ExitStack() as crowd:
        for address in [daemon.http_address] * 30 + [daemon.address] * 30:
            crowd.enter_context(connect(address))

        def has_run_out():
            """One more takes the place of any earlier connection that has ended since."""
            crowd.enter_context(connect(daemon.http_address))
            return len(daemon.descriptors()) >= few

        wait_until(has_run_out, "the descriptors to run out")
        assert len(daemon.scores(ROWS)) == len(ROWS)
    assert wait_until(lambda: readiness(daemon), "a free descriptor") == 200
    with wire.open_channel(daemon.address) as fresh:
        predict = wire.method(fresh, "clickd.v1.Predictor/Predict")
        assert predict(REQUEST, timeout=wire.CALL_SECONDS, wait_for_ready=True).scores
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)


def test_connections_age_without_a_failed_call(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=server.connection_age=100ms")
    daemon.predict(ROWS[:1])
    seen, first = set(), len(daemon.descriptors())

    def has_reconnected():
        daemon.predict(ROWS[:1])
        seen.update(daemon.descriptors())
        return len(seen) >= first + 3

    wait_until(has_reconnected, "new connections")

"""The Python package's feedback, over gRPC and through Redis, is learned exactly once."""

import json
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc
import pandas as pd
import pytest
import redis as redis_py
from clickd import (
    ClickdError,
    Client,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    Receipt,
    RedisFeedback,
    ResourceExhaustedError,
    TransientError,
    UnauthenticatedError,
    UnavailableError,
)

from support import wire
from support.daemon import ANY_PORTS
from support.impressions import LONG_WINDOW, close_windows
from support.program import ROOT, wait_until
from support.redis_server import RedisServer, encode, free_port
from support.traffic import BATCH, make_rows, train

ROW = [{"item": 1}]
SERVING = ROOT / "docs" / "serving.md"


def test_labels_impressions_and_clicks_by_both_ways(serve, clickd, checkpoint, redis):
    rows = [row | {"weight": 1 + n % 3} for n, row in enumerate(make_rows(3 * BATCH))]
    frame = pd.DataFrame(rows)
    shown = frame[2 * BATCH :].assign(impression=range(BATCH))
    clicked = shown.impression[shown.pop("label") == 1]
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url, LONG_WINDOW)
    with Client(daemon.address) as client, RedisFeedback(redis.url, model="shop") as stream:
        assert client.send_labels(frame[:BATCH], "label", weights="weight") == Receipt(BATCH, 0)
        for _ in range(2):
            stream.send_labels(frame[BATCH : 2 * BATCH], "label", weights="weight", batch_id="b")
        daemon.wait_for(examples_learned=2 * BATCH, examples_duplicate=BATCH)
        stream.send_clicks(str(clicked.iloc[0]))
        client.send_impressions(shown, "impression", weights="weight", click_ids=clicked[1:])
    daemon.wait_for(clicks_joined=len(clicked))
    assert "weight" not in str(json.loads(daemon.http("/page/figures")[1])["traffic"])
    close_windows(daemon)
    daemon.wait_for(examples_learned=3 * BATCH, events_rejected=0)
    expected = train(clickd, rows, "--from", checkpoint, "--set=data.weight=weight")
    assert daemon.digest() == expected["digest"]


def test_criteo_as_pandas_reads_it(serve, clickd, real_data):
    """Its counts have gaps, so they become floats."""
    names = ["label", *(f"I{n}" for n in range(1, 14)), *(f"C{n}" for n in range(1, 27))]
    path = real_data / "criteo" / "train.tsv.gz"
    text = pd.read_csv(path, sep="\t", names=names, nrows=2048, dtype=str)
    text.to_csv(clickd.folder / "rows.csv", index=False)
    frame = pd.read_csv(clickd.folder / "rows.csv", dtype=dict.fromkeys(names[14:], "category"))
    config = ("-c", ROOT / "ops" / "examples" / "criteo.yaml", "--set=model.hidden=[8]")
    digest = clickd.json("train", *config, "rows.csv", "--out", "model")["digest"]
    daemon = serve(clickd, *config, "--cold-start")
    with Client(daemon.address) as client:
        client.send_labels(frame, "label")
        daemon.wait_for(examples_learned=len(frame))
        assert daemon.digest() == digest
        assert client.predict(frame).scores.tolist() == clickd.predict("model", "rows.csv").tolist()


@contextmanager
def losing_replies(daemon, codes):
    """The address of a proxy that passes all calls on, but answers with these codes at first."""

    def forward(method, request, call):
        reply = daemon.call(method, request)
        if codes:
            call.abort(grpc.StatusCode[codes.pop(0)], "lost")
        return reply.SerializeToString()

    methods = {
        method: grpc.unary_unary_rpc_method_handler(partial(forward, method))
        for method in ("SendFeedback", "Predict", "Describe")
    }
    handler = grpc.method_handlers_generic_handler("clickd.v1.Predictor", methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def test_feedback_whose_replies_were_lost_is_learned_once(daemon):
    codes = ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED", "CANCELLED"]
    with losing_replies(daemon, codes) as address:
        with Client(address, retry_for=wire.CALL_SECONDS) as patient:
            assert patient.send_labels(ROW, [1]) == Receipt(accepted=0, duplicates=1)
            assert patient.send_labels(ROW, [1]) == Receipt(accepted=1, duplicates=0)
        codes.append("UNAVAILABLE")
        with Client(address, retry_for=0) as hasty:
            with pytest.raises(UnavailableError) as lost:
                hasty.send_labels(ROW, [0])
            assert hasty.send_labels(ROW, [0], batch_id=lost.value.batch_id).duplicates == 1
    assert daemon.status()["examples_accepted"] == 3


def test_a_request_is_tried_again_after_just_the_codes_that_the_manual_says(daemon):
    table = re.findall(r"^\| (`[A-Z_`, ]+`) \|.*\| (.*) \|$", SERVING.read_text(), re.M)
    named = [(code, retry) for codes, retry in table for code in re.findall(r"\w+", codes)]
    passing = {code for code, retry in named if retry == "yes"}
    lasting, codes = {code for code, _ in named} - passing, []
    assert "RESOURCE_EXHAUSTED" in passing and "INTERNAL" in lasting
    with losing_replies(daemon, codes) as address, Client(address) as client:
        for ask in (lambda: client.predict(ROW).version, lambda: client.describe().version):
            codes += passing
            assert ask() == daemon.status()["version"] and not codes
        for code in lasting:
            codes.append(code)
            with pytest.raises(ClickdError) as failure:
                client.predict(ROW)
            assert failure.value.code == code


def test_a_requests_timeout_ends_its_retries(tmp_path):
    with Client(f"unix:{tmp_path}/none", retry_for=1e9) as client, pytest.raises(TransientError):
        client.predict(ROW, timeout=0.2)


def test_final_weights_get_no_sampling_rate(serve, clickd, checkpoint, redis):
    sampling = ("--set=feedback.negative_sample_rate=0.25", LONG_WINDOW)
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url, *sampling)
    with Client(daemon.address) as client, RedisFeedback(redis.url, model="shop") as stream:
        client.send_labels(ROW, [0], weights=[3])
        client.send_labels(ROW, [0], weights=[3], weights_are_final=True)
        stream.send_impressions(ROW, ["imp"], weights=[5], weights_are_final=True)
    daemon.wait_for(impressions_waiting=1)
    close_windows(daemon)
    daemon.wait_for(impressions_waiting=0)
    lines = clickd.run("export", "--state", daemon.state).stdout.splitlines()
    assert [json.loads(line)["weight"] for line in lines] == [12, 3, 5]


def test_a_client_outlives_a_frozen_and_a_restarted_daemon(daemon, monkeypatch):
    address = daemon.address
    monkeypatch.setattr("support.daemon.ANY_PORTS", ("--listen", address, *ANY_PORTS[2:]))
    with Client(address, model="shop", retry_for=wire.CALL_SECONDS) as client:
        assert client.describe().settings["features"][0]["name"] == "price"
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(DeadlineExceededError, match="did not answer Predict in time"):
                while True:  # the signal takes a moment
                    client.predict(ROW, timeout=0.05)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        daemon.kill()
        with ThreadPoolExecutor(1) as pool:
            receipt = pool.submit(client.send_labels, ROW, [1])
            daemon.start()
            assert receipt.result().accepted == 1
    with Client(address, model="other") as client, pytest.raises(NotFoundError):
        client.send_labels(ROW, [1])


def test_bad_outcomes_never_reach_redis(redis):
    with RedisFeedback(redis.url, stream="clicks") as stream:
        for send, message in [
            (lambda: stream.send_labels(ROW * 2, [1, None]), "row 1: labels: the label is missing"),
            (lambda: stream.send_labels(ROW, pd.array([None], "Int64")), "the label is missing"),
            (lambda: stream.send_labels(ROW, None), "labels: give a list"),
            (lambda: stream.send_labels(ROW, [0.5]), "0.5 is not a label"),
            (lambda: stream.send_labels(ROW, ["0_1"]), "'0_1' is not a number"),
            (lambda: stream.send_labels(ROW, [1, 0]), "there are 2 labels for 1 rows"),
            (lambda: stream.send_labels(ROW, "click"), "have no column 'click'"),
            (lambda: stream.send_labels(ROW, [1], weights=[-1]), "-1 is not a weight"),
            (lambda: stream.send_labels(ROW, [1], batch_id=""), "batch_id: the id is missing"),
            (lambda: stream.send_impressions(ROW, [""]), "row 0: impression_ids: the id is miss"),
            (lambda: stream.send_clicks(["a", None]), "row 1: click ids: the id is missing"),
        ]:
            with pytest.raises(InvalidArgumentError, match=re.escape(message)):
                send()
        assert redis("XLEN", "clicks") == 0
        entry = stream.send_clicks("imp-1")
    [[found, (field, payload)]] = redis("XRANGE", "clicks", "-", "+")
    assert (found.decode(), field) == (entry, b"pb")
    assert wire.Feedback.FromString(payload).click_ids == [b"imp-1"]


def test_the_ways_to_name_redis_and_its_failures(redis):
    def send(way):
        with RedisFeedback(way, stream="clicks", retry_for=0) as stream:
            stream.send_clicks(1)

    own = redis_py.Redis("127.0.0.1", redis.port, decode_responses=True)
    send(own)
    for silent in (own.pipeline(), redis_py.asyncio.Redis.from_url(redis.url)):
        with pytest.raises(InvalidArgumentError, match="not a pipeline or asyncio's"):
            send(silent)
    own.close()
    with pytest.raises(InvalidArgumentError, match="the Redis URL must look like"):
        send(f"127.0.0.1:{redis.port}")

    redis("CONFIG", "SET", "requirepass", "s/cret")
    with_password = redis.url.replace("//", "//s%2Fcret@")
    send(with_password)
    assert redis("XLEN", "clicks") == 2
    for wrong in (redis.url, redis.url.replace("//", "//:other@")):
        with pytest.raises(UnauthenticatedError):
            send(wrong)
    redis("CONFIG", "SET", "maxmemory", "1")
    with pytest.raises(ResourceExhaustedError):
        send(with_password)
    with pytest.raises(UnavailableError):
        send(f"unix://{redis.folder}/absent")


def failure_of(redis):
    with RedisFeedback(redis.url, stream="clicks", retry_for=0) as stream:
        try:
            stream.send_clicks(1)
        except ClickdError as error:
            return error
    return None


def test_the_refusals_of_redis_that_pass_are_transient(redis, tmp_path):
    redis("SET", "clicks", "no stream")
    assert isinstance(failure_of(redis), FailedPreconditionError)
    redis("DEL", "clicks")

    redis("CONFIG", "SET", "min-replicas-to-write", "1")
    failure = failure_of(redis)
    assert isinstance(failure, UnavailableError) and "NOREPLICAS" in str(failure)
    redis("CONFIG", "SET", "min-replicas-to-write", "0")

    redis("CONFIG", "SET", "lua-time-limit", "1")
    with socket.create_connection(("127.0.0.1", redis.port)) as other:
        other.sendall(encode(["EVAL", "while true do end", 0]))
        failure = wait_until(lambda: failure_of(redis), "the script")
        redis("SCRIPT", "KILL")
    assert isinstance(failure, UnavailableError) and "BUSY" in str(failure)

    bus = ("--cluster-port", str(free_port()))
    without_slots = RedisServer(tmp_path / "cluster", "--cluster-enabled", "yes", *bus)
    try:
        assert isinstance(failure_of(without_slots), UnavailableError)
    finally:
        without_slots.stop()

"""Health, reflection, status and metrics, read by their stock clients."""

import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import wire
from support.daemon import http_get
from support.metrics import parsed_metrics
from support.traffic import BATCH, make_rows, train

ROWS = make_rows(4 * BATCH)


def test_the_http_probes_answer(daemon):
    assert daemon.http("/healthz") == (200, "ok\n")
    assert daemon.http("/readyz") == (200, "ready\n")
    assert daemon.http("/other")[0] == 404


@pytest.fixture
def address():
    """While it is bound here, only a server that asks for this very port gets it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def test_a_daemon_that_is_still_loading_is_alive_but_not_ready(serve, clickd, checkpoint, address):
    """Its checkpoint's manifest is a pipe, so the start waits for the test."""
    manifest = shutil.copytree(checkpoint, clickd.folder / "slow") / "manifest.json"
    manifest.unlink()
    os.mkfifo(manifest)
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(serve, clickd, "--from", "slow", "--http", address)
        with open(manifest, "wb") as pipe:
            codes = [http_get(address, path)[0] for path in ("/healthz", "/readyz", "/metrics")]
            pipe.write((checkpoint / "manifest.json").read_bytes())
    assert codes == [200, 503, 503]
    assert starting.result().http("/readyz")[0] == 200


def test_grpc_health_reports_serving_and_then_the_stop(daemon):
    health = pytest.importorskip("grpc_health.v1.health_pb2", reason="needs grpcio-health-checking")
    from grpc_health.v1.health_pb2_grpc import HealthStub

    request, states = health.HealthCheckRequest, health.HealthCheckResponse
    with wire.open_channel(daemon.address) as channel:
        stub = HealthStub(channel)
        assert stub.Check(request(service="clickd.v1.Predictor")).status == states.SERVING
        assert wire.refusal(stub.Check, request(service="other"))[0] == "NOT_FOUND"
        watch = stub.Watch(request(), timeout=wire.CALL_SECONDS)
        assert next(watch).status == states.SERVING
        daemon.stop()
        assert next(watch).status == states.NOT_SERVING


def test_reflection_describes_the_services_and_admin_is_not_on_the_network(daemon):
    reflection = pytest.importorskip(
        "grpc_reflection.v1alpha.proto_reflection_descriptor_database",
        reason="needs grpcio-reflection",
    )
    public = reflection.ProtoReflectionDescriptorDatabase(daemon.channel)
    assert {"clickd.v1.Predictor", "grpc.health.v1.Health"} <= set(public.get_services())
    assert "clickd.v1.Admin" not in public.get_services()
    [service] = public.FindFileContainingSymbol("clickd.v1.Predictor").service
    assert [method.name for method in service.method] == ["Predict", "SendFeedback", "Describe"]
    pause = wire.method(daemon.channel, "clickd.v1.Admin/Pause")
    assert wire.refusal(pause, b"")[0] == "UNIMPLEMENTED"


def test_describe_names_the_serving_models_features(daemon):
    reply = daemon.call("Describe", b"")
    features = json.loads(reply.settings_json)["features"]
    assert [feature["name"] for feature in features] == ["price", "user", "item", "tags"]
    assert reply.version == daemon.status()["version"]


def test_status_shows_the_figures_of_the_same_training_offline(daemon_on_each_device, checkpoint):
    daemon = daemon_on_each_device
    daemon.learn(ROWS)
    status, expected = daemon.command("status"), train(daemon.clickd, ROWS, "--from", checkpoint)
    assert (status["step"], status["rows"]) == (expected["step"], expected["rows"])
    assert status["device"] == daemon.clickd.device
    for figure in ("examples", "auc", "logloss", "calibration"):
        assert status["live"][figure] == pytest.approx(expected[figure], abs=1e-4)


def test_metrics_count_what_happened(daemon):
    daemon.predict(ROWS)
    wire.refusal(daemon.predict, [{"price": "x"}])
    status, metrics = daemon.learn(ROWS), parsed_metrics(daemon)
    assert metrics["clickd_requests_total", "Predict", "OK"] == 1
    assert metrics["clickd_requests_total", "Predict", "INVALID_ARGUMENT"] == 1
    assert metrics["clickd_requests_total", "SendFeedback", "OK"] == 1
    assert metrics["clickd_request_duration_seconds_count", "Predict"] == 2
    assert metrics["clickd_request_duration_seconds_bucket", "Predict", "+Inf"] == 2
    assert metrics["clickd_scores_total",] == metrics["clickd_examples_learned_total",] == 64
    assert metrics["clickd_learning", "running"] == 1
    assert metrics["clickd_live_auc",] == pytest.approx(status["live"]["auc"], abs=1e-6)


def test_odd_feature_names_neither_break_nor_flood_the_metrics(daemon):
    names = ['a"b\\c\nd', "\u00e9" * 200, *(f"name{number}" for number in range(1000))]
    daemon.predict([{"item": 1} | dict.fromkeys(names, 1)])
    metrics = parsed_metrics(daemon)
    counts = [count for key, count in metrics.items() if key[0] == "clickd_unknown_features_total"]
    assert sum(counts) == len(names)
    assert len(counts) < 300

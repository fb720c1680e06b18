"""Clients that share no code with clickd get the scores of `clickd predict`."""

import json
import shutil
import subprocess
import sys

import pytest
from google.protobuf import json_format

from support import wire
from support.program import ROOT
from support.traffic import assert_same_scores, make_rows, offline_scores, write_csv

ROWS = make_rows(100)

GENERATED_CLIENT = """
import sys, grpc
from google.protobuf import json_format
from clickd.v1 import predictor_pb2, predictor_pb2_grpc

request = json_format.Parse(sys.stdin.read(), predictor_pb2.PredictRequest())
with grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)]) as channel:
    print(*predictor_pb2_grpc.PredictorStub(channel).Predict(request).scores)
"""


def run(folder, *command):
    """Runs a client with the request, as JSON, on its standard input."""
    request = json_format.MessageToJson(wire.request(ROWS))
    done = subprocess.run(command, cwd=folder, input=request, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_offline_scores(daemon, checkpoint, scores):
    expected = offline_scores(daemon.clickd, checkpoint, ROWS)
    assert len(set(expected)) > len(ROWS) // 2
    assert_same_scores(daemon.clickd.device, scores, expected)


def test_a_client_generated_from_the_proto_file(daemon_on_each_device, checkpoint, tmp_path):
    pytest.importorskip("grpc_tools", reason="needs grpcio-tools")
    protoc = (sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}")
    run(tmp_path, *protoc, "--python_out=.", "--grpc_python_out=.", "clickd/v1/predictor.proto")
    printed = run(tmp_path, sys.executable, "-c", GENERATED_CLIENT, daemon_on_each_device.address)
    assert_offline_scores(daemon_on_each_device, checkpoint, printed.split())


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl on the PATH")
def test_grpcurl_by_reflection_alone(daemon_on_each_device, checkpoint, tmp_path):
    call = (daemon_on_each_device.address, "clickd.v1.Predictor/Predict")
    reply = json.loads(run(tmp_path, "grpcurl", "-plaintext", "-d", "@", *call))
    assert_offline_scores(daemon_on_each_device, checkpoint, reply["scores"])


def test_grpcio_with_a_descriptor_set(daemon_on_each_device, checkpoint):
    assert_offline_scores(daemon_on_each_device, checkpoint, daemon_on_each_device.scores(ROWS))


def test_predict_with_a_server(daemon_on_each_device, checkpoint, tmp_path):
    daemon = daemon_on_each_device
    rows = make_rows(600)  # several requests
    scores = daemon.clickd.predict("--server", daemon.address, write_csv(tmp_path / "a.csv", rows))
    assert_same_scores(
        daemon.clickd.device, scores, offline_scores(daemon.clickd, checkpoint, rows)
    )

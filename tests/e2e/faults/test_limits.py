"""Small inputs that ask for endless memory or time are refused within a cap on both."""

import gzip
import json
import resource
import shutil
import struct

import grpc
import pyarrow as pa
import pytest

from support import wire
from support.program import sanitized
from support.traffic import make_rows

MIB = 1 << 20
HEADER = b"label,price,user,item,tags\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FEATURE = "features: [{name: a, type: id}]\n"


def line_of_4_gib(compress):
    return compress(HEADER) + 4096 * compress(MIB * b"1")


FILES = {
    "gzip": (lambda: line_of_4_gib(gzip.compress), "4 MiB"),
    "zstd": (lambda: line_of_4_gib(lambda text: pa.compress(text, "zstd", asbytes=True)), "4 MiB"),
    "an open quote": (lambda: HEADER + b'1,"' + 5 * MIB * b"\n", "not closed"),
    "endless cells": (lambda: HEADER + MIB * b",", "cells"),
    "deep JSON": (lambda: b'{"label": 1, "item": 1, "x": ' + MIB * b"[", "deep"),
}
CONFIGS = {
    "aliases": (ALIASES, "too many"),
    "nesting": ("features: " + MIB * "[", "deep"),
    "indentation": ("a:\n" + MIB * "- ", "deep"),
    "anchors": ("a: [" + ",".join(f"&{n} a" for n in range(300_000)) + "]", "too many"),
    "keys": ("".join(f"k{n}: 1\n" for n in range(99_000)), "too many"),
    "a range": ("features: [{name: a1..a999999999, type: id}]", "features"),
    "a network": (FEATURE + f"model: {{hidden: {32 * [16384]}}}", "weights"),
    "a batch": (FEATURE + "train: {batch_size: 4000000000}", "batch_size"),
}


def capped():
    """A sanitizer reserves terabytes, and is slow."""
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not sanitized():
        resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))


pytestmark = pytest.mark.bulky


@pytest.mark.parametrize("name", FILES)
def test_a_data_file(clickd, checkpoint, name):
    make, cause = FILES[name]
    (clickd.folder / "data").write_bytes(make())
    message = clickd.error("eval", checkpoint, "data", preexec_fn=capped)
    assert message.startswith("clickd: data:") and cause in message


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config(clickd, name):
    text, cause = CONFIGS[name]
    (clickd.folder / "c.yaml").write_text(text)
    words = ["train", "-c", "c.yaml", "-", "--out=m"]
    assert cause in clickd.error(*words, input="label,a\n1,1\n", status=2, preexec_fn=capped)


def test_a_checkpoint(clickd, checkpoint):
    folder = shutil.copytree(checkpoint, clickd.folder / "large")
    (folder / "dense.safetensors").write_bytes(struct.pack("<Q", 1 << 60))
    assert "dense.safetensors" in clickd.error("inspect", folder, preexec_fn=capped)
    with open(folder / "manifest.json", "w") as file:
        file.truncate(1 << 40)
    assert "manifest.json" in clickd.error("inspect", folder, preexec_fn=capped)


def test_requests(daemon):
    def refusal(**fields):
        return wire.refusal(daemon.call, "Predict", wire.PredictRequest(**fields))[1]

    tags = wire.Column(name="tags", ids=[1] * 100_000, lengths=[100_000])
    assert "65536" in refusal(rows=2**32 - 1, context=[tags])
    assert "ids" in refusal(rows=65_536, context=[tags])
    strangers = [wire.Column(name=str(n)) for n in range(200_000)]
    assert "none of the model's features" in refusal(rows=1, context=strangers)
    assert "larger than max" in refusal(model=17 * MIB * "m")
    predict = wire.method(daemon.channel, "clickd.v1.Predictor/Predict")
    rows, bomb = make_rows(5000), wire.PredictRequest(model=300 * MIB * "m")
    for way in (grpc.Compression.Gzip, grpc.Compression.Deflate):
        assert predict(wire.request(rows), compression=way) == daemon.predict(rows)
    assert "larger than max" in wire.refusal(predict, bomb, compression=grpc.Compression.Gzip)[1]
    for path in ("/v1/predict", "/v1/feedback", "/v2/models/shop/infer"):
        assert daemon.post(path, '{"features": {"x": ' + MIB * "[")[0] == 400
    tensor = {"name": "item", "datatype": "INT64", "shape": [65536, 4_000_000_000], "data": []}
    assert daemon.post("/v2/models/shop/infer", json.dumps({"inputs": [tensor]}))[0] == 400

    with open(f"/proc/{daemon.process.pid}/status") as status:
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert sanitized() or peak_kib < 256 * 1024
    assert len(daemon.scores(make_rows(3))) == 3

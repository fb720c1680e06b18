"""Sound inputs for each fuzzer, as (the byte that chooses the parser, the bytes to parse)."""

import gzip
import json
import re
import struct

import pyarrow as pa
from offline import writers

from support import wire
from support.impressions import clicks, impressions, json_click, json_impression
from support.program import ROOT
from support.traffic import json_event, make_rows

CONFIG = """\
name: shop
features:
  - {name: user, type: id, context: true}
  - {name: price, type: number}
  - {name: item, type: id}
  - {name: tags, type: sequence, table: item, target: item, max_length: 3}
model: {type: din, dim: 2, hidden: [2], attention: [2]}
train: {admit_after: 2}
"""
HEADLESS = CONFIG + "data: {columns: [label, price, user, item, tags]}\n"
ROWS = make_rows(4)
FEATURES = [{k: v for k, v in row.items() if k != "label"} for row in ROWS]


def files(folder):
    text = writers.as_csv(ROWS)
    headless = writers.as_csv(ROWS, "\t").split(b"\n", 1)[1]
    forms = [text, gzip.compress(text, mtime=0), pa.compress(text, "zstd", asbytes=True)]
    forms += [text.decode().encode("utf-16"), b"sep=;\n" + writers.as_csv(ROWS, ";")]
    forms += [b"1 0:1:2.5 1:7:1 2:8:1 3:9:1 3:2:1\n", b"1\ndata.csv\n"]
    forms += [b"1 2 0.5 't|user:2 a |item b price:2.5 c:d :3\n-1 |tags 1 2\n", b"shared |user a\n"]
    forms += [b"# note\n+1:2 qid:1 3:0.5 7:1 # a\n-1 3:2\n"]
    forms += [b"1\ngone.parquet\n", b"1\n.\0.parquet\n"]
    for write in (
        writers.as_json_lines,
        writers.as_events,
        writers.as_tfrecord,
        writers.as_ofrecord,
    ):
        forms.append(write(ROWS))
    return [(0, form) for form in forms] + [(1, headless), (2, text), (3, headless)]


def events(folder):
    texts = [json_event(ROWS[0], batch_id="b"), json_impression(ROWS[1], "i"), json_click("i")]
    texts += ['{"label": 0}', """{"label": 1, "features": {"Tags": {"a|['b']": 0.5}}}"""]
    messages = [wire.feedback(ROWS, batch_id=b"b"), impressions(ROWS, "abcd"), clicks("ab")]
    return [(0, t.encode()) for t in texts] + [(1, m.SerializeToString()) for m in messages]


def requests(folder):
    inputs = [
        {"name": "user", "datatype": "BYTES", "shape": [1], "data": ["u1"]},
        {"name": "price", "datatype": "FP32", "shape": [2, 1], "data": [[1.5], [2]]},
        {"name": "tags", "datatype": "INT64", "shape": [2, 2], "data": [1, -1, 2, 3]},
        {"name": "item", "datatype": "INT32", "shape": [2], "data": [4, 5]},
    ]
    raw = [b"\2\0\0\0u1", struct.pack("<2f", 1, 2), struct.pack("<4q", 1, -1, 2, 3), bytes(8)]
    described = [{k: v for k, v in each.items() if k != "data"} for each in inputs]
    infer = wire.MESSAGES["inference.ModelInferRequest"]
    typed = infer(inputs=[described[3] | {"contents": {"int_contents": [4, 5]}}])
    as_raw = infer(inputs=described, raw_input_contents=raw, outputs=[{"name": "scores"}])
    as_raw.parameters["padding_id"].int64_param = -1
    sizes = [{"parameters": {"binary_data_size": len(each)}} for each in raw]
    head = json.dumps({"inputs": [a | b for a, b in zip(described, sizes, strict=True)]}).encode()
    candidates = [{k: v for k, v in row.items() if k != "user"} for row in FEATURES]
    return [
        (0, wire.request(ROWS).SerializeToString()),
        (1, json.dumps({"context": {"user": 7}, "candidates": candidates}).encode()),
        (1, json.dumps({"model": "shop", "features": FEATURES[0]}).encode()),
        (2, typed.SerializeToString()),
        (2, as_raw.SerializeToString()),
        (3, b"\n" + json.dumps({"inputs": inputs, "parameters": {"missing_id": 4}}).encode()),
        (3, b"%d\n" % len(head) + head + b"".join(raw)),
    ]


def config(folder):
    examples = [path.read_bytes() for path in sorted((ROOT / "ops/examples").glob("*.yaml"))]
    stored = json.loads((folder / "model/manifest.json").read_text())["settings"]
    return [(0, text) for text in [*examples, json.dumps(stored).encode()]] + [
        (1, b"features.item.hash_size=100"),
        (1, b"train.optimizer={type: ftrl, lr: 0.1}"),
        (2, b"redis://user:p%40ss@[::1]:6379,b:1/2"),
        (2, b"rediss+sentinel://a:1/ads/1?cacert=x&sentinel_password=y"),
        (3, b"2026-01-02T03:04:05.678+01:00"),
        (3, b"90m"),
    ]


def checkpoint(folder):
    names = [
        "manifest.json",
        "dense.safetensors",
        "table-0000.safetensors",
        "sightings.safetensors",
    ]
    manifest, *tensors = [(folder / "model" / name).read_bytes() for name in names]
    blank = re.sub(rb'("manifest_xxh3": ")\w+', rb"\g<1>" + 16 * b"0", manifest)
    return list(enumerate([blank, *tensors]))

"""Random examples, spelt at random, give the same bits in every file format and by every request.

CLICKD_LONG=1 tries more seeds.
"""

import json
import os
import random

import numpy as np
import pandas as pd
import pytest
import tritonclient.grpc
import tritonclient.http
from clickd import Client, encode_id
from offline import writers
from spellings import CONFIG, LISTS, SINGLES, Speller, features_of, make_examples
from tritonclient.utils import np_to_triton_dtype

from support import wire
from support.wire import Column, Feedback, PredictRequest

SEEDS = range(40 if os.environ.get("CLICKD_LONG") else 3)
ROWS = 96


def files_of(examples, speller):
    """The content of a file in each format, and the flags that it needs."""

    def cells():
        return speller.rows(examples, speller.cell)

    def loose():
        return speller.rows(examples, speller.loose)

    yield "csv", writers.as_csv(cells()), []
    yield "utf-16", writers.as_csv(cells(), "\t").decode().encode("utf-16"), []
    yield (
        "cp1252",
        writers.as_csv(cells()).decode().encode("cp1252"),
        ["--set=data.encoding=cp1252"],
    )
    yield "jsonl", writers.as_json_lines(loose()), []
    yield "events", writers.as_events(loose()), []
    yield "parquet", writers.as_parquet(speller.typed_rows(examples)), []
    yield "tfrecord", writers.as_tfrecord(speller.typed_rows(examples)), []
    yield "ofrecord", writers.as_ofrecord(speller.typed_rows(examples)), []


def signed(value):
    return (encode_id(value) + 2**63) % 2**64 - 2**63


def binary_columns(examples):
    """Hashed by the client, with weights in their own field, and fractions as 32-bit floats."""
    for name in [*SINGLES, *LISTS, "terms"]:
        lists = [row[name] for row in examples]
        lists = [v if isinstance(v, list | dict) else writers.as_list(v) for v in lists]
        values = [value for each in lists for value in each]
        column = Column(name=name, lengths=map(len, lists))
        if name in ("size", "price"):
            column.numbers.extend(values)
        else:
            column.ids.extend(map(signed, values))
        if name == "terms":
            column.weights.extend(weight for each in lists for weight in each.values())
        yield column


def tensors_of(examples, speller):
    rows = speller.rows(examples, speller.cell)
    tensors = {
        name: np.array([row[name].encode() for row in rows], object)
        for name in features_of(rows[0])
        if name.lower() not in ("history", "size", "item")
    }
    tensors["history"] = np.array([(row["history"] + [0] * 6)[:6] for row in examples])
    tensors["size"] = np.array([row["size"] for row in examples], np.float32)
    tensors["item"] = np.array([row["item"] for row in examples], np.float64)
    return tensors


def kserve_scores(module, address, tensors, **how):
    inputs = []
    for name, array in tensors.items():
        inputs.append(module.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array, **how)
    with module.InferenceServerClient(address) as client:
        return client.infer("default", inputs).as_numpy("scores")


def replies_to(daemon, examples, speller):
    """The scores by each request path."""
    loose = [features_of(row) for row in speller.rows(examples, speller.loose)]
    yield "tokens", daemon.scores(speller.rows(examples, speller.cell))
    request = PredictRequest(rows=len(examples), candidates=binary_columns(examples))
    yield "ids", daemon.call("Predict", request).scores
    yield "json", daemon.post("/v1/predict", json.dumps({"candidates": loose}))[1]["scores"]
    as_context = [json.dumps({"context": row, "candidates": [{}, {}]}) for row in loose]
    yield "context", [daemon.post("/v1/predict", body)[1]["scores"][1] for body in as_context]
    grpc, http = (tritonclient.grpc, daemon.address), (tritonclient.http, daemon.http_address)
    yield "kserve grpc", kserve_scores(*grpc, tensors_of(examples, speller))
    yield "kserve binary", kserve_scores(*http, tensors_of(examples, speller))
    yield "kserve json", kserve_scores(*http, tensors_of(examples, speller), binary_data=False)
    with Client(daemon.address) as client:
        yield "python rows", client.predict(loose).scores
        frame = pd.DataFrame(map(features_of, speller.typed_rows(examples)))
        yield "python frame", client.predict(frame).scores


@pytest.fixture(params=SEEDS)
def case(request, clickd):
    """The examples, a speller, and the digest of `model`, which has learned them as plain JSON."""
    examples = make_examples(request.param, ROWS)
    (clickd.folder / "config.yaml").write_text(CONFIG)
    (clickd.folder / "plain").write_bytes(writers.as_json_lines(examples))
    digest = clickd.json("train", "-c", "config.yaml", "plain", "--out", "model")["digest"]
    return examples, Speller(request.param), digest


def test_every_file_trains_and_scores_the_same(clickd, case):
    examples, speller, digest = case
    expected = clickd.predict("model", "plain").tolist()
    assert len(set(expected)) > 0.9 * ROWS
    for name, content, flags in files_of(examples, speller):
        (clickd.folder / name).write_bytes(content)
        assert clickd.predict("model", name, *flags).tolist() == expected, name
        report = clickd.json("train", "-c", "config.yaml", name, "--out", "again", *flags)
        assert report["digest"] == digest, name


def test_every_request_scores_as_the_file(serve, clickd, case):
    examples, speller, _ = case
    expected = clickd.predict("model", "plain").tolist()
    daemon = serve(clickd, "--from", "model")
    for path, scores in replies_to(daemon, examples, speller):
        assert np.float32(scores).tolist() == expected, path
    for name, content, flags in files_of(examples, speller):
        (clickd.folder / name).write_bytes(content)
        assert clickd.predict("--server", daemon.address, name, *flags).tolist() == expected, name


def test_every_kind_of_feedback_and_its_export_train_as_the_file(serve, clickd, case):
    examples, speller, digest = case
    daemon = serve(clickd, "-c", "config.yaml", "--cold-start")
    parts = [examples[start : start + 20] for start in range(0, ROWS, 20)]
    labels = [[row["label"] for row in part] for part in parts]
    daemon.call("SendFeedback", wire.feedback(speller.rows(parts[0], speller.cell)))
    message = Feedback(rows=20, candidates=binary_columns(parts[1]), labels=labels[1])
    daemon.call("SendFeedback", message)
    events = writers.as_events(speller.rows(parts[2], speller.loose)).decode()
    assert daemon.post("/v1/feedback", events)[0] == 200
    with Client(daemon.address) as client:
        client.send_labels(speller.rows(parts[3], speller.loose), "label")
    (clickd.folder / "fed").write_bytes(writers.as_csv(speller.rows(parts[4], speller.cell)))
    clickd.run("feed", "fed", "--server", daemon.address)
    daemon.wait_for(backlog=0)
    assert daemon.digest() == digest
    daemon.command("export", "--out", "day.jsonl")
    assert clickd.json("train", "-c", "config.yaml", "day.jsonl", "--out=again")["digest"] == digest


def sparse_files_of(examples):
    """The formats whose ids are integers with values."""

    def lines(line, entry):
        return "".join(
            line.format(**row, ids=" ".join(entry.format(*item) for item in row["entries"].items()))
            for row in examples
        )

    yield "vw", lines("{label} |entries {ids} f1:{f1}\n", "{}:{}"), []
    yield "libsvm", lines("{label} 1:{f1} {ids}\n", "{}:{}"), []
    columns = "--set=data.columns=[label, entries, f1]"
    yield "libffm", lines("{label} {ids} 1:0:{f1}\n", "0:{}:{}"), [columns]


@pytest.mark.parametrize("seed", SEEDS)
def test_sparse_text_trains_and_scores_as_json_and_requests(serve, clickd, seed):
    draw = random.Random(seed)
    examples = [
        {
            "label": draw.randrange(2),
            "f1": draw.choice([0, 0.1, -3, 2e10]),
            "entries": {
                index: draw.choice([1, 0, 0.5, -2.25, 1e-05])
                for index in sorted(draw.sample(range(2, 30), draw.randrange(5)))
            },
        }
        for _ in range(ROWS)
    ]
    config = (
        "features: [{name: entries, type: ids}, {name: f1, type: number}]\ntrain: {batch_size: 8}"
    )
    (clickd.folder / "config.yaml").write_text(config)
    words, plain = ("train", "-c", "config.yaml", "-"), writers.as_json_lines(examples).decode()
    digest = clickd.json(*words, "--out", "model", input=plain)["digest"]
    daemon = serve(clickd, "--from", "model")
    body = json.dumps({"candidates": list(map(features_of, examples))})
    expected = np.float32(daemon.post("/v1/predict", body)[1]["scores"]).tolist()
    assert len(set(expected)) > ROWS / 2
    for name, text, flags in sparse_files_of(examples):
        assert clickd.json(*words, "--out=again", *flags, input=text)["digest"] == digest, name
        for source in (["model"], ["--server", daemon.address]):
            assert clickd.predict(*source, "-", *flags, input=text).tolist() == expected, name

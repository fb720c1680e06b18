"""docs/id-vectors.json holds for the program and for the Python package. Go's is in packages/.

Each vector gets a feature of its own, so the id that was made of it is that table's only row.
"""

import json
import re

import numpy as np
import pytest
from clickd import Client, InvalidArgumentError, encode_id

from support import wire
from support.checkpoint import Checkpoint
from support.id_vectors import VECTORS, id_of, row_of, value_of

LOST = r"above 2\^(24|53)|last digits are lost"


@pytest.fixture(params=[False, True], ids=["usual", "verbatim"])
def verbatim(request, clickd):
    """It writes config.yaml too."""
    feature = {"name": f"v0..v{len(VECTORS) - 1}", "type": "id", "verbatim": request.param}
    config = {"features": [feature], "model": {"dim": 1, "hidden": [1]}, "train": {"batch_size": 1}}
    (clickd.folder / "config.yaml").write_text(json.dumps(config))
    return request.param


def split(verbatim, *left_out):
    """By feature, the vectors that are taken and those that are refused."""
    named = {f"v{n}": v for n, v in enumerate(VECTORS) if v["type"] not in left_out}
    refused = {n: named.pop(n) for n in list(named) if id_of(named[n], verbatim) == "error"}
    assert named and refused
    return named, refused


def assert_rows_are(folder, vectors, verbatim):
    checkpoint = Checkpoint.read(folder)
    found = {name: checkpoint.table(name)["ids"].tolist() for name in vectors}
    rows = {name: row_of(vector, verbatim) for name, vector in vectors.items()}
    assert found == {name: [] if row == "missing" else [int(row)] for name, row in rows.items()}


@pytest.fixture
def empty_daemon(serve, clickd, verbatim):
    return serve(clickd, "-c", "config.yaml", "--cold-start")


def save_once_learned(daemon):
    daemon.wait_for(examples_learned=1)
    daemon.command("save", "saved")
    return daemon.clickd.folder / "saved"


def test_encode_id(verbatim):
    def outcome(value):
        try:
            return str(encode_id(value, verbatim=verbatim)).replace("None", "missing")
        except ValueError:
            return "error"

    assert [outcome(value_of(vector)) for vector in VECTORS] == [
        id_of(v, verbatim) for v in VECTORS
    ]


def test_the_daemon_reads_a_clients_id_as_it_does_the_value(empty_daemon, verbatim):
    taken, _ = split(verbatim)
    ids = {name: encode_id(value_of(v), verbatim=verbatim) for name, v in taken.items()}
    with Client(empty_daemon.address) as client:
        signed = {
            n: np.array([i], np.uint64).view(np.int64) for n, i in ids.items() if i is not None
        }
        client.send_labels(signed, [1])
    assert_rows_are(save_once_learned(empty_daemon), taken, verbatim)


def write_json_row(path, vectors):
    def literal(vector):
        text = json.dumps(vector["value"]) if vector["type"] == "text" else vector["value"]
        return {"nan": "NaN", "inf": "1e999"}.get(text, text)

    cells = {f"v{n}": "null" for n in range(len(VECTORS))}
    cells |= {name: literal(vector) for name, vector in vectors.items()}
    path.write_text('{"label": 1, ' + ", ".join(f'"{n}": {v}' for n, v in cells.items()) + "}\n")
    return path


def test_the_program_reading_json(clickd, tmp_path, verbatim):
    taken, refused = split(verbatim, "bytes", "float32")
    words = ("train", "-c", "config.yaml", "--out", "model")
    for name, vector in refused.items():
        assert re.search(
            LOST, clickd.error(*words, write_json_row(tmp_path / name, {name: vector}))
        )
    clickd.run(*words, write_json_row(tmp_path / "row.json", taken))
    assert_rows_are(tmp_path / "model", taken, verbatim)


def stock_feedback(vectors):
    def column(name, value):
        if isinstance(value, np.integer):
            return wire.Column(name=name, ids=[value.view(np.int64)])
        if isinstance(value, np.float32):
            return wire.Column(name=name, numbers=[value])
        return wire.Column(name=name, tokens=[value.encode() if isinstance(value, str) else value])

    columns = [column(name, value_of(vector)) for name, vector in vectors.items()]
    return wire.Feedback(rows=1, candidates=columns, labels=[1])


def test_the_daemon_with_a_stock_client(empty_daemon, verbatim):
    taken, refused = split(verbatim, "float64")
    for name, vector in refused.items():
        _, why = wire.refusal(empty_daemon.call, "SendFeedback", stock_feedback({name: vector}))
        assert re.search(LOST, why)
    empty_daemon.call("SendFeedback", stock_feedback(taken))
    assert_rows_are(save_once_learned(empty_daemon), taken, verbatim)


def as_array(value):
    return np.array([value], object if isinstance(value, str | bytes) else None)


@pytest.mark.parametrize("column", [as_array, lambda value: [value]], ids=["arrays", "lists"])
def test_the_daemon_with_the_python_client(empty_daemon, verbatim, column):
    taken, refused = split(verbatim)
    with Client(empty_daemon.address) as client:
        for name, vector in refused.items():
            with pytest.raises(InvalidArgumentError, match=rf"row 0: feature {name}: .*{LOST}"):
                client.send_labels({name: column(value_of(vector))}, [1])
        client.send_labels({name: column(value_of(v)) for name, v in taken.items()}, [1])
    assert_rows_are(save_once_learned(empty_daemon), taken, verbatim)

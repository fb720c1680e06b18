"""docs/id-vectors.json holds for the program and for the Python package. Go's is in packages/.

Each vector gets a feature of its own, so the id that was made of it is that table's only row.
"""

import json

import numpy as np
import pytest
from clickd import Client, InvalidArgumentError, encode_id

from support import wire
from support.checkpoint import Checkpoint
from support.id_vectors import VECTORS, value_of

CONFIG = f"""\
features: [{{name: v0..v{len(VECTORS) - 1}, type: id}}]
model: {{type: deepfm, dim: 1, hidden: [1]}}
train: {{batch_size: 1}}
"""


def split(*left_out):
    """By feature, the vectors that are taken and those that are refused."""
    named = {f"v{n}": v for n, v in enumerate(VECTORS) if v["type"] not in left_out}
    refused = {name: named.pop(name) for name in list(named) if named[name]["id"] == "error"}
    assert named and refused
    return named, refused


def assert_rows_are(folder, vectors):
    checkpoint = Checkpoint.read(folder)
    found = {name: checkpoint.table(name)["ids"].tolist() for name in vectors}
    assert found == {
        name: [] if vector["id"] == "missing" else [int(vector["id"])]
        for name, vector in vectors.items()
    }


@pytest.fixture
def empty_daemon(serve, clickd):
    (clickd.folder / "config.yaml").write_text(CONFIG)
    return serve(clickd, "-c", "config.yaml", "--cold-start")


def save_once_learned(daemon):
    daemon.wait_for(examples_learned=1)
    daemon.command("save", "saved")
    return daemon.clickd.folder / "saved"


def test_encode_id():
    def outcome(value):
        try:
            return str(encode_id(value)).replace("None", "missing")
        except ValueError:
            return "error"

    assert [outcome(value_of(vector)) for vector in VECTORS] == [v["id"] for v in VECTORS]


def write_json_row(path, vectors):
    def literal(vector):
        text = json.dumps(vector["value"]) if vector["type"] == "text" else vector["value"]
        return {"nan": "NaN", "inf": "1e999"}.get(text, text)

    cells = {f"v{n}": "null" for n in range(len(VECTORS))}
    cells |= {name: literal(vector) for name, vector in vectors.items()}
    path.write_text('{"label": 1, ' + ", ".join(f'"{n}": {v}' for n, v in cells.items()) + "}\n")
    return path


def test_the_program_reading_json(clickd, tmp_path):
    taken, refused = split("bytes", "float32")
    (tmp_path / "config.yaml").write_text(CONFIG)
    words = ("train", "-c", "config.yaml", "--out", "model")
    for name, vector in refused.items():
        assert "above 2^53" in clickd.error(*words, write_json_row(tmp_path / name, {name: vector}))
    clickd.run(*words, write_json_row(tmp_path / "row.json", taken))
    assert_rows_are(tmp_path / "model", taken)


def stock_feedback(vectors):
    def column(name, value):
        if isinstance(value, np.integer):
            return wire.Column(name=name, ids=[value.view(np.int64)])
        if isinstance(value, np.float32):
            return wire.Column(name=name, numbers=[value])
        return wire.Column(name=name, tokens=[value.encode() if isinstance(value, str) else value])

    columns = [column(name, value_of(vector)) for name, vector in vectors.items()]
    return wire.Feedback(rows=1, candidates=columns, labels=[1])


def test_the_daemon_with_a_stock_client(empty_daemon):
    taken, refused = split("float64")
    for name, vector in refused.items():
        _, why = wire.refusal(empty_daemon.call, "SendFeedback", stock_feedback({name: vector}))
        assert "above 2^53" in why
    empty_daemon.call("SendFeedback", stock_feedback(taken))
    assert_rows_are(save_once_learned(empty_daemon), taken)


def as_array(value):
    return np.array([value], object if isinstance(value, str | bytes) else None)


@pytest.mark.parametrize("column", [as_array, lambda value: [value]], ids=["arrays", "lists"])
def test_the_daemon_with_the_python_client(empty_daemon, column):
    taken, refused = split()
    with Client(empty_daemon.address) as client:
        for name, vector in refused.items():
            with pytest.raises(InvalidArgumentError, match=rf"row 0: feature {name}: .*2\^53"):
                client.send_labels({name: column(value_of(vector))}, [1])
        client.send_labels({name: column(value_of(v)) for name, v in taken.items()}, [1])
    assert_rows_are(save_once_learned(empty_daemon), taken)

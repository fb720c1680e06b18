"""With weighted ids, the program's scores and gradients are those of PyTorch's autograd."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from clickd import Client
from clickd.checkpoint import Checkpoint
from clickd.torch import from_config
from offline.golden_cases import GRADIENT_KEEPER, assert_close, assert_tensors_close
from pytorch.fitting import gradients_of, loss_of, tensors_of

from support.traffic import moment

ROWS = 24
FEATURES = [
    {"name": "price", "type": "number", "transform": "none", "use": "both"},
    {"name": "item", "type": "id", "weights": "fit", "use": "both"},
    {"name": "terms", "type": "ids", "use": "both"},
    {"name": "tags", "type": "ids", "pooling": "mean", "weights": "strengths", "use": "both"},
    {"name": "history", "type": "sequence", "target": "item"},
    {"name": "pairs", "type": "cross", "of": ["item", "terms"], "hash_size": 11},
    {"name": "triples", "type": "cross", "of": ["tags", "item", "terms"], "pooling": "mean"},
]


def random_row(chance):
    def some_ids():
        return chance.sample(range(6), chance.randrange(4))

    def weight():
        return chance.choice([0, None, 1, *(chance.uniform(-2, 2) for _ in range(5))])

    tags = some_ids()
    return {
        "label": chance.randrange(2),
        "price": chance.random(),
        "item": chance.randrange(6),
        "fit": weight(),
        "terms": {str(term): weight() for term in some_ids()},
        "tags": tags,
        "strengths": [weight() for _ in tags],
        "history": some_ids(),
    }


@pytest.mark.parametrize("parts", [1, 3], ids=["whole", "micro-batches"])
@pytest.mark.parametrize("architecture", ["wide_deep", "deepfm", "din", "dlrm", "dcn_v2"])
def test_scores_and_one_steps_gradients(clickd, tmp_path, architecture, parts):
    chance = random.Random(1)
    rows = [random_row(chance) for _ in range(ROWS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    train = {"batch_size": ROWS, "micro_batches": parts, "average": False}
    train |= {"optimizer": GRADIENT_KEEPER, "embedding_optimizer": GRADIENT_KEEPER}
    network = {"type": architecture, "dim": 4, "hidden": [6], "activation": "prelu"}
    model = from_config({"features": FEATURES, "model": network, "train": train})
    inputs = model.encode(rows)
    model.grow(inputs)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, 0, 0.25)
    model.to_checkpoint().write(tmp_path / "start")

    scores = model.predict(rows)
    assert_close(clickd.predict("start", "rows.jsonl"), scores, 1e-6)
    unweighted = [row | {"fit": 1, "terms": [*row["terms"]], "strengths": []} for row in rows]
    assert abs(model.predict(unweighted) - scores).max() > 0.01

    clickd.run("train", "--from", "start", "rows.jsonl", "--out", "stepped")
    theirs = {
        name.removesuffix(".exp_avg"): values
        for name, values in tensors_of(Checkpoint.read(tmp_path / "stepped")).items()
        if name.endswith(".exp_avg")
    }
    assert len(theirs) >= len([*model.parameters()]) and theirs["table-0001/vector"].any()
    loss_of(model, inputs).backward()
    ours = gradients_of(model)
    assert_tensors_close(theirs, {name: ours[name] for name in theirs}, 2e-5)


def test_an_export_keeps_the_weights_of_an_id_that_comes_twice(serve, clickd, tmp_path):
    rows = [random_row(random.Random(seed)) for seed in range(ROWS)]
    model = from_config({"features": FEATURES, "model": {"dim": 4}})
    model.grow(model.encode(rows))
    for weights in model.tables.parameters():
        torch.nn.init.normal_(weights, 0, 0.25)
    model.to_checkpoint().write(tmp_path / "start")
    daemon = serve(clickd, "--from", "start")
    terms = pa.array([[(1, 0.5), (1, -2)]], pa.map_(pa.int64(), pa.float32()))
    with Client(daemon.address) as client:
        client.send_labels(rows, "label")
        client.send_labels({"terms": terms}, [1])
        sent = [client.predict(table).scores for table in (rows, {"terms": terms})]
        assert sent[1] == pytest.approx(client.predict([{"terms": {1: -1.5}}]).scores, abs=1e-6)
    moment()
    daemon.command("export", "--out", "day.jsonl")
    assert_close(model.predict(tmp_path / "day.jsonl"), np.concatenate(sent), 1e-6)

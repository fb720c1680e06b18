"""clickd.torch reads each value as the program does, under both sets of value rules."""

import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from clickd.torch import from_checkpoint, from_config
from offline.golden_cases import assert_close

from support.id_vectors import VECTORS

FEATURES = [
    {"name": "one", "type": "id", "weights": "trust"},
    {"name": "exact", "type": "id", "verbatim": True, "missing": ["?", "7.0"]},
    {"name": "many", "type": "ids", "pooling": "mean", "weights": "strengths"},
    {"name": "whole", "type": "ids", "separator": "[]", "missing": ["f", "2.50"]},
    {"name": "history", "type": "sequence", "max_length": 3, "missing": [0], "separator": "::"},
    {"name": "amount", "type": "number", "transform": "log", "missing": [-1, "unknown"]},
    {"name": "size", "type": "number", "transform": "bucket", "missing": [0]},
]
TEXTS = [v["value"] for v in VECTORS if v["type"] == "text" and len(v["value"]) < 40]
WORDS = ["a", "b c", "7", "0", "-1", "2.5", "?", "f", "True", "None", "NULL", "NA", "unknown", " "]
LITERALS = [None, True, False, 0, 7, -1, 2**64 - 1, 2.5, 7.0, 1e-5, 2.0**53, 1e30]
MARKS = [*"[]{}()'\"|,: \\\n", ", ", ": ", "::", "...", "np.int64(", "\\u00e9", "\\x41", "\\t"]


def random_value(chance):
    return chance.choice(chance.choice([TEXTS, WORDS, WORDS, LITERALS]))


def random_cell(chance, value=random_value):
    values = [value(chance) for _ in range(chance.randrange(4))]
    weighted = {str(v): chance.choice([0, 0.5, -2, 1, 1, None]) for v in values}
    noise = "".join(
        chance.choice(chance.choice([MARKS, WORDS])) for _ in range(chance.randrange(8))
    )
    joined = chance.choice(["|", " | ", "::", ", ", " "]).join(map(str, values))
    texts = [str(values), json.dumps(values), str(weighted), joined, noise]
    texts += [
        f"[{joined}]",
        f"{{{joined}}}",
        str(tuple(values)),
        f"({noise})",
        f"[{noise}]",
        f"{{{noise}}}",
    ]
    return chance.choice([value(chance), values, weighted, chance.choice(texts), *texts[-2:]])


def random_row(chance):
    """With one feature, so that a refusal hides no other."""
    feature = chance.choice(FEATURES)
    is_list = feature["type"] in ("ids", "sequence")
    draw = random_cell if is_list or chance.random() < 0.1 else random_value
    row = {"label": 1, feature["name"]: draw(chance)}
    if "weights" in feature and chance.random() < 0.4:
        weights = [chance.choice([0, 0.5, -2, None]) for _ in range(chance.randrange(4))]
        ways = [weights, str(weights), "|".join(map(str, weights)), chance.choice([3, "NA", 1e10])]
        row[feature["weights"]] = chance.choice(ways if is_list else ways[-1:])
    return row


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("rules", [1, 2])
def test_random_values_get_the_programs_ids_scores_and_refusals(clickd, tmp_path, rules):
    chance = random.Random(rules)
    names = [name for f in FEATURES for name in (f["name"], f.get("weights")) if name]
    rows = [dict.fromkeys(names) | random_row(chance) for _ in range(3000)]
    linear = {"type": "wide_deep", "hidden": []}
    config = {"data": {"value_rules": rules}, "features": FEATURES, "model": linear}
    words = (write_lines(tmp_path / "rows.jsonl", rows), "--skip-bad-rows")
    clickd.run("train", "-c", write_lines(tmp_path / "c.yaml", [config]), *words, "--out=m")
    model = from_checkpoint(tmp_path / "m")
    for weights in model.parameters():
        torch.nn.init.uniform_(weights, -0.2, 0.2)
    model.to_checkpoint().write(tmp_path / "m")

    taken = []
    for row, expected in zip(rows, clickd.predict("m", *words), strict=True):
        try:
            score = model.predict([row])[0]
            taken.append(row)
        except ValueError:
            score = np.nan
        assert score == pytest.approx(expected, abs=1e-6, nan_ok=True), row
    assert 0.5 < len(taken) / len(rows) < 0.95
    assert model.grow(model.encode(taken)) == 0
    fresh = from_config(config)
    assert fresh.grow(fresh.encode(taken)) == model.to_checkpoint().rows


def trained(rows, features, network=None, **data):
    model = from_config({"features": features, "model": network, "data": data})
    model.grow(model.encode(rows))
    for weights in model.tables.parameters():
        torch.nn.init.normal_(weights, 0, 0.3)
    return model


def test_each_container_holds_the_same_values():
    model = trained({"x": [1, 0, 0.1, 2**53 + 1]}, [{"name": "x", "type": "ids"}])
    for text, ways in {
        "1,,0": [
            pd.array([True, None, False]),
            pa.array([True, None, False]),
            [np.True_, pd.NaT, "f"],
            np.ma.masked_equal([1, 5, 0], 5),
            np.ma.masked_equal([[1, 5], [5, 5], [5, 0]], 5),
            iter([1, pd.NA, 0]),
        ],
        f"{2**53 + 1},,0": [pa.array([2**53 + 1, None, 0]), pd.array([2**53 + 1, None, 0])],
        "0.1,,1": [np.array([0.1, np.nan, 1], np.float32), torch.tensor([0.1, np.nan, 1])],
    }.items():
        expected = model.predict({"x": text.split(",")})
        assert len(set(expected)) == 3
        for values in ways:
            assert_close(model.predict({"X": values}), expected, 0)
    assert_close(model.predict([{"X": 1}, {"x": 0}]), model.predict(pa.table({"x": [1, 0]})), 0)


def test_only_the_first_rules_take_a_large_32_bit_float():
    features, large = [{"name": "x", "type": "id"}], np.array([2**24], np.float32)
    older = trained({"x": large}, features, value_rules=1)
    assert older.table("x").ids.tolist() == [2**24]
    for values in (large, list(large), pd.array(large), pa.array(large)):
        with pytest.raises(ValueError, match=r"column x: row 0: .* 32-bit float above 2\^24"):
            trained({"x": values}, features)


ITEM = [{"name": "item", "type": "id"}]


def test_a_sampling_rate_is_applied_only_where_it_is_stated():
    model = from_config({"features": ITEM, "data": {"label": "y", "negative_sample_rate": 0.1}})
    rows = [{"y": 0, "item": 1}, {"y": 1, "item": 2}]
    with pytest.raises(ValueError, match=r"give negative_sample_rate=0\.1 if .* or 1 if"):
        model.encode(rows)
    assert model.encode(rows, negative_sample_rate=1).weights.tolist() == [1, 1]
    assert model.encode(rows, negative_sample_rate=0.25).weights.tolist() == [4, 1]
    assert model.encode({"item": [1]}).weights is None

    exported = {"label": 0, "weight": 10, "features": {"item": 1}, "weight_is_final": True}
    assert model.encode([exported]).weights.tolist() == [10]
    mixed = [exported, exported | {"weight_is_final": False}, rows[0]]
    assert model.encode(mixed, negative_sample_rate=0.5).weights.tolist() == [10, 20, 2]


def test_a_row_with_a_count_becomes_its_examples():
    rows = {"label": [2, 0, 0, 1], "n": [3, 2, 0, 1], "item": [1, 2, 3, 4], "w": [1, 3, 1, 1]}
    model = trained(rows, ITEM, count="n", weight="w")
    inputs = model.encode(rows, negative_sample_rate=0.5)
    assert inputs.labels.tolist() == [1, 1, 0, 0, 0, 1]
    assert inputs.weights.tolist() == [1, 1, 2, 6, 6, 1]
    assert model(inputs).equal(model(model.encode({"item": [1, 1, 1, 2, 2, 4]})))
    assert len(model.encode([{"label": 1, "weight": 1, "features": {"item": 1}}])) == 1
    with pytest.raises(ValueError, match="column label: row 0: 4 is not a count from 0 to"):
        model.encode(rows | {"label": [4, 0, 0, 0]})


@pytest.mark.parametrize("rules", [1, 2])
def test_gaps_in_histories_that_are_scored_together(clickd, tmp_path, rules):
    history = {"type": "sequence", "target": "item", "attention": "past", "missing": [0]}
    features = [*ITEM, history | {"name": "a", "max_length": 3}, history | {"name": "b"}]
    chance = random.Random(1)

    def cell():
        values = chance.choices([1, 2, 3, 0, ""], k=chance.randrange(6))
        return chance.choice([values, "|".join(map(str, values))])

    rows = [{"item": 1, "a": cell(), "b": cell()} for _ in range(200)]
    model = trained(rows, features, {"type": "din", "dim": 2, "hidden": []}, value_rules=rules)
    model.to_checkpoint().write(tmp_path / "m")
    expected = clickd.predict("m", write_lines(tmp_path / "rows.jsonl", rows))
    assert expected.std() > 0.01 and len(model.table("item").ids) == 2 + rules
    assert_close(model.predict(rows), expected, 1e-6)

"""Ids with weights. The stage `pytorch` checks their gradients against PyTorch's."""

import json
import random

import numpy as np
import pytest
from format_rows import digest_of, refusal
from writers import as_csv, as_json_lines

CONFIG = """\
features:
  - {name: terms, type: ids, weights: sizes}
  - {name: site, type: id}
  - {name: both, type: cross, of: [terms, site]}
model: {dim: 4, hidden: [8]}
train: {batch_size: 16}
"""
LINEAR = "features: [{name: terms, type: ids, pooling: %s}]\nmodel: {type: wide_deep, hidden: []}"


def make_rows(count):
    """Whether a row is clicked depends on its weights alone."""
    draw = random.Random(3)
    rows = []
    for _ in range(count):
        sizes = [round(draw.uniform(0.1, 2), 2) for _ in "ab"]
        clicked = draw.random() < 1 / (1 + np.exp(4 * (sizes[1] - sizes[0])))
        rows.append({"label": int(clicked), "terms": ["a", "b"], "sizes": sizes, "site": "s"})
    return rows


def as_objects(rows):
    """Each row that has weights holds them in its terms."""
    return as_json_lines(
        row | {"terms": dict(zip(row["terms"], row["sizes"], strict=True)), "sizes": None}
        if row["sizes"]
        else row
        for row in rows
    )


def logits(clickd, *terms):
    lines = "".join(json.dumps({"terms": value}) + "\n" for value in terms)
    scores = clickd.predict("model", "-", input=lines).astype(float)
    return np.log(scores / (1 - scores))


def test_weights_are_learned_from(clickd_on_each_device):
    clickd, rows = clickd_on_each_device, make_rows(2500)
    digest_of(clickd, as_csv(rows[:2000]), config=CONFIG)
    assert clickd.json("eval", "model", "-", input=as_csv(rows[2000:]).decode())["auc"] > 0.9


@pytest.mark.parametrize("pooling", ["sum", "mean"])
def test_a_weight_multiplies_what_its_id_adds(clickd, pooling):
    digest_of(clickd, as_objects(make_rows(500)), config=LINEAR % pooling)
    none, *each, mixed, without = logits(
        clickd, None, "a", "b", {"a": 3, "b": -0.5}, {"a": 1, "b": 0}
    )
    a, b = np.array(each) - none
    assert a > 0.05 > -0.05 > b and without == each[0]
    total = 3.5 if pooling == "mean" else 1
    assert mixed - none == pytest.approx((3 * a - 0.5 * b) / total, abs=1e-5)


@pytest.mark.parametrize("setting", ["shuffle=false", "shuffle=true", "micro_batches=3"])
def test_each_way_to_give_weights_trains_the_same_bits(clickd, setting):
    rows = [
        row | {"sizes": []} if i < 300 or i % 90 < 40 else row
        for i, row in enumerate(make_rows(700))
    ]
    ones = [row | {"sizes": row["sizes"] or [1, 1]} for row in rows]
    texts = [row | {"terms": str(row["terms"]), "sizes": str(row["sizes"])} for row in rows]
    files = [as_csv(rows), as_csv(ones), as_csv(texts), as_json_lines(rows), as_objects(rows)]
    flag = f"--set=train.{setting}"
    assert len({digest_of(clickd, content, flag, config=CONFIG) for content in files}) == 1
    unweighted = as_csv([row | {"sizes": []} for row in rows])
    assert digest_of(clickd, unweighted, flag, config=CONFIG) != digest_of(
        clickd, files[0], flag, config=CONFIG
    )


def test_a_missing_id_takes_its_weight_with_it(clickd):
    def digest(terms, sizes):
        content = f"label,site,terms,sizes\n1,s,{terms},{sizes}\n0,s,c,1\n"
        return digest_of(clickd, content.encode(), config=CONFIG)

    plain = digest("a|b", "2|3")
    assert digest("a||NULL|b", "2|7|8|3") == digest("a|b|", "2|3") == plain
    assert digest("a|b", "2|3|0|0") == digest("a|z|b", "2|0|3") == plain


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ("2", "has 2 ids, but sizes has 1 weights"),
        ("2|3|4", "has 2 ids, but sizes has 3 weights"),
        ("2|many", '"many" is not a number'),
        ("2|inf", "not finite"),
        ("2|1e10", "its size may be up to 1e+09"),
    ],
)
def test_weights_that_do_not_fit_are_refused_by_their_line(clickd, sizes, cause):
    content = f"label,site,terms,sizes\n0,s,c,1\n1,s,a|b,{sizes}\n".encode()
    message = refusal(clickd, content, config=CONFIG)
    assert "data:3: column terms" in message and cause in message


def test_only_ids_take_weights(clickd):
    config = "features: [{name: terms, type: sequence}]"
    content = b'{"label": 1, "terms": {"a": 2}}\n'
    assert "only the types id and ids take" in refusal(clickd, content, config=config)


def test_a_column_of_floats_may_be_both_ids_and_the_weights_of_others(clickd):
    config = "features: [{name: terms, type: ids, weights: stars}, {name: stars, type: ids}]"
    rows = [{"label": i % 2, "terms": ["a", "b"], "stars": [4.5, -1.0 - i]} for i in range(4)]
    from_json, from_csv = (
        digest_of(clickd, write(rows), config=config) for write in (as_json_lines, as_csv)
    )
    assert from_json == from_csv

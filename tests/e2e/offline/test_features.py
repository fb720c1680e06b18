"""What each kind of feature means, seen in the rows that training makes and in the scores."""

import random

import numpy as np
import pytest
import safetensors.numpy
from made_up import MASK, mix, train, training_error

from support.checkpoint import Checkpoint

HISTORY = """\
features:
  - {name: item, type: id}
  - {name: history, type: sequence, target: item, max_length: 50}
model: {type: din, dim: 4, hidden: [8], attention: [6], norm_group: 8}
train: {batch_size: 16}
"""


def config_of(*features, model="{type: wide_deep, dim: 4, hidden: [4]}"):
    return f"features: [{', '.join(features)}]\nmodel: {model}\n"


def table(clickd, number):
    return safetensors.numpy.load_file(clickd.folder / "model" / f"table-{number:04}.safetensors")


def counts(clickd, number):
    rows = table(clickd, number)
    return dict(zip(rows["ids"].tolist(), rows["count"].tolist(), strict=True))


def histories(count):
    draw = random.Random(3)
    lines = ["label,item,history"]
    for _ in range(count):
        item, history = draw.randrange(20), draw.choices(range(20), k=draw.randrange(6))
        lines.append(f"{int(item in history)},{item},{'|'.join(map(str, history))}")
    return "\n".join(lines)


def scores(clickd, *lines, header="item,history"):
    return clickd.predict("model", "-", input="\n".join([header, *lines]))


@pytest.mark.parametrize(("sharing", "rows"), [("", 2), (", table: a", 1)])
def test_id_12_in_two_features_is_two_rows_unless_they_share_a_table(clickd, sharing, rows):
    config = config_of("{name: a, type: id}", f"{{name: b, type: id{sharing}}}")
    assert train(clickd, "label,a,b\n1,12,12\n", config=config)["rows"] == rows
    assert counts(clickd, 0) == {12: 3 - rows}


def test_a_hash_size_bounds_the_table(clickd):
    config = config_of("{name: a, type: id, hash_size: 7}")
    train(clickd, "label,a\n" + "".join(f"1,{n}\n" for n in range(500)), config=config)
    expected = np.bincount([mix(n) % 7 for n in range(500)])
    assert counts(clickd, 0) == dict(enumerate(expected))


def test_buckets_are_two_to_a_doubling_and_a_missing_number_has_none(clickd):
    values = ["0", "-0", "1", "2", "3", "4", "5", "6", "7", "8", "11", "-1", "0.3", "", "nan"]
    config = config_of("{name: x, type: number, transform: bucket}")
    train(clickd, "label,x\n" + "".join(f"1,{value}\n" for value in values), config=config)
    assert list(counts(clickd, 0).values()) == [2, 1, 1, 1, 1, 2, 2, 2, 1]


def test_a_number_gives_by_default_a_fine_and_a_coarse_bucket_or_one_for_missing(clickd):
    train(clickd, "label,x\n1,2\n0,3\n1,\n0,0\n", config=config_of("{name: x, type: number}"))
    fine, coarse, missing = {0: 1, 256: 1, 257: 1}, {2**16: 1, 2**16 + 64: 2}, {2**17: 1}
    assert counts(clickd, 0) == fine | coarse | missing


def test_a_number_is_standardised_by_the_signed_logs_of_the_values_that_came(clickd):
    values = np.random.default_rng(1).normal(50, 100, 200).round()
    data = "label,x\n1,\n" + "".join(f"{n % 2},{x}\n" for n, x in enumerate(values))
    train(clickd, data, config=config_of("{name: x, type: number}"))
    dense = Checkpoint.read(clickd.folder / "model").file("dense")
    logs = np.sign(values) * np.log1p(np.abs(values))
    saved = [dense[f"numbers.{name}"].item() for name in ("mean", "deviation", "count")]
    assert saved == pytest.approx([logs.mean(), logs.std(), 200], rel=1e-5)


def test_a_bucket_counts_the_boundaries_up_to_its_value(clickd):
    config = config_of("{name: x, type: number, transform: bucket, boundaries: [-1, 0.1, 18]}")
    train(clickd, "label,x\n1,-5\n1,-1\n1,0\n1,0.1\n1,17.9\n1,18\n", config=config)
    assert counts(clickd, 0) == {0: 1, 1: 2, 2: 2, 3: 1}


def test_a_cross_has_an_id_for_each_combination_and_none_if_a_part_is_missing(clickd):
    cross = "{name: ab, type: cross, of: [a, b], use: wide}"
    config = config_of(cross, "{name: a, type: ids}", "{name: b, type: ids}")
    train(clickd, "label,a,b\n1,1|2,1|2|3\n0,1,\n0,2,1\n", config=config)
    expected = {mix(mix(mix(mix(1) + a & MASK)) + b & MASK): 1 for a in (1, 2) for b in (1, 2, 3)}
    expected[mix(mix(mix(mix(1) + 2 & MASK)) + 1 & MASK)] = 2
    assert counts(clickd, 0) == expected
    assert "vector" not in table(clickd, 0)


def test_a_cross_of_long_lists_is_refused_by_its_line(clickd):
    config = config_of("{name: a1..a2, type: ids}", "{name: ab, type: cross, of: [a1..a2]}")
    many = "|".join(map(str, range(200)))
    message = training_error(clickd, f"label,a1,a2\n1,1,1\n1,{many},{many}\n", config=config)
    assert "data.csv:3: column ab: crossing gives 40000 ids" in message


def test_a_sequence_keeps_its_newest_ids(clickd):
    config = config_of("{name: h, type: sequence, max_length: 2}")
    train(clickd, "label,h\n1,1|2|3|4\n1,5\n", config=config)
    assert counts(clickd, 0) == {3: 1, 4: 1, 5: 1}


@pytest.mark.parametrize("architecture", ["din", "wide_deep"])
def test_empty_histories_pool_to_zero(clickd_on_each_device, architecture):
    clickd = clickd_on_each_device
    config = HISTORY.replace("din", architecture).replace("target:", "table: history, target:")
    if architecture != "din":
        config = config.replace("attention: [6], ", "")
    train(clickd, histories(64), config=config)
    lines = ["4,1", "4,", "4,2|3", "4,"]
    before = scores(clickd, *lines)
    saved = Checkpoint.read(clickd.folder / "model")
    deaf = saved.tensors["dense/deep.0.weight"].copy()
    deaf[:, 4:] = 0
    saved.changed({"dense/deep.0.weight": deaf}).write(clickd.folder / "model")
    assert list(scores(clickd, *lines) == before) == [False, True, False, True]


def test_a_batch_in_which_every_history_is_empty_is_learned(clickd_on_each_device):
    report = train(clickd_on_each_device, "label,item,history\n" + "1,2,\n" * 20, config=HISTORY)
    assert (report["step"], report["steps_skipped"]) == (2, 0)


def test_a_short_history_scores_the_same_alone_and_beside_a_long_one(clickd_on_each_device):
    clickd = clickd_on_each_device
    train(clickd, histories(64), config=HISTORY)
    long = "7," + "|".join(str(n % 20) for n in range(50))
    alone, beside = scores(clickd, "4,4|9")[0], scores(clickd, long, "4,4|9", long)[1]
    assert abs(alone - beside) <= (1e-6 if clickd.device == "cuda" else 0)


def test_context_features_come_first_wherever_the_config_has_them(clickd):
    data = "label,a,b\n" + "".join(f"{n % 2},{n % 3},{n % 5}\n" for n in range(200))
    first, last = "{name: a, type: id, table: t}", "{name: b, type: id, table: t, context: true}"
    digest = train(clickd, data, config=config_of(first, last))["digest"]
    assert digest == train(clickd, data, config=config_of(last, first))["digest"]
    plain = last.replace("true", "false")
    assert digest != train(clickd, data, config=config_of(first, plain))["digest"]


def test_eval_uses_a_served_features_logged_value(clickd):
    data = "label,ad,position\n" + "".join(f"{n % 2},{n % 3},{n % 2}\n" for n in range(999))
    config = config_of("{name: ad, type: id}", "{name: position, type: id, serve_as: 1}")
    train(clickd, data, config=config)
    assert clickd.json("eval", "model", "-", input=data)["auc"] == 1
    served = scores(clickd, "1,0", "1,1", header="ad,position")
    assert served[0] == served[1] == scores(clickd, "1", header="ad")[0]


A, B, N = "{name: a, type: id}", "{name: b, type: id}", "{name: n, type: number, transform: log}"


@pytest.mark.parametrize(
    ("features", "model", "cause"),
    [
        ([A, "{name: x, type: cross, of: [a]}"], "{}", "a list of 2 to 8 features"),
        ([A, "{name: x, type: cross, of: [a, z]}"], "{}", 'feature x: there is no feature "z"'),
        ([A, N, "{name: x, type: cross, of: [a, n]}"], "{}", "give it `transform: auto` or"),
        ([A, "{name: x, type: cross, of: [a, x]}"], "{}", "x is a cross itself"),
        ([A, B, "{name: x, type: cross, of: [a, b], context: true}"], "{}", "because a is not"),
        (["{name: h, type: sequence, target: h}"], "{}", "must not be a sequence"),
        (["{name: a, type: id, max_length: 3}"], "{}", "only a sequence has"),
        (["{name: n, type: number, transform: log, dim: 3}"], "{}", "a number has no table"),
        (["{name: n, type: number, transform: bucket, boundaries: [2, 1]}"], "{}", "must rise"),
        (["{name: n, type: number, serve_as: top}"], "{}", 'serve_as: "top" is not a number'),
        (
            ["{name: n, type: number, scale: 1, serve_as: 1e20}"],
            "{}",
            "serve_as: 1e+20 is too large",
        ),
        (["{name: h, type: ids, serve_as: 1|2}"], "{}", "serve_as is one id"),
        (
            ["{name: a, type: id, dim: 2}", "{name: b, type: id, table: a, dim: 3}"],
            "{}",
            "feature b: its dim is 3, but another feature gives the table a 2",
        ),
        ([A, "{name: b, type: id, dim: 3}"], "{type: deepfm}", "the dim of a is 16 and that of b"),
        ([A, "{name: b, type: id, dim: 3}"], "{type: dlrm}", "dlrm multiplies vectors"),
        ([A], "{type: dlrm}", "dlrm needs a number, or two features"),
        ([A, "{name: h, type: sequence}"], "{type: din}", "din needs a feature of the type sequ"),
        (
            [A, "{name: h, type: sequence, target: a, table: own, dim: 3}"],
            "{type: din}",
            "its dim is 3, and must be its target's",
        ),
        (
            ["{name: a, type: id, use: wide}", "{name: h, type: sequence, target: a}"],
            "{type: din}",
            "its target a has `use: wide`",
        ),
        ([A, "{name: h1..h17, type: sequence, target: a}"], "{type: din}", "at most 16 sequences"),
        (["{name: a, type: id, use: deep}"], "{type: wide_deep, hidden: []}", "needs hidden"),
        ([A], "{hidden: [16384, 16384, 16384]}", "the limit is 268435456"),
    ],
)
def test_features_that_cannot_work_are_refused_with_the_cause(clickd, features, model, cause):
    config = config_of(*features, model=model)
    assert cause in training_error(clickd, "label,a,b,n,h\n", config=config, status=2)


def test_the_largest_network_that_a_config_can_ask_for_trains(clickd):
    model = f"{{type: din, dim: 1, hidden: {[2] * 32}, attention: [2, 2, 2, 2], batch_norm: true}}"
    long_name = "h" * 95
    config = config_of(
        A, f"{{name: {long_name}1..{long_name}16, type: sequence, target: a}}", model=model
    )
    header = ",".join(["label", "a", *(f"{long_name}{n}" for n in range(1, 17))])
    assert train(clickd, header + "\n1" + ",1" * 17, config=config)["step"] == 1
    assert clickd.json("inspect", "model")["rows"] == 1

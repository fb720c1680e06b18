"""Data of the kinds that have broken other click-through-rate systems."""

import numpy as np
import pytest
from made_up import HEADER, clicks, train, training_error, write_logit_model

from support.checkpoint import Checkpoint, text_hash

PLAIN_NUMBER = "features: [{name: x, type: number, transform: none}]\nmodel: {hidden: [8]}"


def learned(clickd, data, *flags, **options):
    train(clickd, data, *flags, **options)
    return Checkpoint.read(clickd.folder / "model")


def is_finite(checkpoint):
    return all(np.isfinite(values).all() for values in checkpoint.tensors.values())


@pytest.mark.parametrize("accumulator", ["1e-30", "0"])
def test_adagrad_stays_finite_from_a_tiny_accumulator(clickd_on_each_device, accumulator):
    adagrad = f"{{type: adagrad, initial_accumulator: {accumulator}}}"
    flags = [f"--set=train.{role}={adagrad}" for role in ("optimizer", "embedding_optimizer")]
    model = learned(clickd_on_each_device, clicks(160), *flags)
    assert model.step == 10
    assert is_finite(model)


def test_a_tiny_number_is_learned_and_a_huge_one_is_refused_by_value(clickd):
    model = learned(clickd, "label,x\n1,1e-30\n0,-1e-30\n", config=PLAIN_NUMBER)
    assert model.step == 1
    assert is_finite(model)
    message = training_error(clickd, "label,x\n1,1e-30\n0,5e19\n", config=PLAIN_NUMBER)
    assert "data.csv:3: column x: 5e+19" in message
    assert "transform: auto" in message


def test_a_huge_number_is_learned_under_the_log_transform(clickd_on_each_device):
    model = learned(clickd_on_each_device, HEADER + "1,u,5e19,1,\n0,u,-3e38,1,\n")
    assert model.step == 1
    assert is_finite(model)


def test_the_same_id_in_two_features_is_two_rows(clickd_on_each_device):
    model = learned(clickd_on_each_device, HEADER + "1,12,,,\n0,,,12,\n")
    user, ad = model.table("user"), model.table("ad")
    assert user["ids"].tolist() == ad["ids"].tolist() == [12]
    assert user["wide"][0] > 0 > ad["wide"][0]


def test_no_id_is_reserved(clickd_on_each_device):
    clickd, ids = clickd_on_each_device, [0, -1, -2, 2**32, -(2**63), 2**63 - 1]
    data = HEADER + "".join(f"1,{id_},,,\n" for id_ in ids)
    assert learned(clickd, data).table("user")["ids"].tolist() == sorted(i % 2**64 for i in ids)
    assert len(set(clickd.predict("model", "-", input=data + "1,unseen,,,\n"))) == 7


def test_an_id_is_a_plain_integers_bits_or_else_the_hash_of_its_text(clickd):
    integers = {"7": 7, "8.0": 8, '"9"': 9, " 10 ": 10, "-3": 2**64 - 3, str(2**64 - 1): 2**64 - 1}
    integers["11.00"] = 11
    texts = ["007", "+7", "7.5", "1e3", "0x7", "é", str(2**64), str(-(2**63) - 1)]
    data = HEADER + "".join(f"1,{cell},,,\n" for cell in [*integers, *texts, ""])
    expected = sorted([*integers.values(), *map(text_hash, texts)])
    assert learned(clickd, data).table("user")["ids"].tolist() == expected


@pytest.mark.parametrize(
    ("column", "spellings"),
    [
        (0, ["1", "1.0", "true", "TRUE", '"1"']),
        (0, ["0", "-1", "0.0", "false"]),
        (1, ["-1", "-1.0", str(2**64 - 1)]),
        (2, ["1500", "1500.0", "1.5e3", "+1500", " 1500 ", '"1500"']),
        (2, ["", "0", "-0.0", "nan", "NaN"]),
        (4, ["a|b", " a | b ", "a||b|", '"a|b"']),
    ],
    ids=["click", "no click", "id", "number", "missing number", "ids"],
)
def test_a_value_means_the_same_in_every_spelling(clickd, column, spellings):
    def digest(cell):
        cells = ["1", "u", "3", "4", "c"]
        cells[column] = cell
        return train(clickd, HEADER + ",".join(cells))["digest"]

    digests = {digest(cell) for cell in spellings}
    assert len(digests) == 1
    assert digest("0" if spellings[0] == "1" else "1") not in digests


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",u,1,1,,1", "column label: the label is missing"),
        ("2,u,1,1,,1", 'column label: "2" is not a label'),
        ("0.5,u,1,1,,1", 'column label: "0.5" is not a label'),
        ("1,u,cheap,1,,1", 'column price: "cheap" is not a number'),
        ("1,u,inf,1,,1", "column price: inf is not finite"),
        ("1,u,1e39,1,,1", "column price: 1e+39 is not finite"),
        ("1,u,1,1,,-1", "column w: -1 is not a weight"),
        ("1,u,1", "the row has 3 cells, but the header has 6"),
    ],
)
def test_a_bad_row_stops_training_with_its_place_and_cause(clickd, row, cause):
    data = "label,user,price,ad,tags,w\n" + "1,u,1,1,,1\n" * 40 + f"{row}\n0,u,1,1,,1\n"
    assert f"data.csv:42: {cause}" in training_error(clickd, data, "--set=data.weight=w")


def test_a_missing_feature_column_is_an_error_with_the_nearest_name(clickd):
    message = training_error(clickd, clicks(3).replace("price", "prize"))
    assert 'data.csv:1: the header has no column "price"; the nearest is "prize"' in message


def test_scoring_needs_no_label_but_evaluating_does(clickd):
    model = write_logit_model(clickd.folder / "model")
    assert clickd.predict(model, "-", input="logit\n0\n").tolist() == [0.5]
    assert 'no column "label"' in clickd.error("eval", model, "-", input="logit\n0\n")


def test_empty_lists_and_unseen_ids_pool_to_zero(clickd_on_each_device):
    clickd = clickd_on_each_device
    rows = [
        HEADER + "".join(f"1,u,1,1,{tags}\n" for tags in ["1", "", "2|3", "", "8|9"][:n])
        for n in (4, 5)
    ]
    model = learned(clickd, rows[0])
    zeroed = model.changed(
        {"table-0002/" + n: 0 * model.table("tags")[n] for n in ("vector", "wide")}
    )
    at_zero = clickd.predict(zeroed.write(clickd.folder / "zeroed"), "-", input=rows[1])
    scores = clickd.predict("model", "-", input=rows[1])
    assert (scores == at_zero).tolist() == [False, True, False, True, True]


def test_a_short_list_scores_the_same_beside_a_long_one(clickd_on_each_device):
    clickd, short, long = clickd_on_each_device, "1,u1,1,1,a|b\n", f"1,u1,1,1,{'c|d|' * 25}\n"
    train(clickd, clicks(64))
    alone = clickd.predict("model", "-", input=HEADER + short)
    beside = clickd.predict("model", "-", input=HEADER + long + short)
    assert beside[1] == pytest.approx(alone[0], rel=0, abs=0 if clickd.device == "cpu" else 1e-6)
    assert abs(beside[0] - alone[0]) > 1e-4


@pytest.mark.parametrize(("rows", "steps"), [(1, 1), (256, 1), (257, 2)])
def test_every_row_is_scored_and_learned_whatever_the_batch_size(
    clickd_on_each_device, rows, steps
):
    clickd, data = clickd_on_each_device, clicks(rows)
    model = learned(clickd, data, "--set=train.batch_size=256", "--scores", "scores")
    assert (model.step, model.table("user")["count"].sum()) == (steps, rows)
    assert len((clickd.folder / "scores").read_text().split()) == rows
    assert len(clickd.json("predict", "model", "-", input=data)["scores"]) == rows


def test_an_unseen_id_scores_as_a_missing_one_every_time(clickd_on_each_device):
    clickd = clickd_on_each_device
    train(clickd, clicks(64) + "1,seen,1,1,a\n")
    data = HEADER + "".join(f"1,{user},1,1,a\n" for user in ["new", "other", "new", "", "seen"])
    scores = clickd.predict("model", "-", input=data)
    assert scores[:4] == pytest.approx([scores[3]] * 4, abs=1e-7)
    assert abs(scores[4] - scores[3]) > 1e-4
    assert np.array_equal(clickd.predict("model", "-", input=data), scores)


@pytest.mark.parametrize("features", ["{name: price, type: number}", "{name: ad, type: id}"])
def test_a_model_of_one_feature_learns(clickd_on_each_device, features):
    clickd, data = clickd_on_each_device, "label,price,ad\n" + "1,1,a\n0,-1,b\n" * 200
    train(clickd, data, f"--set=features=[{features}]", "--set=train.optimizer.lr=0.05")
    assert clickd.json("eval", "model", "-", input=data)["logloss"] < 0.2


def test_a_model_that_overflows_gives_advice_and_no_nan(clickd_on_each_device):
    clickd = clickd_on_each_device
    model = learned(clickd, clicks(16))
    huge = {name: np.full_like(v, 3e38) for name, v in model.tensors.items() if "weight" in name}
    huge["dense/deep.out.weight"][0, 0] *= -1
    model.changed(huge).write(clickd.folder / "huge")
    (clickd.folder / "data.csv").write_text(clicks(16))
    assert "data.csv:2: the example overflows" in clickd.error("predict", "huge", "data.csv")
    message = clickd.error("train", "--from", "huge", "data.csv", "--out", "diverged")
    assert "diverged at step 2; lower the learning rates" in message
    assert not (clickd.folder / "diverged").exists()


def test_a_step_that_is_not_finite_is_dropped_whole_and_counted(clickd_on_each_device):
    clickd, good = clickd_on_each_device, "1,u,,1,\n" * 16
    model = learned(clickd, HEADER + "1,u,,1,\n1,big,,1,\n")
    user = model.table("user")
    user["vector"][user["ids"] == text_hash("big")] = 1e30
    model.changed({"table-0000/vector": user["vector"]}).write(clickd.folder / "start")
    words = ["train", "--from", "start", "-", "--out", "model"]
    expected = clickd.json(*words, input=HEADER + good * 2)
    result = clickd.json(*words, input=HEADER + good + "0,big,,1,new\n1,big,,1,\n" * 8 + good)
    assert (result["steps_skipped"], result["digest"]) == (1, expected["digest"])

"""clickd init says what values mean: padding, missing words, spellings, lists and their weights."""

import random

import pyarrow as pa
import pytest
import writers
import yaml
from writers import as_csv, as_json_lines


def guess(clickd, write, **columns):
    """The features as init prints them, once their config has trained. Columns repeat."""
    count = max(60, *map(len, columns.values()))
    draw = random.Random(2)
    rows = [
        {"label": draw.randrange(2), "ad": draw.randrange(3)}
        | {name: values[row % len(values)] for name, values in columns.items()}
        for row in range(count)
    ]
    (clickd.folder / "data").write_bytes(write(rows))
    (clickd.folder / "config.yaml").write_text(text := clickd.run("init", "data").stdout)
    clickd.run("train", "-c", "config.yaml", "data", "--out", "model", "--set=model.hidden=[4]")
    return {feature.pop("name"): feature for feature in yaml.safe_load(text)["features"]}


def printed(rows):
    return as_csv([{name: str(value) for name, value in row.items()} for row in rows])


def histories(ids, longest=6):
    draw = random.Random(1)
    return [draw.choices(ids, k=draw.randrange(longest + 1)) for _ in range(200)]


@pytest.mark.parametrize("write", [as_csv, printed, as_json_lines, writers.as_tfrecord])
@pytest.mark.parametrize(("pad", "is_left"), [(0, False), (0, True), (-1, False), ("<pad>", True)])
def test_padding_is_missing(clickd, write, pad, is_left):
    ids = [type(pad)(n) for n in range(1 if pad == 0 else 0, 12)]
    pads = [(ids, [pad] * (6 - len(ids))) for ids in histories(ids)]
    lists = [fill + ids if is_left else ids + fill for ids, fill in pads]
    assert guess(clickd, write, item=ids, hist_item=lists)["hist_item"]["missing"] == [pad]


def test_padding_by_batch_with_any_id_is_missing_and_so_are_the_words_in_use(clickd):
    lists = [
        ids + [99] * (7 + row // 50 - len(ids)) for row, ids in enumerate(histories(range(30)))
    ]
    assert guess(clickd, as_csv, seen=[*lists, "\\N"])["seen"]["missing"] == ["99", "\\N"]


@pytest.mark.parametrize(
    "lists",
    [
        histories(range(5)),
        [sorted(ids) for ids in histories(range(5))],
        [sorted(set(ids)) for ids in histories(range(5))],
        [ids for ids in histories([0, 0, 0, 0, 1, 2], 4) if len(ids) == 4],
        [ids + [0] * (6 - len(ids)) for ids in histories(range(20))],
    ],
    ids=["any", "sorted", "sets", "common", "padding too"],
)
def test_a_zero_that_is_a_real_id_is_not_missing(clickd, lists):
    assert "missing" not in guess(clickd, as_csv, seen=lists)["seen"]


@pytest.mark.parametrize(
    ("write", "columns", "missing"),
    [
        (as_csv, {"x": ["DE", "NA", "US"]}, []),
        (as_csv, {"x": ["DE", "NA", "US", "NULL"]}, ["NULL"]),
        (as_csv, {"x": ["Basic", "None", "\\N"]}, ["\\N"]),
        (as_csv, {"x": ["Basic", "None", ""]}, []),
        (as_json_lines, {"x": ["Basic", "None"], "age": [30, None]}, []),
        (as_csv, {"x": ["Basic", "None"]}, None),
        (as_csv, {"x": ["Basic", "nan", ""]}, None),
        (as_csv, {"x": ["7", "NA", ""]}, None),
        (as_csv, {"x": ["DE", "NA", "US"], "age": ["30", "NA"]}, None),
    ],
)
def test_a_missing_word_is_a_value_where_the_data_shows_that(clickd, write, columns, missing):
    assert guess(clickd, write, **columns)["x"].get("missing") == missing


@pytest.mark.parametrize("cells", [[0.5, "NA"], [0.5, "NULL"], [0.5, "\\N"], ["t", "f", "\\N"]])
def test_numbers_and_booleans_with_missing_words_are_numbers(clickd, cells):
    assert guess(clickd, as_csv, x=cells)["x"] == {"type": "number", "transform": "auto"}


@pytest.mark.parametrize(
    ("cells", "is_verbatim"),
    [
        (["1.1", "1.10", "1.2"], True),
        (["1.1", "1.10", "2.0.1"], True),
        (["m", "f", "0"], True),
        (list("0123456789abcdef"), True),
        (["m", "f"], False),
        (["True", "true", "1", "0", "unknown"], False),
        (["7", "7.0", "8"], False),
    ],
)
def test_values_that_would_merge_are_verbatim(clickd, cells, is_verbatim):
    feature = guess(clickd, as_csv, x=cells)["x"]
    assert (feature["type"], feature.get("verbatim", False)) == ("id", is_verbatim)


def test_all_features_of_a_table_are_verbatim_together(clickd):
    found = guess(clickd, as_csv, grade=["f", "a"], hist_grade=[[0, "a"], ["b"]], other=["f", "a"])
    assert [name for name in found if "verbatim" in found[name]] == ["grade", "hist_grade"]


def test_ids_that_a_float_has_rounded_are_left_out_with_the_cause(clickd):
    types = dict.fromkeys(["user_id", "item_id", "price"], pa.float32())
    large = [2.0**24 + 2 * n for n in range(5)]
    columns = {"user_id": large, "item_id": [1.0, 2.0], "price": large}
    found = guess(clickd, lambda rows: writers.as_parquet(rows, types), **columns)
    assert list(found) == ["ad", "item_id", "price"]
    assert "came as a 32-bit float" in (clickd.folder / "config.yaml").read_text()


@pytest.mark.parametrize(
    "cells",
    [
        ["[0,100)", "[100,1k)", "[1k,5k)", "5k+"],
        ["(0, 10]", "(10, 20]"],
        ["[0,10]", "[11,20]", "[21,inf]", "NA"],
        ["Paris, France", "Lyon, France", "Paris, Texas, US", "Monaco"],
        ["Paris,FR", "Lyon,FR", "Bonn,DE"],
        ["Mozilla/5.0 (X11; Linux) Kit/537 (KHTML, like Gecko)", "Mozilla/5.0 (iPhone; CPU)"],
        ["Android 13; Pixel 7", "Android 12; Pixel 7", "iOS 17; iPhone"],
    ],
)
def test_a_category_with_marks_in_it_is_one_id(clickd, cells):
    assert guess(clickd, as_csv, x=cells)["x"] == {"type": "id"}


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["[1, 5]", "[2, 7]", "[3, 4]"], None),
        (["['a' 'b']", "[]"], None),
        (["{a,b}", "{c}"], None),
        (["['a|b', 'c']", "['c']"], "[]"),
        (["action, comedy", "comedy, drama", "drama", "action, drama"], ","),
        (["a;b", "b;a"], ";"),
        (["17,4,230", "8", "91,6"], ","),
    ],
)
def test_a_list_has_a_separator_only_if_it_needs_one(clickd, cells, separator):
    feature = guess(clickd, as_csv, x=cells)["x"]
    assert (feature["type"], feature.get("separator")) == ("ids", separator)


@pytest.mark.parametrize(
    "write", [as_csv, printed, as_json_lines, lambda rows: as_csv(rows, "\t", " ")]
)
def test_fractions_beside_ids_of_the_same_lengths_are_their_weights(clickd, write):
    terms = histories(range(1, 30))
    shares = [[0.25 + n % 3 for n in ids] for ids in terms]
    found = guess(clickd, write, tags=terms[::-1], terms=terms, shares=shares, image=[[0.5, 0.1]])
    assert {name: found[name].get("weights") for name in found} == {
        "ad": None,
        "tags": None,
        "terms": "shares",
    }


def test_a_history_stays_a_sequence_beside_its_prices(clickd):
    items = histories(range(1, 30))
    prices = [[n + 0.5 for n in ids] for ids in items]
    assert guess(clickd, as_csv, hist_item=items, hist_price=prices)["hist_item"] == {
        "type": "sequence"
    }


@pytest.mark.parametrize("write", [as_json_lines, printed])
def test_objects_of_numbers_are_weighted_ids_and_others_are_left_out(clickd, write):
    found = guess(clickd, write, terms=[{"a": 0.5, "b": 2}, {"c": 1}], extra=[{"a": "x"}])
    assert found == {"ad": {"type": "id"}, "terms": {"type": "ids"}}


def test_lists_that_numpy_has_shortened_are_left_out_with_the_cause(clickd):
    assert "x" not in guess(clickd, as_csv, x=["[1 2 ... 8 9]", "[1 2]"])
    assert "NumPy has left values out" in (clickd.folder / "config.yaml").read_text()


def test_the_one_word_among_numbers_is_missing(clickd):
    feature = guess(clickd, as_csv, x=[0.5, 2.5, 7, "?"])["x"]
    assert (feature["type"], feature["missing"]) == ("number", ["?"])


@pytest.mark.parametrize("write", [as_json_lines, printed])
def test_large_weights_are_averaged_since_their_sum_would_diverge(clickd, write):
    objects = [{"a": 4000, "b": 9000}, {"c": 700}]
    found = guess(clickd, write, x=objects, y=[["a", "b"]], y_weights=[[4000, 9000]])
    assert (found["x"]["pooling"], found["y"]["pooling"]) == ("mean", "mean")
    assert found["y"]["weights"] == "y_weights"


def test_a_name_that_spells_nan_is_an_id(clickd):
    assert guess(clickd, as_csv, x=["NAN", "Nan"])["x"] == {"type": "id"}

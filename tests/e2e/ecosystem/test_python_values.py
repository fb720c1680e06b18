"""In whatever Python holds them, values get the scores and the weights that a file's text gets."""

import csv
import re
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from clickd import Admin, Client, InvalidArgumentError

from support.daemon import Daemon
from support.program import Clickd

NAN, BIG, TOP = float("nan"), 2**53 + 1, 2**64 - 1
A_UUID = "6f1c2a7e-90b4-4d5c-8e3f-0a1b2c3d4e5f"

# The cells of a file, and the ways to hold the same three rows in Python. These suit ids and
# numbers alike.
EITHER = {
    "17,0,-3": [
        [17, 0, -3],
        (17.0, -0.0, -3.0),
        ["17", b"0", Decimal("-3.00")],
        *(np.array([17, 0, -3], kind) for kind in ("i1", ">i4", "f2", "f4", "f8", "U", "S", "O")),
        pd.Series([17, 0, -3], index=[2, 0, 1]),
        pd.Index([17, 0, -3]),
    ],
    "17,,16777217": [
        [17, None, 16777217],
        [17, NAN, 16777217.0],
        [np.int8(17), pd.NA, "16777217.0"],
        pd.Series([17, None, 16777217]),
        pd.Series([17, None, 16777217], dtype="Float64"),
        pd.Series([17, None, 16777217], dtype="Sparse[float]"),
        pd.Series([17, None, 16777217]).astype("category"),
        pa.array([17, None, 16777217]),
        np.ma.masked_equal([17, 5, 16777217], 5),
    ],
    f"{BIG},,-{BIG}": [
        [BIG, None, -BIG],
        [BIG, NAN, -BIG],
        pa.array([BIG, None, -BIG]),
        pa.array([BIG, None, -BIG]).dictionary_encode(),
        pd.array([BIG, None, -BIG], "Int64"),
        pd.Series([BIG, None, -BIG], dtype="int64[pyarrow]"),
        pd.Series([BIG, None, -BIG], dtype=object),
        pd.Categorical.from_codes([0, -1, 1], [BIG, -BIG]),
    ],
    f"{TOP},{2**63},5": [[TOP, 2**63, 5], np.array([TOP, 2**63, 5], np.uint64)],
    f"{TOP - 1},,5": [
        pd.array([TOP - 1, None, 5], "UInt64"),
        pd.Series([TOP - 1, None, 5], dtype="uint64[pyarrow]"),
        pd.Series([TOP - 1, None, 5], dtype="UInt64").astype("category"),
    ],
    "0.1,,1e-05": [
        [0.1, None, 1e-5],
        [np.float32(0.1), "", np.float32(1e-5)],
        np.array([0.1, NAN, 1e-5]),
        np.array([0.1, NAN, 1e-5], np.float32),
        pd.array([0.1, None, 1e-5], "Float32"),
        pd.Series([0.1, None, 1e-5], dtype="float32[pyarrow]"),
    ],
    "0.30000000000000004,2,": [np.array([0.1 + 0.2, 2, NAN])],
    "16777216,1073741824,": [[2.0**24, 2.0**30, None], np.array([2**24, 2**30, NAN])],
    "100000,0.5,0.1": [
        ["1e+05", Decimal("0.500"), float(np.float32(0.1))],
        [Decimal("1E+5"), ".5", "1.000000000000000056e-01"],
        pa.array([Decimal("100000.00"), Decimal("0.50"), Decimal("0.10")]),
    ],
    "True,False,1": [
        [True, False, np.True_],
        ["t", "FALSE", "true"],
        np.array([True, False, True]),
        list(pa.array([True, False, True])),
    ],
    "1,,0": [
        pd.array([True, None, False]),
        pd.array([True, None, False], "bool[pyarrow]"),
        pd.Categorical([True, None, False]),
        pa.chunked_array([[True], [None, False]]),
        np.ma.masked_array([True, True, False], [0, 1, 0]),
    ],
    ",,": [
        [None] * 3,
        ["NULL", "\\N", "<NA>"],
        [pd.NaT, np.datetime64("NaT", "s"), np.ma.masked],
        [Decimal("NaN"), pa.scalar(None, pa.int8()), np.float32(NAN)],
        np.full(3, NAN),
        pd.array([None] * 3, "Int64"),
        pd.Categorical([None] * 3),
    ],
}
IDS = {
    "café,,007": [
        ["café".encode(), b"", b"007"],
        np.array(["café", "", "007"]),
        *(pd.Series(["café", None, "007"], dtype=t) for t in (None, object, "string", "category")),
    ],
    f"{A_UUID},2026-03-01,nan": [[UUID(A_UUID), date(2026, 3, 1), "nan"]],
}
NUMBERS = {
    "1e30,,3": [[1e30, None, 3], [1e30, pd.NA, np.int8(3)], np.array([1e30, NAN, 3])],
    "3e7,,0.1": [[np.float32(3e7), None, 0.1]],
}
LISTS = {
    "a|17,,b": [
        [["a", 17], [], "b"],
        [("a", None, 17.0), None, np.array(["b"])],
        pd.Series(["a|17", None, "b"]).str.split("|"),
        ["a|17", "", "b"],
        ["['a', 17]", "[]", "{b}"],
        [{"a": 1, 17: None}, {}, {"b": True, "c": 0}],
    ],
    "{'a': 0.5},{'b': -2},a|b": [
        [{"a": 0.5}, {b"b": np.int8(-2)}, ["a", "b"]],
        pa.array([{"a": 0.5}, {"b": -2}, {"a": 1, "b": 1}], pa.map_(pa.string(), pa.float32())),
    ],
    f"{BIG}|2,,3": [
        pd.Series([[BIG, None, 2], None, [3]], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        pd.Series([np.array([BIG, 2]), NAN, np.array([3.0])]),
        np.ma.masked_equal([[BIG, 2], [0, 0], [0, 3]], 0),
    ],
    "0.1|2,3|4,5|6": [
        np.array([[0.1, 2], [3, 4], [5, 6]], np.float32),
        list(np.array([[0.1, 2], [3, 4], [5, 6]], np.float32)),
        np.array([["0.1", "2"], ["3", "4"], ["5", "6"]]),
    ],
}
CASES = [
    (feature, text, values)
    for feature, cases in {"id": EITHER | IDS, "number": EITHER | NUMBERS, "list": LISTS}.items()
    for text, ways in cases.items()
    for values in ways
]
CONFIG = """\
data: {weight: weight}
features:
  - {name: id, type: id}
  - {name: number, type: number, transform: log}
  - {name: list, type: ids}
model: {type: deepfm, dim: 4, hidden: [8]}
train: {batch_size: 3}
"""
LABELS, WEIGHTS = ["1", "0", "-1"], ["0.1", "", "3"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A daemon whose model has a row for every id of the cases, so that a wrong id shows."""
    clickd = Clickd(tmp_path_factory.mktemp("values"))
    (clickd.folder / "config.yaml").write_text(CONFIG)
    with open(clickd.folder / "cases.csv", "w") as file:
        out = csv.DictWriter(file, ["label", "weight", "id", "number", "list"])
        out.writeheader()
        for feature, text, _ in CASES:
            for cell, label, weight in zip(text.split(","), LABELS, WEIGHTS, strict=True):
                out.writerow({feature: cell, "label": label, "weight": weight})
    digest = clickd.json("train", "-c", "config.yaml", "cases.csv", "--out", "model")["digest"]
    scores = clickd.predict("model", "cases.csv").reshape(-1, 3).tolist()
    daemon = Daemon(clickd, ("--from", "model"), "state")
    daemon.start()
    with Client(daemon.address) as client:
        yield SimpleNamespace(client=client, folder=clickd.folder, digest=digest, scores=scores)
    daemon.stop()


def test_each_column_gets_the_scores_of_its_text(served):
    for (feature, _, values), expected in zip(CASES, served.scores, strict=True):
        tables = [{feature: values}]
        if isinstance(values, pd.Series | pd.api.extensions.ExtensionArray):
            tables.append(pd.DataFrame({feature: values}))
        for table in tables:
            reply = served.client.predict(table)
            assert (reply.scores.tolist(), reply.unknown_ids) == (expected, 0), table


def test_each_cell_means_the_same_in_a_row_and_in_the_context(served):
    for (feature, _, values), expected in zip(CASES, served.scores, strict=True):
        cells = values
        if isinstance(values, pa.Array | pa.ChunkedArray):
            cells = values.to_pylist(maps_as_pydicts="strict")
        cells = cells.array if isinstance(cells, pd.Series) else cells  # which keeps its float32
        rows = [{feature: cell} for cell in cells]
        assert served.client.predict(rows).scores.tolist() == expected, rows
        assert [served.client.predict([{}], context=r).scores[0] for r in rows] == expected, rows


def test_the_columns_teach_the_weights_that_their_text_does(served, serve, clickd):
    outcomes = [
        (LABELS, WEIGHTS),
        ([True, False, False], [0.1, None, 3]),
        (np.array([1, 0, 0], np.uint8), np.array([0.1, NAN, 3], np.float32)),
        (pd.array([True, False, False]), pd.array([0.1, None, 3])),
    ]
    daemon = serve(clickd, "-c", served.folder / "config.yaml", "--cold-start")
    with Client(daemon.address) as client:
        for number, (feature, _, values) in enumerate(CASES):
            labels, weights = outcomes[number % len(outcomes)]
            client.send_labels({feature: values}, labels, weights=weights)
    daemon.wait_for(examples_learned=3 * len(CASES))
    assert daemon.digest() == served.digest


def test_every_shape_of_table_and_of_context(served, clickd):
    (clickd.folder / "rows.csv").write_text("id,number,list\n17,0.1,\n0,2,\n17,2,\n0,2,\n")
    *expected, _, _ = scores = clickd.predict(served.folder / "model", "rows.csv").tolist()
    frame = pd.DataFrame({"id": [17, 0], "number": [0.1, 2], "unknown": [8, 9]})
    records = frame.to_records(index=False)
    for table in (
        frame,
        frame.to_dict("list"),
        frame.to_dict("records"),
        records,
        pa.table(frame),
        frame.rename(columns=str.upper),
    ):
        assert served.client.predict(table).scores.tolist() == expected
    plain = served.client.predict(frame.to_numpy(), columns=frame.columns)
    assert plain.scores.tolist() == expected
    numbers = frame[["number"]]
    for row in (numbers.iloc[1], numbers[1:], records[["number"]][1], records[["number"]][1:]):
        assert served.client.predict({"id": [17, 0]}, context=row).scores.tolist() == scores[2:]
    for empty in ([], {"id": []}, frame[:0]):
        assert served.client.predict(empty).scores.shape == (0,)
        assert served.client.predict(empty, context={"list": ["a"]}).scores.shape == (0,)


REFUSED = [
    ({"id": pd.Series([None, BIG + 1])}, "row 1: feature id: the id 9.0072e+15 came as a"),
    (
        {"id": np.array([1, 2**24], np.float32)},
        "row 1: feature id: the id 16777216 came as a 32-bit",
    ),
    ({"id": [1, np.float32(2**24)]}, "row 1: feature id: the id 16777216 came as a 32-bit"),
    ({"id": ["a", np.float32(2**24)]}, "row 1: feature id: 16777216.0 came as a 32-bit float"),
    ({"id": [np.float32(3e7), 2**24 + 1]}, "row 1: feature id: 16777217 is among 32-bit floats"),
    ({"list": pa.array([[2.0**25]], pa.list_(pa.float32()))}, "the id 33554432 came as a 32-bit"),
    ({"list": [{"a": 1}, {"b": "much"}]}, "row 1: feature list: 'much' is not a number"),
    ({"number": [{"1": 2}]}, "row 0: feature number: only the types id and ids take weights"),
    ([{"id": 1}, {"ID": 2}], "feature id is given twice, in different cases"),
    ({"id": ["a", 1e18]}, "row 1: feature id: 1e+18 came as a float above 2^53"),
    ({"id": [1, [2, 3]]}, "row 1: feature id: has 2 values"),
    ({"list": [[1, 2], [], [3, {}]]}, "row 2: feature list: dict is neither text nor a number"),
    ({"list": [{1, 2}]}, "row 0: feature list: set is neither"),
    ({"number": [1, "12,5"]}, 'row 1: feature number: "12,5" is not a number'),
    ({"number": np.array([1, 1e300])}, "row 1: feature number: inf is not finite"),
    ({"id": pd.to_datetime(["2026-03-01"])}, "convert it, or leave it out"),
    ({"id": [1, 2], "number": [1]}, "feature number has 1 rows, but id has 2"),
    ({"id": "abc"}, "feature id: give a list"),
    ({"id": np.zeros((1, 1, 1))}, "feature id: has 3 dimensions"),
    ({"key": [1]}, "none of the model's features is given"),
    (pd.DataFrame([[1, 2]], columns=["id", "id"]), "feature id is given twice"),
    (np.zeros((2, 2)), "needs its features' names in columns="),
    ([{"id": 1}, 2], "row 1: give a dict, not int"),
    ("rows.csv", "candidates are a dict of columns"),
    ({"id": np.zeros(65537, int)}, "there are 65537 rows, and the limit is 65536"),
    ({"id": [bytes(16 << 20)]}, "send fewer rows at a time"),
]


@pytest.mark.parametrize(("table", "message"), REFUSED, ids=[why for _, why in REFUSED])
def test_a_bad_table_is_refused_by_place_and_cause(served, table, message):
    with pytest.raises(InvalidArgumentError, match=re.escape(message)):
        served.client.predict(table)


def test_a_bad_context_is_refused(served):
    for context, message in [
        ({"id": 1}, "feature id is in both context and candidates"),
        ({"list": [1, object()]}, "context: feature list: object is neither"),
        (pd.DataFrame({"number": [1, 2]}), "context is one row, not 2"),
    ]:
        with pytest.raises(InvalidArgumentError, match=message):
            served.client.predict({"id": [1]}, context=context)


KEYED = """\
features:
  - {name: version, type: id, verbatim: true, weights: trust}
  - {name: terms, type: ids, weights: strengths, missing: [0]}
model: {type: deepfm, dim: 4, hidden: [8]}
train: {batch_size: 3}
"""


def test_the_daemon_applies_each_features_own_keys(serve, clickd):
    (clickd.folder / "keyed.yaml").write_text(KEYED)
    (clickd.folder / "rows.csv").write_text(
        "label,version,trust,terms,strengths\n1,110,2,7|9,0.5|3\n0,,4,8,2\n0,11,,,\n"
        "1,1.10,,,\n0,1.1,,,\n0,1.1,,,\n"
    )
    digest = clickd.json("train", "-c", "keyed.yaml", "rows.csv", "--out", "model")["digest"]
    daemon = serve(clickd, "-c", "keyed.yaml", "--cold-start")
    with_gaps = {
        "version": pd.array([110, None, 11]),
        "trust": [2, 4, None],
        "terms": np.ma.masked_equal([[7, -1, 9], [0, 8, 0], [0, 0, 0]], -1),
        "strengths": np.array([[0.5, 6, 3], [1, 2, 1], [0, 0, 0]]),
    }
    with Client(daemon.address) as client:
        client.send_labels(with_gaps, [1, 0, 0])
        client.send_labels({"version": ["1.10", 1.1, "1.1"]}, [1, 0, 0])
    daemon.wait_for(examples_learned=6)
    assert daemon.digest() == digest
    forgotten = [Admin(daemon.state).forget("version", v) for v in ("1.100", "1.10", 1.1)]
    assert [report["rows_forgotten"] for report in forgotten] == [0, 1, 1]

"""Vowpal Wabbit's text and libsvm give the same model as the same rows in JSON Lines."""

import gzip
import io
import random

import numpy as np
import pytest
import writers
from format_rows import digest, digest_of, refusal
from sklearn.datasets import dump_svmlight_file
from writers import as_json_lines, as_vowpal_wabbit

VW_CONFIG = """\
features:
  - {name: u, type: id}
  - {name: i, type: ids}
  - {name: default, type: ids}
  - {name: price, type: number}
train: {batch_size: 4}
"""
VW_LINES = [
    ("-1 |u 95 |i 64 price:23.5", {"label": 0, "u": 95, "i": [64], "price": 23.5}),
    ("0 |i a |u b |i c:0.5 d:0", {"label": 0, "u": "b", "i": {"a": 1, "c": 0.5}}),
    ("+1 2.5 | x y:-2", {"label": 1, "weight": 2.5, "default": {"x": 1, "y": -2}}),
    ("1.0 3 0.7 'tag |u:2 a", {"label": 1, "weight": 3, "u": {"a": 2}}),
    ("1 2|i:0.5 a b:4 price:3", {"label": 1, "i": {"a": 0.5, "b": 2}, "price": 1.5}),
    ("-1 |i:2 color:red :3 :4", {"label": 0, "i": {"color:red": 1, "0": 6, "1": 8}}),
    ("-1 |i price:1 price:2e0|u é", {"label": 0, "price": 3, "u": "é"}),
    ("1\t|price 7.5\t|unused q:1", {"label": 1, "price": 7.5}),
    ("1 |price price:4 |i price:0.5", {"label": 1, "price": 4, "i": {"price": 0.5}}),
    ("-1 |i price:nan u |u", {"label": 0, "price": None, "i": ["u"]}),
    ("-1 |i price", {"label": 0, "price": 1}),
    ("1 |", {"label": 1}),
]


def events(rows, absent):
    return writers.as_events(absent | row for row in rows)


def test_vowpal_wabbits_lines_mean_what_these_events_do(clickd):
    lines, rows = zip(*VW_LINES, strict=True)
    expected = digest_of(clickd, events(rows, {"price": 0}), config=VW_CONFIG)
    scores = clickd.predict("model", "data").tolist()
    content = "\r\n\r\n".join(lines).encode()
    assert digest_of(clickd, content, config=VW_CONFIG) == expected
    piped = {"input": gzip.compress(content), "text": False}
    assert digest(clickd, "-", config=VW_CONFIG, **piped) == expected
    for tag in ["", "row7", "'row7 "]:
        unlabelled = "".join(f"{tag}|{line.split('|', 1)[1]}\n" for line in lines)
        assert clickd.predict("model", "-", input=unlabelled).tolist() == scores


def test_a_feature_is_named_with_its_namespace_where_two_have_it(clickd):
    lines = b"1 |a n:2 c:red |b n:3\n-1 |b n:5 k\n"
    message = refusal(clickd, lines, config="features: [{name: n, type: number}]")
    assert 'data:1: the namespaces a and b both have "n" (name the feature a^n' in message
    config = "features: [{name: a^n, type: number}, {name: c, type: id}, {name: b, type: ids}]"
    rows = [
        {"label": 1, "a^n": 2, "c": "red", "b": {"n": 3}},
        {"label": 0, "a^n": 0, "b": {"n": 5, "k": 1}},
    ]
    expected = digest_of(clickd, as_json_lines(rows), config=config)
    assert digest_of(clickd, lines, config=config) == expected


def test_a_tag_is_a_group_and_a_base_is_a_number(clickd):
    config = "features: [{name: u, type: id}, {name: base, type: number}]"
    expected = digest_of(clickd, b"label,u,base\n1,a,-2.5\n0,b,0\n0,a,0\n", config=config)
    lines = b"1 1 -2.5 x|u a\n-1 'x |u b\n-1 y|u a\n"
    assert digest_of(clickd, lines, config=config) == expected
    assert clickd.json("eval", "model", "data", "--group=tag")["groups"] == 2


def test_a_number_that_no_line_has_is_an_error_though_absent_means_zero(clickd):
    lines = b"1 |u a |i b prize:3 | c\n"
    assert 'no row has the column "price"' in refusal(clickd, lines, config=VW_CONFIG)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("shared |u a\n|i 1\n0:1:0.5 |i 2\n", '1: "shared" is part of an example of several lines'),
        ("ccb shared |u a\nccb action |i 1\n", '1: "ccb shared" is part of an example of several'),
        ("|i 1\n|i 2\n0:-1:0.5 |i 3\n\n", '3: "0:-1:0.5" is a contextual-bandit'),
        ("1:2:0.4 | a c\n3:0.5:0.2 | b\n", '1: "1:2:0.4" is a contextual-bandit'),
        ("1:0 2:3 |u a\n", '1: "1:0 2:3" is a contextual-bandit or cost-sensitive'),
        ("1 |u a\n3 |u b\n", '2: "3" is a multiclass'),
        ("1,4 |u a\n2,3 |u b\n", '1: "1,4" is a multiclass, multilabel'),
        ("1|u a |i b\n", '1: the label is missing: "1" touches the |'),
        ("1 |u a\n1 |u b\n1 |i price:12,5\n", '3: the value of "price:12,5" is not a finite'),
        ("1 |u a\n1 |u b\n1 row3 |u c\n", '3: the importance "row3" is not a number'),
        ("1 |u a\n1 |u b\n1 |u:x c\n", '3: "|u:x" is not |NAMESPACE'),
        ("1 |u a\n1 |u b\n1 u c\n", "3: the line has no |"),
        ("1 |u a:1e39\n", "1: column u: an id's weight is"),
    ],
)
def test_other_tasks_and_bad_lines_are_refused_by_their_cause(clickd, lines, cause):
    config = "features: [{name: u, type: id}]"
    assert f"data:{cause}" in refusal(clickd, lines.encode(), config=config)


def test_a_bad_line_is_skipped_but_not_an_example_of_several_lines(clickd):
    config, good = "features: [{name: u, type: id}]", b"1 |u a\n-1 |u b\n" * 3
    expected = digest_of(clickd, good, config=config)
    assert digest_of(clickd, b"1:2:0.5 |u c\n" + good, "--skip-bad-rows", config=config) == expected
    message = refusal(clickd, good + b"shared |u a\n", "--skip-bad-rows", config=config)
    assert "data:7" in message


SVM_CONFIG = """\
features: [{name: entries, type: ids}, {name: f1..f2, type: number}]
train: {batch_size: 4}
"""


def dumped(matrix, labels, **options):
    file = io.BytesIO()
    dump_svmlight_file(matrix, labels, file, **options)
    return file.getvalue()


def test_libsvm_from_scikit_learn_reads_as_its_matrix(clickd):
    draw = np.random.default_rng(1)
    matrix = draw.normal(size=(60, 6)).round(3) * (draw.random((60, 6)) < 0.3)
    labels = draw.integers(2, size=60)
    assert not matrix.any(axis=1).all()
    rows = [
        {"label": int(label), "f1": row[1], "f2": row[2]}
        | {"entries": {str(at): row[at] for at in (0, 3, 4, 5) if row[at]}}
        for label, row in zip(labels, matrix, strict=True)
    ]
    expected = digest_of(clickd, as_json_lines(rows), config=SVM_CONFIG)
    content = dumped(matrix, 2 * labels - 1, comment="a, b\n1 |c d", query_id=np.arange(60) // 6)
    assert digest_of(clickd, content, config=SVM_CONFIG) == expected
    assert clickd.json("eval", "model", "data", "--group=qid")["groups"] == 10


def test_libsvm_may_have_weights_comments_and_no_labels(clickd):
    rows = [
        {"label": 1, "weight": 2.5, "f1": 3, "entries": {"7": 1}},
        {"label": 0, "entries": {"7": 0.5, "9": 1}},
        {"label": 0, "weight": 4, "f2": -1},
    ]
    expected = digest_of(clickd, events(rows, {"f1": 0, "f2": 0}), config=SVM_CONFIG)
    lines = b"+1:2.5 1:3 7:1 # a 5:1\n# note\n-1\t007:.5 8:0 9:1\n0:4 2:-1#\n"
    assert digest_of(clickd, lines, config=SVM_CONFIG) == expected
    unlabelled = clickd.predict("model", "-", input="1:3 7:1\n7:.5 9:1\n2:-1\n")
    assert unlabelled.tolist() == clickd.predict("model", "data").tolist()
    message = clickd.error("predict", "model", "-", input="1:3 2:1\n1:4 2:7\n")
    assert "could be an entry or a label with a weight" in message


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (b"1 1:1\n2 qid:1 1:1\n", 'data:2: "2" is a multiclass'),
        (dumped(np.eye(3), [[1, 1], [1, 1], [0, 1]], multilabel=True), 'data:1: "0,1" is a multi'),
        (b"1 1:1\n0 1:1\n1 1:x\n", 'data:3: "1:x" is not INDEX:VALUE'),
        (b"1 1:1\n5:1 7:1\n", "data:2: the label is missing"),
    ],
)
def test_libsvm_of_other_tasks_and_bad_lines_are_refused_by_their_cause(clickd, lines, cause):
    assert cause in refusal(clickd, lines, config=SVM_CONFIG)


def test_libsvm_has_no_other_columns(clickd):
    assert 'libsvm has no column "u"' in refusal(clickd, b"1 1:1\n", config=VW_CONFIG)


TABLE_CELLS = [
    ("|", "u7", "new york"),
    ("|", "new york", "price:3"),
    (" | ", "u7", "3"),
    (",", "new york|los angeles", "a |b c"),
    (",", "2024-01-01 12:30", "3:0.5 7:1"),
    (",", "2", "3 12:30"),
    (";", "a|b c", "d:1"),
    ("\t", "12:30", "3:0.5 7:1"),
    ("\t", "5", "a|b c"),
    ("\t", "|x|y|", "c"),
]


@pytest.mark.parametrize(("separator", "a", "b"), TABLE_CELLS)
@pytest.mark.parametrize("has_header", [True, False])
def test_a_table_with_bars_or_colons_is_still_a_table(clickd, separator, a, b, has_header):
    config = "features: [{name: a, type: id}, {name: b, type: id}]\n"
    rows = [{"label": number % 2, "a": a, "b": b} for number in range(9)]
    expected = digest_of(clickd, as_json_lines(rows), config=config)
    lines = [list(rows[0])] * has_header + [map(str, row.values()) for row in rows]
    content = "".join(separator.join(line) + "\n" for line in lines).encode()
    config += "" if has_header else "data: {columns: [label, a, b]}"
    assert digest_of(clickd, content, config=config) == expected


@pytest.mark.parametrize(
    "line",
    ['1|7|"x| y "', "7\tx|y z", "1\t7\tx|y z\t", "12:30 ; x|y|z|w v", "7\t12:30", "1\t7\tx||y z"],
)
def test_such_a_table_may_have_quotes_a_last_separator_or_no_labels(clickd, line):
    config = "features: [{name: a, type: id}, {name: b, type: id}]\ndata: {columns: [label, a, b]}"
    digest_of(clickd, b"1,7,x\n0,8,y\n", config=config)
    assert len(clickd.predict("model", "-", input=f"{line}\n" * 3)) == 3


def priced_rows(count):
    draw = random.Random(1)
    for _ in range(count):
        price, term = float(draw.randrange(1, 900)), draw.randrange(3, 400)
        yield {
            "label": int(draw.randrange(2000) > price + 900),
            "terms": {str(term): draw.random()},
            "price": price,
        }


def as_libsvm(rows):
    return "".join(
        f"{row['label']} 1:{row['price']:g} {writers.entries_of(row['terms'])[0]}\n" for row in rows
    ).encode()


@pytest.mark.parametrize(
    ("write", "number", "ids"), [(as_vowpal_wabbit, "price", "terms"), (as_libsvm, "f1", "entries")]
)
def test_init_tells_dense_entries_from_weighted_ids(clickd, write, number, ids):
    (clickd.folder / "data").write_bytes(write(priced_rows(500)))
    types = {f["name"]: f["type"] for f in clickd.json("init", "data")["features"]}
    assert types.keys() == {number, ids}
    assert types[number] == "number"

"""The same rows give the same digest in every format that can hold them."""

import gzip
import uuid
import zlib
from decimal import Decimal

import pyarrow as pa
import pytest
import writers
import zstandard
from format_rows import ROWS, TYPES, digest, digest_of, make_rows, refusal
from writers import as_csv, as_parquet, as_tfrecord, batched


def joined(rows):
    return [row | {"tags": "|".join(row["tags"])} for row in rows]


def zstd_frames(data):
    skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    return b"".join(skippable + zstandard.compress(part) for part in (data[:99], b"", data[99:]))


STREAMS = {
    "tsv": lambda rows: as_csv(rows, "\t"),
    "json lines": writers.as_json_lines,
    "json lines without nulls": writers.as_sparse_json_lines,
    "json lines with joined lists": lambda rows: writers.as_json_lines(joined(rows)),
    "json lines in utf-16": lambda rows: writers.as_json_lines(rows).decode().encode("utf-16"),
    "events": writers.as_events,
    "tfrecord": as_tfrecord,
    "ofrecord": writers.as_ofrecord,
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_reads_as_csv_does_plain_or_compressed_from_a_file_or_a_pipe(clickd, name):
    expected, content = digest_of(clickd, as_csv(ROWS)), STREAMS[name](ROWS)
    assert digest_of(clickd, content) == expected
    assert digest_of(clickd, zstd_frames(content)) == expected
    assert digest(clickd, "-", input=gzip.compress(content), text=False) == expected
    assert digest_of(clickd, STREAMS[name](ROWS[:-1])) != expected


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("[1, -20, None]", ["1", "-20"]),
        ("[ 1 -20\n 3]", ["1", "-20", "3"]),
        ("['a, b' \"it's\", 'None']", ["a, b", "it's", "None"]),
        ("[a b, NULL, 7 up]", ["a b", "7 up"]),
        ("['open\\]", ["open\\"]),
        ("[]", []),
    ],
)
def test_a_printed_list_is_read_as_that_list(clickd, cell, values):
    config = 'features: [{name: tags, type: ids, separator: "[]"}]'
    expected = digest_of(
        clickd, writers.as_json_lines([{"label": 1, "tags": values}]), config=config
    )
    assert digest_of(clickd, as_csv([{"label": 1, "tags": cell}]), config=config) == expected


def test_a_printed_list_is_read_whatever_the_separator(clickd):
    config = 'features: [{name: tags, type: ids, separator: ","}]'
    expected = digest_of(clickd, b'label,tags\n1,"1,2"\n0,"2,3"\n', config=config)
    assert digest_of(clickd, b'label,tags\n1,"[1, 2]"\n0,"[2, 3]"\n', config=config) == expected


def test_a_tfrecord_may_have_tensorflows_zlib_compression(clickd):
    assert digest_of(clickd, zlib.compress(as_tfrecord(ROWS))) == digest_of(clickd, as_csv(ROWS))


@pytest.mark.parametrize("length", [0x8B1F, 0x9C78])
def test_a_first_record_whose_length_looks_like_compression_is_read(clickd, length):
    rows = [ROWS[0] | {"unused": "x" * 30000}, *ROWS[1:]]
    rows[0]["unused"] += "x" * (length + 16 - len(as_tfrecord(rows[:1])))
    assert as_tfrecord(rows)[:2] == length.to_bytes(2, "little")
    assert digest_of(clickd, as_tfrecord(rows)) == digest_of(clickd, as_csv(ROWS))


OTHER_TYPES = {
    "label": pa.bool_(),
    "user": pa.dictionary(pa.int8(), pa.string()),
    "price": pa.float32(),
    "size": pa.float32(),
    "tags": pa.large_binary(),
    "history": pa.large_list(pa.uint64()),
}


def test_parquet_reads_as_csv_does_whatever_its_types_and_row_groups(clickd):
    expected = digest_of(clickd, as_csv(ROWS))
    nulls = [
        row | {"tags": [None, *row["tags"]], "history": row["history"] or None} for row in ROWS
    ]
    assert digest_of(clickd, as_parquet(nulls, TYPES, row_group_size=7)) == expected
    other = [r | {"label": r["label"] == 1, "unused": {"a": [1]}} for r in joined(ROWS)]
    (clickd.folder / "other").write_bytes(as_parquet(other, TYPES | OTHER_TYPES))
    with open(clickd.folder / "other") as redirected:
        assert digest(clickd, "-", stdin=redirected) == expected


def test_parquets_whole_decimals_and_uuids_are_the_ids_that_a_request_would_hold(clickd):
    config = "features: [{name: ad, type: id}, {name: user, type: id}]"
    rows = [{"label": 1, "ad": ad, "user": uuid.UUID(int=ad % 7 << 99)} for ad in [0, 100, -12]]
    stored = [row | {"ad": Decimal(row["ad"]), "user": row["user"].bytes} for row in rows]
    types = {"ad": pa.decimal128(38, 10), "user": pa.uuid()}
    expected = digest_of(clickd, as_csv(rows), config=config)
    assert digest_of(clickd, as_parquet(stored, types), config=config) == expected


def test_parquets_booleans_are_the_ids_and_numbers_of_any_other_file(clickd):
    config = (
        "features: [{name: new, type: id}, {name: seen, type: ids}, {name: paid, type: number}]"
    )
    rows = [
        {"label": True, "new": False, "seen": [True, None, False], "paid": True},
        {"label": False, "new": True, "seen": [], "paid": None},
    ]
    expected = digest_of(clickd, b"label,new,seen,paid\n1,0,1|0,1\n0,True,,\n", config=config)
    assert digest_of(clickd, as_parquet(rows), config=config) == expected


@pytest.mark.parametrize(
    "kind", [pa.map_(pa.string(), pa.float64()), pa.map_(pa.int64(), pa.int32())]
)
def test_a_parquet_map_to_numbers_is_weighted_ids(clickd, kind):
    config = "features: [{name: terms, type: ids}]\ntrain: {batch_size: 1000}"
    key = str if kind.key_type == pa.string() else int
    maps = [{key(7): 2, key(8): -1}, None, {}, {key(9): None, key(7): 0, key(8): 3}, {key(7): 1}]
    rows = [{"label": at % 2, "terms": maps[at % 5]} for at in range(4200)]
    expected = digest_of(clickd, writers.as_json_lines(rows), config=config)
    assert digest_of(clickd, as_parquet(rows, {"terms": kind}), config=config) == expected
    words = as_parquet([{"label": 1, "terms": {"a": "b"}}], {"terms": pa.map_(*[pa.string()] * 2)})
    assert "column terms: a struct, a map to anything but" in refusal(clickd, words, config=config)


def test_parquet_reads_a_row_group_of_several_batches(clickd):
    rows, flag = make_rows(9000), "--set=train.batch_size=1000"
    assert digest_of(clickd, as_parquet(rows, TYPES), flag) == digest_of(clickd, as_csv(rows), flag)


def full_rows(count):
    """With no gaps, and lists of one length, as a record of many rows needs."""
    defaults = {"user": "u", "price": 1.5, "ad": 5, "size": 1.0, "unused": "x"}
    return [
        {k: defaults[k] if v is None else v for k, v in row.items()}
        | {"history": [*row["history"], 3, 4][:2], "tags": [*row["tags"], "d"][:1]}
        for row in make_rows(count)
    ]


@pytest.mark.parametrize("write", [as_tfrecord, writers.as_ofrecord])
def test_a_record_may_hold_thousands_of_rows_with_or_without_labels(clickd, write):
    rows, flag = full_rows(2 * 2048 + 1), "--set=train.batch_size=1000"
    assert digest_of(clickd, write(batched(rows, 2048)), flag) == digest_of(
        clickd, as_csv(rows), flag
    )
    expected = clickd.predict("model", "data").tolist()
    unlabelled = [{k: v for k, v in row.items() if k != "label"} for row in rows]
    (clickd.folder / "data").write_bytes(write(batched(unlabelled, 2048)))
    assert clickd.predict("model", "data").tolist() == expected


def test_padding_in_a_record_of_many_rows_is_left_out_if_it_is_named_as_missing(clickd):
    config = "features: [{name: history, type: sequence, max_length: 2, missing: [0]}]"
    rows = [{"label": at % 2, "history": [5, 6, 7 + at][: at % 4]} for at in range(12)]
    padded = [row | {"history": [*row["history"], 0, 0, 0, 0][:4]} for row in rows]
    expected = digest_of(clickd, as_csv(rows), config=config)
    assert digest_of(clickd, as_tfrecord(batched(padded, 6)), config=config) == expected


def test_lists_are_not_taken_for_rows(clickd):
    config = "features: [{name: ad, type: id}, {name: tags, type: ids}]"
    digest_of(clickd, b"label,ad,tags\n1,1,2\n", config=config)
    for row in [{"ad": 1, "tags": [1, 2, 3]}, {"ad": None, "tags": [1, 2, 3]}]:
        (clickd.folder / "data").write_bytes(as_tfrecord([row]))
        assert len(clickd.predict("model", "data")) == 1
    for rest in [{"label": 1, "tags": [1, 2]}, {"tags": [1, 2, 3]}]:
        (clickd.folder / "data").write_bytes(as_tfrecord([{"ad": [1, 2]} | rest]))
        assert "data:1: column ad: has 2 values" in clickd.error("predict", "model", "data")


def test_rows_of_a_record_cannot_share_lists_of_several_lengths(clickd):
    records = batched(full_rows(8), 4)
    records[1]["history"].pop()
    message = refusal(clickd, as_tfrecord(records))
    assert "data:5: column history: record 2 holds 4 rows, which cannot share its 7" in message


LIBFFM_ROWS = "label,user,price,tags\n1,7,2.5,1|2\n0,,-1,\n0,18446744073709551615,,3\n1,,,\n"
LIBFFM = (
    b"+1 2:1:1 0:007:1 1:9:2.5 2:2:1\n-1\t1:9:-1 0:5:0 \r\n\n0 0:18446744073709551615:1 2:3:1\n1"
)
LIBFFM_CONFIG = """\
data: {columns: [label, user, price, tags]}
features: [{name: user, type: id}, {name: price, type: number}, {name: tags, type: ids}]
"""


def test_libffm_gives_indexes_to_ids_and_values_to_numbers(clickd):
    expected = digest_of(clickd, LIBFFM_ROWS.encode(), config=LIBFFM_CONFIG)
    assert digest_of(clickd, LIBFFM, config=LIBFFM_CONFIG) == expected
    assert clickd.predict("model", "-", input="1:9:-1\n") == clickd.predict("model", "data")[1]


def test_libffms_values_weigh_its_ids(clickd):
    config = (
        "features: [{name: f0, type: ids}, {name: f1, type: id}, {name: value_f0, type: number}]"
    )
    rows = [
        {"label": 1, "f0": {"4": 0.5, "5": 1, "6": 0.25}, "f1": {"9": -3}, "value_f0": 1.75},
        {"label": 0, "f0": ["4"], "f1": 9, "value_f0": 1},
    ]
    expected = digest_of(clickd, writers.as_json_lines(rows), config=config)
    lines = b"1 0:4:0.5 1:9:-3 0:5:1 0:6:0.25\n0 0:4:1 1:9:1 0:7:0\n"
    assert digest_of(clickd, lines, config=config) == expected
    assert clickd.run("eval", "model", "data").stderr == ""
    assert digest_of(clickd, lines.replace(b"9:-3", b"9:1"), config=config) != expected


def test_libffms_values_weigh_once_if_the_feature_names_them(clickd):
    lines, config = b"1 0:4:0.5\n0 0:4:3\n", "features: [{name: f0, type: id}]"
    digest_of(clickd, lines, config=config)
    expected = clickd.predict("model", "data").tolist()
    digest_of(clickd, lines, "--set=features.f0.weights=value_f0", config=config)
    assert clickd.predict("model", "data").tolist() == expected
    assert expected[0] != expected[1]


def test_libffms_values_weigh_nothing_under_the_first_value_rules(clickd):
    config = "data: {value_rules: 1}\nfeatures: [{name: f0, type: ids}]"
    expected = digest_of(clickd, b"label,f0\n1,4|5\n", config=config)
    assert digest_of(clickd, b"1 0:4:0.5 0:5:7 0:6:0\n", config=config) == expected


def test_an_events_label_and_weight_count_whatever_the_config_calls_them(clickd):
    rows = [row | {"weight": 1 + number % 3} for number, row in enumerate(ROWS)]
    expected = digest_of(clickd, as_csv(rows), "--set=data.weight=weight")
    assert digest_of(clickd, writers.as_events(rows), "--set=data.label=click") == expected
    rows[4]["weight"] = -1
    assert "data:5: column weight: -1 is not a weight" in refusal(clickd, writers.as_events(rows))

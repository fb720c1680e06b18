"""A folder such as country=de gives the files below it a column."""

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
import writers
from format_rows import digest, digest_of
from writers import as_csv

CONFIG = """\
features: [{name: user, type: id}, {name: country, type: id}, {name: day, type: number}]
train: {batch_size: 4}
"""
COUNTRIES = ["a/b=c 100%", "de", "point.md", "é", None]
ROWS = [
    {"label": at % 3 % 2, "user": at % 4, "country": country, "day": day}
    for country in COUNTRIES
    for day in (9, 10)
    for at in range(3)
]


def put(clickd, name, content):
    (clickd.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (clickd.folder / name).write_bytes(content)


def without(rows, *names):
    return [{k: v for k, v in row.items() if k not in names} for row in rows]


@pytest.mark.parametrize(("kind", "rows"), [("parquet", ROWS[:3] + ROWS[-3:]), ("csv", ROWS)])
def test_a_data_set_that_pyarrow_partitioned_has_all_its_columns(clickd, kind, rows):
    options = {"partitioning": ["country", "day"], "partitioning_flavor": "hive"}
    ds.write_dataset(pa.Table.from_pylist(rows), clickd.folder / "set", format=kind, **options)
    digest_of(clickd, as_csv(rows), config=CONFIG)
    assert len(set(clickd.predict("model", "data"))) == len(rows)
    assert sorted(clickd.predict("model", "set")) == sorted(clickd.predict("model", "data"))


@pytest.mark.parametrize(
    "write", [as_csv, writers.as_json_lines, writers.as_tfrecord, writers.as_vowpal_wabbit]
)
def test_a_root_a_partition_or_a_file_may_be_named(clickd, write):
    rows = ROWS[6:9]
    expected = digest_of(clickd, as_csv(rows), config=CONFIG)
    put(clickd, "set/Country=de/day=9/part", write(without(rows, "country", "day")))
    (clickd.folder / "latest").symlink_to("set/Country=de/day=9")
    (clickd.folder / "day=1").mkdir()
    for path in ["set", "set/Country=de/", "latest/part", "day=1/../latest"]:
        assert digest(clickd, path, config=CONFIG) == expected
    inside = clickd.predict(clickd.folder / "model", "part", cwd=clickd.folder / "latest")
    assert inside.tolist() == clickd.predict("model", "data").tolist()


@pytest.mark.parametrize(
    ("name", "lines"), [("entries", "1 7:1\n0 8:1"), ("f0", "1 0:7:1\n0 0:8:1")]
)
def test_formats_without_names_get_the_column_too(clickd, name, lines):
    config = CONFIG.replace("user", name)
    table = f"label,{name},country,day\n1,7,de,9\n0,8,de,9\n"
    put(clickd, "set/country=de/day=9/part", lines.encode())
    assert digest(clickd, "set", config=config) == digest_of(clickd, table.encode(), config=config)


@pytest.mark.parametrize("write", [as_csv, writers.as_json_lines, writers.as_parquet])
def test_the_files_own_column_wins(clickd, write):
    rows = [row | {"day": 9} for row in ROWS]
    put(clickd, "set/day=9/country=fr/part", write(without(rows, "day")))
    assert digest(clickd, "set", config=CONFIG) == digest_of(clickd, as_csv(rows), config=CONFIG)


def test_a_table_may_have_no_header_or_repeat_it(clickd):
    config = "features: [{name: country, type: id}, {name: user, type: id}]"
    expected = digest_of(clickd, b"label,user,country\n1,7,de\n0,8,de\n", config=config)
    put(clickd, "set/country=de/part", b"label,user\n1,7\nuser,label\n8,0\n")
    assert digest(clickd, "set", config=config) == expected
    put(clickd, "set/country=de/part", b"1,7\n0,8\n")
    assert digest(clickd, "set", "--set=data.columns=[label, user]", config=config) == expected


@pytest.mark.parametrize("write", [as_csv, writers.as_vowpal_wabbit])
def test_a_folder_may_give_the_label_and_the_group(clickd, write):
    rows = [row | {"_page": row["user"] % 2} for row in ROWS[6:18]]
    digest_of(clickd, as_csv(rows), config=CONFIG)
    for label, page in {(row["label"], row["_page"]) for row in rows}:
        own = [row for row in rows if (row["label"], row["_page"]) == (label, page)]
        put(clickd, f"set/label={label}/_page={page}/part", write(without(own, "label", "_page")))
    expected = clickd.json("eval", "model", "data", "--group=_page")
    assert clickd.json("eval", "model", "set", "--group=_page") == expected


def test_every_feature_may_come_from_folders(clickd):
    digest_of(clickd, as_csv(ROWS), config="features: [{name: country, type: id}]")
    put(clickd, "set/country=de/part", b"label,user\n1,7\n0,8\n")
    assert clickd.predict("model", "set").tolist() == clickd.predict("model", "data")[6:8].tolist()
    put(clickd, "set/other/part", b"label,user\n1,7\n")
    assert 'other/part:1: the header has no column "country"' in clickd.error(
        "eval", "model", "set"
    )

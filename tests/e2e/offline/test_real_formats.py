"""Files from the wild, read by clickd and by other libraries: both must train the same model."""

import csv
import gzip
import json
from collections import defaultdict

import pyarrow.parquet as pq
import pytest
import writers

CRITEO_COLUMNS = ["label", *(f"I{n}" for n in range(1, 14)), *(f"C{n}" for n in range(1, 27))]


def libffm_rows(path):
    for line in path.read_text().splitlines():
        label, *entries = line.split()
        row = defaultdict(dict, label=int(label))
        for field, index, value in (entry.split(":") for entry in entries):
            row[f"f{field}"][index] = float(value)
        yield row


def criteo_rows(path):
    for line in gzip.decompress(path.read_bytes()).decode().splitlines():
        yield dict(zip(CRITEO_COLUMNS, line.split("\t"), strict=True))


def taobao_rows(path):
    for row in csv.DictReader(path.read_text().splitlines()):
        yield row | {"click_sequence": row["click_sequence"].split("^")}


def parquet_rows(path):
    return pq.read_table(path).to_pylist()


@pytest.mark.parametrize(
    ("name", "read", "rows", "features"),
    [
        ("day_0.gz", criteo_rows, 1000, 39),
        ("criteo.parquet", parquet_rows, 10000, 39),
        ("criteo.tfrecord", lambda path: writers.rows_of_records(path.read_bytes(), True), 160, 39),
        ("criteo.ffm", libffm_rows, 200, 18),
        ("taobao.csv", taobao_rows, 100, 16),
        ("taobao.parquet", parquet_rows, 100, 14),
        ("sst2.ofrecord", lambda path: writers.rows_of_records(path.read_bytes(), False), 872, 5),
    ],
)
def test_a_real_file_trains_by_its_guessed_config_as_another_readers_rows_do(
    clickd, real_data, name, read, rows, features
):
    path = real_data / "formats" / name
    config = clickd.run("init", path, "--json").stdout
    assert len(json.loads(config)["features"]) == features
    (clickd.folder / "config.json").write_text(config)
    (clickd.folder / "rows.json").write_bytes(writers.as_json_lines(read(path)))
    words = ["train", "-c", "config.json", "--out", "model", "--set=model.hidden=[8]"]
    words.append("--set=train.shuffle=true")  # SST-2 is sorted by label
    report = clickd.json(*words, path)
    assert report["examples"] == rows
    assert report == clickd.json(*words, "rows.json")


def guessed(clickd, path):
    config = clickd.json("init", path)
    return config, {feature["name"]: feature for feature in config["features"]}


def test_init_knows_criteo_and_leaves_out_avazus_id_and_hour(clickd, real_data):
    config, features = guessed(clickd, real_data / "criteo/test.tsv.gz")
    assert config["data"]["columns"] == CRITEO_COLUMNS
    assert [f["type"] for f in features.values()] == ["number"] * 13 + ["id"] * 26
    config, features = guessed(clickd, real_data / "avazu/stream.csv.gz")
    assert config["data"]["label"] == "click"
    assert [f["type"] for f in features.values()] == ["id"] * 21
    assert not {"id", "hour"} & set(features)


def test_init_finds_real_histories(clickd, real_data):
    config, features = guessed(clickd, real_data / "amazon-beauty/test.csv.gz")
    assert config["model"]["type"] == "din"
    assert [features[f"{n}_history"]["target"] for n in ("item", "category")] == [
        "item",
        "category",
    ]
    _, features = guessed(clickd, real_data / "formats/taobao.csv")
    history = features["click_sequence"]
    assert (history["type"], history["separator"]) == ("sequence", "^")

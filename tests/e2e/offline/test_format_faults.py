"""Data files that are damaged, lack a column, or lack their reader."""

import gzip

import pyarrow as pa
import pytest
import writers
import zstandard
from format_rows import ROWS, TYPES, digest_of, refusal
from writers import as_csv, as_parquet, as_tfrecord


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("write", "damage", "cause"),
    [
        (as_tfrecord, lambda data, at: data[: at + 5], "the file is cut short"),
        (as_tfrecord, lambda data, at: data[: at + 40], "the file is cut short"),
        (as_tfrecord, flipped, "the checksum of its length is wrong"),
        (as_tfrecord, lambda data, at: flipped(data, at + 40), "the checksum of its data is wrong"),
        (as_tfrecord, lambda data, at: data[:at] + writers.tfrecord_frame(b"\xff"), "it is not a"),
        (
            as_tfrecord,
            lambda data, at: data[:at] + writers.tfrecord_frame(b"\x12\0"),
            "it has more",
        ),
        (writers.as_ofrecord, lambda data, at: data[: at + 40], "the file is cut short"),
        (writers.as_ofrecord, lambda data, at: flipped(data, at + 8), "it is not an OFRecord"),
        (writers.as_ofrecord, lambda data, at: flipped(data, at + 5), "its length is"),
    ],
)
def test_a_damaged_record_is_named_and_never_skipped(clickd, write, damage, cause):
    content = damage(write(ROWS), len(write(ROWS[:2])))
    assert f"data: record 3: {cause}" in refusal(clickd, content, "--skip-bad-rows")


def test_zstd_that_is_cut_or_altered_is_an_error(clickd):
    content = zstandard.ZstdCompressor(write_checksum=True).compress(as_csv(ROWS))
    assert "data: the zstd data is cut short" in refusal(clickd, content[:-1])
    assert "data: the zstd data is corrupt" in refusal(clickd, flipped(content, len(content) - 1))


def test_parquet_that_is_cut_or_altered_is_an_error(clickd):
    options = {"write_page_checksum": True, "compression": "none", "row_group_size": 50}
    rows = [*ROWS[:-1], ROWS[-1] | {"user": "find me"}]
    content = as_parquet(rows, TYPES, write_statistics=False, **options)
    assert "data: pyarrow cannot read it" in refusal(clickd, content[:-9])
    altered = flipped(content, content.index(b"find me"))
    assert "data: from row 51: pyarrow cannot read it" in refusal(clickd, altered)
    assert "cannot come through a pipe or inside gzip" in refusal(clickd, gzip.compress(content))


def test_parquet_without_pyarrow_says_what_to_install(clickd):
    (clickd.folder / "bare").mkdir()
    (clickd.folder / "bare/pyarrow.py").write_text("raise ImportError('not installed')")
    clickd.environment["PYTHONPATH"] = "bare"
    message = refusal(clickd, as_parquet(ROWS, TYPES))
    assert "data: reading Parquet needs Python with pyarrow" in message
    assert "not installed (run `python3 -m venv" in message
    assert message.rstrip().endswith("TO 'out.json'\"`)")
    clickd.environment["CLICKD_PYTHON"] = "no-such-python"
    assert "no-such-python: No such file" in refusal(clickd, as_parquet(ROWS, TYPES))


@pytest.mark.parametrize("path", ["", ":/opt", "/opt:.:"])
def test_parquet_imports_nothing_from_the_current_folder(clickd, path):
    """Python 3.13 imports linecache, and every Python sitecustomize, before the script runs."""
    for module in ["pyarrow", "linecache", "sitecustomize"]:
        (clickd.folder / f"{module}.py").write_text("import os; os._exit(1)")
    clickd.environment["PYTHONPATH"] = path
    rows = [ROWS[0] | {"user": {"id": 1}}]
    assert "data:1: column user: a struct, a map" in refusal(clickd, as_parquet(rows, TYPES))


@pytest.mark.parametrize(
    "write", [writers.as_json_lines, as_tfrecord, lambda rows: as_parquet(rows, TYPES)]
)
def test_a_column_that_no_row_has_is_an_error_with_the_nearest_name(clickd, write):
    rows = [{k.replace("price", "prize"): v for k, v in row.items()} for row in ROWS]
    assert 'column "price"; the nearest is "prize"' in refusal(clickd, write(rows))


def test_a_file_that_alone_lacks_a_column_is_warned_of(clickd):
    digest_of(clickd, writers.as_json_lines(ROWS))
    lacking = writers.as_json_lines({k: v for k, v in r.items() if k != "ad"} for r in ROWS)
    done = clickd.run("eval", "model", "data", "-", input=lacking.decode())
    assert 'standard input: none of 100 rows has "ad"' in done.stderr


@pytest.mark.parametrize("write", [writers.as_json_lines, as_tfrecord])
def test_a_column_that_one_file_has_under_another_name_is_an_error(clickd, write):
    digest_of(clickd, write(ROWS))
    renamed = [{k.replace("price", "cost"): v for k, v in row.items()} for row in ROWS]
    (clickd.folder / "renamed").write_bytes(write(renamed))
    for files in (["data", "renamed"], ["renamed", "data"]):
        message = clickd.error("eval", "model", *files)
        assert 'renamed: no row has the column "price", which all rows of data have' in message
        assert '"cost" may have taken its place' in message
    (clickd.folder / "renamed").write_bytes(write([*renamed, ROWS[0] | {"price": None}]))
    assert clickd.json("eval", "model", "data", "renamed")["examples"] == 201


def as_parquet_of_floats(rows):
    return as_parquet(rows, {"ad": pa.float32(), "tags": pa.list_(pa.float32())})


@pytest.mark.parametrize("write", [as_parquet_of_floats, as_tfrecord])
@pytest.mark.parametrize("large", [{"ad": 2.0**24}, {"tags": [1.0, -(2.0**30)]}])
def test_an_id_that_a_32_bit_float_may_have_rounded_is_refused(clickd, write, large):
    config = "features: [{name: ad, type: id}, {name: tags, type: ids}]"
    row = {"label": 1, "ad": 2.0**24 - 1, "tags": [16777213.0]}
    expected = digest_of(clickd, b"label,ad,tags\n1,16777215,16777213\n", config=config)
    assert digest_of(clickd, write([row]), config=config) == expected
    message = refusal(clickd, write([row, row | large]), config=config)
    assert f"data:2: column {next(iter(large))}: the id" in message
    assert "came as a 32-bit float" in message

"""What a file's first bytes show: a compression, a format that is not read, or only text."""

import bz2
import gzip
import io
import lzma
import pickle
import random
import sqlite3
import tarfile
import zlib

import numpy as np
import pyarrow as pa
import pytest
from format_rows import ROWS, digest_of, refusal
from pyarrow import feather, orc
from writers import as_csv, as_tfrecord

TEXT = b"label,city\n1,Oslo\n0,Bern\n"
TABLE = pa.table({"label": [1, 0], "city": ["Oslo", "Bern"]})
CONFIG = "features: [{name: city, type: id}]"


def deflated(content, level, window=15):
    stream = zlib.compressobj(level, wbits=window)
    return stream.compress(content) + stream.flush()


def test_zlib_is_read_at_any_level_and_window(clickd):
    expected, records = digest_of(clickd, as_csv(ROWS)), as_tfrecord(ROWS)
    for level, window in zip(range(10), [15, 15, 9, 10, 11, 15, 12, 13, 14, 15], strict=True):
        assert digest_of(clickd, deflated(records, level, window)) == expected
    assert "the zlib data is cut short" in refusal(clickd, deflated(records, 1)[:-1])
    assert "the zlib data is corrupt" in refusal(clickd, deflated(records, 9)[:-4] + b"oops")


def test_a_zlib_stream_too_short_to_look_binary_is_read(clickd):
    text = "label,city\n0,Rome\n1,Köln\n0,Rome\n0,Köln\n".encode()
    expected = digest_of(clickd, text, config=CONFIG)
    assert digest_of(clickd, deflated(text, 5), config=CONFIG) == expected


@pytest.mark.parametrize("name", ["x^2", "HKD", "80th", "hb", "(S)", "ORCID", "BZh", "<TICKER>"])
def test_text_that_starts_like_something_else_is_text(clickd, name):
    content = f"{name},label,city\n,1,Oslo\n,0,Bern\n".encode()
    assert digest_of(clickd, content, config=CONFIG) == digest_of(clickd, TEXT, config=CONFIG)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        entry = tarfile.TarInfo("label,city")
        entry.size = len(TEXT)
        archive.addfile(entry, io.BytesIO(TEXT))


def write_arrow_stream(file):
    with pa.ipc.new_stream(file, TABLE.schema) as stream:
        stream.write_table(TABLE)


def as_sqlite():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE clicks (label, city)")
    content = database.serialize()
    database.close()
    return content


FOREIGN = {
    "a tar archive": lambda: written(write_tar),
    "a zip archive": lambda: written(lambda file: np.savez(file, label=[1, 0])),
    "data that was compressed twice": lambda: gzip.compress(gzip.compress(TEXT)),
    "xz data": lambda: lzma.compress(TEXT),
    "bzip2 data": lambda: bz2.compress(TEXT, 1),
    "lz4 data": lambda: pa.compress(TEXT, "lz4", asbytes=True),
    "snappy data": lambda: b"\xff\x06\0\0sNaPpY" + pa.compress(TEXT, "snappy", asbytes=True),
    "Avro": lambda: b"Obj\x01\x04\x14avro.codec\x08null",
    "ORC": lambda: written(lambda file: orc.write_table(TABLE, file)),
    "an Arrow or Feather file": lambda: written(lambda file: feather.write_feather(TABLE, file)),
    "an Arrow stream": lambda: written(write_arrow_stream),
    "a NumPy array": lambda: written(lambda file: np.save(file, [1, 0])),
    "a Python pickle": lambda: pickle.dumps(ROWS),
    "a Python pickle, which": lambda: pickle.dumps(ROWS, 2),
    "an SQLite database": as_sqlite,
    "a Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\nsize 12\n",
    "an HTML page": lambda: "\n<!DOCTYPE html>\n<p>Accès refusé".encode("cp1252"),
    "XML": lambda: b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    "binary data": lambda: np.arange(99.0).tobytes(),
    "binary data, with": lambda: random.Random(1).randbytes(300).replace(b"\0", b"x"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_format_that_is_not_read_is_refused_by_its_name(clickd, name):
    """With these settings, any line of any bytes would pass for a row."""
    config = CONFIG + "\ndata: {columns: [label, city], encoding: bytes}"
    for settings in (CONFIG, config):
        message = refusal(clickd, FOREIGN[name](), "--skip-bad-rows", config=settings)
        assert f"data: this is {name}" in message

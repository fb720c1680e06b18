"""Rows, as dictionaries, written in each format by libraries that know nothing of clickd."""

import csv
import functools
import io
import json
import struct
import tempfile
from pathlib import Path

import crc32c
import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf import descriptor_pb2, message_factory
from grpc_tools import protoc

# As TensorFlow's example.proto and OneFlow's record.proto declare them.
RECORDS_PROTO = """
syntax = "proto3";
message BytesList { repeated bytes value = 1; }
message FloatList { repeated float value = 1; }
message DoubleList { repeated double value = 1; }
message Int32List { repeated int32 value = 1; }
message Int64List { repeated int64 value = 1; }
message Feature {
  oneof kind { BytesList bytes_list = 1; FloatList float_list = 2; Int64List int64_list = 3; }
}
message Features { map<string, Feature> feature = 1; }
message Example { Features features = 1; }
message OFFeature {
  oneof kind {
    BytesList bytes_list = 1; FloatList float_list = 2; DoubleList double_list = 3;
    Int32List int32_list = 4; Int64List int64_list = 5;
  }
}
message OFRecord { map<string, OFFeature> feature = 1; }
"""


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "records.proto").write_text(RECORDS_PROTO)
        assert protoc.main(["protoc", f"-I{folder}", f"-o{folder}/set", "records.proto"]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes())
    return message_factory.GetMessages(files.file)


def as_list(value):
    return value if isinstance(value, list) else [] if value is None else [value]


def as_csv(rows, separator=",", joiner="|"):
    text = io.StringIO()
    out = csv.writer(text, delimiter=separator)
    out.writerow(rows[0])
    out.writerows([joiner.join(map(str, as_list(row[name]))) for name in rows[0]] for row in rows)
    return text.getvalue().encode()


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_sparse_json_lines(rows):
    return as_json_lines({k: v for k, v in row.items() if v is not None} for row in rows)


def as_events(rows):
    def event(row):
        outcome = {key: row[key] for key in ("label", "weight") if key in row}
        return {"features": {k: v for k, v in row.items() if k not in outcome}} | outcome

    return as_json_lines(map(event, rows))


def as_parquet(rows, types=None, **options):
    columns = {k: pa.array([row[k] for row in rows], (types or {}).get(k)) for k in rows[0]}
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def fill(features, row, has_more_types=False):
    for name, values in ((name, as_list(value)) for name, value in row.items()):
        feature = features[name]
        if not values:
            continue
        if isinstance(values[0], str):
            feature.bytes_list.value.extend(value.encode() for value in values)
        elif isinstance(values[0], float):
            (feature.double_list if has_more_types else feature.float_list).value.extend(values)
        elif has_more_types and all(abs(value) < 2**31 for value in values):
            feature.int32_list.value.extend(map(int, values))
        else:
            feature.int64_list.value.extend((value + 2**63) % 2**64 - 2**63 for value in values)


def masked_crc(data):
    crc = crc32c.crc32c(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) % 2**32)


def tfrecord_frame(data):
    length = struct.pack("<Q", len(data))
    return length + masked_crc(length) + data + masked_crc(data)


def as_tfrecord(rows):
    def frame(row):
        example = messages()["Example"]()
        fill(example.features.feature, row)
        return tfrecord_frame(example.SerializeToString())

    return b"".join(map(frame, rows))


def as_ofrecord(rows):
    def frame(row):
        record = messages()["OFRecord"]()
        fill(record.feature, row, has_more_types=True)
        return struct.pack("<q", record.ByteSize()) + record.SerializeToString()

    return b"".join(map(frame, rows))


def batched(rows, size):
    """Each run of `size` rows as one, whose lists hold the values of all."""
    runs = [rows[first : first + size] for first in range(0, len(rows), size)]
    return [{k: [v for row in run for v in as_list(row[k])] for k in rows[0]} for run in runs]


def rows_of_records(data, is_tfrecord):
    rows, at, checksum = [], 0, 4 if is_tfrecord else 0
    while at < len(data):
        start = at + 8 + checksum
        end = start + struct.unpack_from("<Q", data, at)[0]
        record = messages()["Example" if is_tfrecord else "OFRecord"].FromString(data[start:end])
        features = (record.features if is_tfrecord else record).feature
        rows.append({k: list(getattr(f, f.WhichOneof("kind")).value) for k, f in features.items()})
        at = end + checksum
    return rows


def entries_of(value):
    """A column's value as the words of a sparse format: ids, or a dictionary of their weights."""
    if isinstance(value, dict):
        return [f"{name}:{weight!r}" for name, weight in value.items()]
    return [str(each) for each in as_list(value)]


def as_vowpal_wabbit(rows):
    """A namespace for each column. A float is the value of a feature with its column's name."""

    def line(row):
        head = [str(2 * row["label"] - 1)] if "label" in row else []
        head += [repr(row["weight"])] if "weight" in row else []
        spaces = [
            ["|numbers", f"{name}:{value!r}"]
            if isinstance(value, float)
            else [f"|{name}", *entries_of(value)]
            for name, value in row.items()
            if name not in ("label", "weight")
        ]
        return " ".join(head + [word for space in spaces for word in space]) + "\n"

    return "".join(map(line, rows)).encode()

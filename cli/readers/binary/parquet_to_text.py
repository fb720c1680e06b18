"""Sends the Parquet file on standard input to clickd, which embeds and runs this script.

The arguments name the columns to send, in any case; with none, all are sent. The output is a
series of pieces, each a 64-bit size and that many bytes. A piece's first byte says what it is:

  C  a column: its kind (Text, Value, Float, Double, Nested or Unwanted), L for a list, W for a
     map of ids to weights or else -, and its name
  S  the schema is complete; how many rows there are
  B  a batch; how many rows it has. For each column that is sent, three bare pieces follow: where
     each row's values end (nothing unless a list), where each value starts and ends, and the text.
     A map's keys are such a list, and its weights come before them, as 32-bit floats
  E  the file cannot be read, and why
  M  pyarrow is missing, and why
  Z  the end
"""

import sys

# Before 3.11, Python ignores PYTHONSAFEPATH, and would import from the current folder.
sys.path = [folder for folder in sys.path if folder]

import inspect  # noqa: E402
import signal  # noqa: E402
import uuid  # noqa: E402
from typing import Any  # noqa: E402

BATCH_ROWS = 4096
READ_SIZE = 1 << 16


def send(piece: Any) -> None:
    sys.stdout.buffer.write(len(piece).to_bytes(8, sys.byteorder))
    sys.stdout.buffer.write(piece)


def say(text: str) -> None:
    send(text.encode(errors="replace"))


class NoPandas:
    """pyarrow imports pandas if it can, which takes longer than reading a small file."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


sys.meta_path.insert(0, NoPandas())
try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError as problem:
    say(f"M{problem}")
    sys.exit()


def plain(type_: Any) -> Any:
    type_ = getattr(type_, "storage_type", type_)
    return type_.value_type if pa.types.is_dictionary(type_) else type_


def is_list(type_: Any) -> bool:
    return hasattr(plain(type_), "value_type")


def has_weights(type_: Any) -> bool:
    return pa.types.is_map(type_) and any(
        is_kind(type_.item_type)
        for is_kind in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    )


def shape_of(type_: Any) -> str:
    return "W" if has_weights(type_) else "L" if is_list(type_) else "-"


def kind_of(type_: Any) -> str:
    if has_weights(type_):
        return kind_of(pa.list_(type_.key_type))
    item = plain(plain(type_).value_type if is_list(type_) else type_)
    if pa.types.is_nested(item) or pa.types.is_map(type_):
        return "N"
    if pa.types.is_floating(item):
        return "D" if item == pa.float64() else "F"
    return "T" if "string" in str(item) or "binary" in str(item) else "V"


def as_text(values: Any, is_uuid: bool) -> Any:
    values = values.cast(plain(values.type))
    if is_uuid:
        values = pa.array([v and str(uuid.UUID(bytes=v)) for v in values.to_pylist()], pa.string())
    if pa.types.is_decimal(values.type):
        # A whole one is an integer, though it reads 12.00 or 0E-18.
        values = pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$|^(0)E-\d+$", r"\1")
    if pa.types.is_floating(values.type) and values.type != pa.float64():
        # The shortest text of a whole 32-bit float may be another integer, and so another id.
        values = values.cast(pa.float32())
        exact = values.cast(pa.float64()).cast(pa.string())
        values = pc.if_else(pc.equal(pc.floor(values), values), exact, values.cast(pa.string()))
    if kind_of(values.type) != "T":
        values = values.cast(pa.string())
    return values.cast(pa.large_binary()).fill_null(b"")


def words(array: Any, count: int) -> Any:
    return array.buffers()[1].slice(8 * array.offset, 8 * count)


def send_weights(maps: Any) -> Any:
    """Returns the lists of their keys."""
    keys, weights = (pa.ListArray.from_arrays(maps.offsets, part) for part in maps.values.flatten())
    weights = pc.list_flatten(weights).cast(pa.float64(), safe=False)
    weights = weights.cast(pa.float32(), safe=False).fill_null(1)
    send(weights.buffers()[1].slice(4 * weights.offset, 4 * len(weights)) if len(weights) else b"")
    return keys


def send_column(values: Any, is_uuid: bool) -> None:
    if has_weights(values.type):
        values = send_weights(values)
    if is_list(values.type):
        values = values.cast(plain(values.type))
        ends = pc.cumulative_sum(pc.list_value_length(values).cast(pa.int64()).fill_null(0))
        send(words(ends, len(ends)))
        values = pc.list_flatten(values)
    else:
        send(b"")
    text = as_text(values, is_uuid)
    send(words(text, len(text) + 1) if len(text) else bytes(8))
    send(text.buffers()[2] or b"")


def open_file() -> Any:
    options = {"buffer_size": READ_SIZE, "pre_buffer": False}
    if "page_checksum_verification" in inspect.signature(pq.ParquetFile).parameters:
        options["page_checksum_verification"] = True
    return pq.ParquetFile(sys.stdin.buffer, **options)


def send_file(wanted: set[bytes]) -> None:
    file, names = open_file(), []
    for field in file.schema_arrow:
        is_wanted = not wanted or field.name.encode().strip(b" \t").lower() in wanted
        kind = kind_of(field.type) if is_wanted else "U"
        say(f"C{kind}{shape_of(field.type)}{field.name}")
        if kind not in "NU":
            names.append(field.name)
    say(f"S{file.metadata.num_rows}")
    sys.stdout.flush()
    uuid_paths = [c.path for c in file.schema if c.logical_type.type == "UUID"]
    uuids = {path.split(".list.")[0].split(".key_value.")[0] for path in uuid_paths}
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(BATCH_ROWS, [group], names, use_threads=False):
            say(f"B{batch.num_rows}")
            for name in names:
                send_column(batch.column(name), name in uuids)


# clickd decides what Ctrl-C means; this ends when nothing reads it.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
try:
    send_file({name.encode(errors="surrogateescape").lower() for name in sys.argv[1:]})
    say("Z")
except Exception as problem:
    say(f"E{' '.join(str(problem).split())}")

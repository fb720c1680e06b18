"""Safetensors files: mapped to read, and streamed to write.

The safetensors package copies every tensor both ways, which a large table has no room for.
"""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from clickd.checkpoint._optimizers import Array, Tensors
from clickd.checkpoint._shapes import blocks

TYPES: dict[str, np.dtype[Any]] = {
    "F32": np.dtype("<f4"),
    "U32": np.dtype("<u4"),
    "U64": np.dtype("<u8"),
}
LENGTH_BYTES = 8


def map_file(path: Path) -> Array:
    """The file's bytes. Writing to them leaves the file alone."""
    if path.stat().st_size == 0:
        return np.zeros(0, np.uint8)
    return np.asarray(np.memmap(path, np.uint8, mode="c"))


def _tensor(name: str, entry: Mapping[str, Any], data: Array) -> Array:
    if entry["dtype"] not in TYPES:
        raise ValueError(f"the tensor {name} has the type {entry['dtype']}")
    dtype, (begin, end) = TYPES[entry["dtype"]], entry["data_offsets"]
    size = math.prod(entry["shape"]) * dtype.itemsize
    if not 0 <= begin <= end <= len(data) or end - begin != size:
        raise ValueError(f"the data_offsets of {name} do not fit its shape and the file")
    return data[begin:end].view(dtype).reshape(entry["shape"])


def read_tensors(path: Path, listed: Mapping[str, Any]) -> Tensors:
    """`listed` is the file's entry in the manifest."""
    content = map_file(path)
    if len(content) != listed["bytes"]:
        raise ValueError(
            f"it has {len(content)} bytes, and the manifest says {listed['bytes']}; "
            "is it still being copied?"
        )
    if xxh3_64_hexdigest(content.data) != listed["xxh3"]:
        raise ValueError("its checksum does not match; it is damaged, or from another checkpoint")
    start = LENGTH_BYTES + int.from_bytes(content[:LENGTH_BYTES].tobytes(), "little")
    header = json.loads(content[LENGTH_BYTES:start].tobytes())
    header.pop("__metadata__", None)
    return {name: _tensor(name, entry, content[start:]) for name, entry in header.items()}


def tensor_file_pieces(tensors: Tensors) -> Iterator[bytes]:
    """The widest types come first, so that all are aligned for readers that map the file."""
    ordered = sorted(tensors.items(), key=lambda item: -item[1].itemsize)
    type_names = {dtype: name for name, dtype in TYPES.items()}
    header, end = {}, 0
    for name, values in ordered:
        header[name] = {
            "dtype": type_names[values.dtype],
            "shape": values.shape,
            "data_offsets": [end, end + values.nbytes],
        }
        end += values.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(LENGTH_BYTES, "little") + text
    for _, values in ordered:
        yield from (block.tobytes() for block in blocks(values))

"""Reads a checkpoint's tensors with numpy alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

# Made-up ids stay below 2^63, so they read as the signed numbers that the wire carries.
TYPES = {"F32": "<f4", "U32": "<u4", "U64": "<i8"}


def read_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Read-only views of a safetensors file, which cost nothing until they are touched."""
    content = np.asarray(np.memmap(path, dtype=np.uint8, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    entries = json.loads(content[8:start].tobytes())
    entries.pop("__metadata__", None)
    data = content[start:]
    return {
        name: data[slice(*entry["data_offsets"])]
        .view(TYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in entries.items()
    }


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path
        manifest = json.loads((path / "manifest.json").read_text())
        self.settings: dict[str, Any] = manifest["settings"]
        self.rows: int = manifest["rows"]
        self.dense = read_tensors(path / "dense.safetensors")
        self.tables = [read_tensors(file) for file in sorted(path.glob("table-*.safetensors"))]
        self.sizes = [len(table["ids"]) for table in self.tables]

    def fused(self, name: str) -> NDArray[Any]:
        """One tensor of all tables, end to end. A row's place in it is its row number."""
        return np.concatenate([table[name] for table in self.tables])

    def first_row(self, table: int) -> int:
        return sum(self.sizes[:table])

    def ids_of(self, table: int, row_numbers: Integers) -> Integers:
        ids: Integers = self.tables[table]["ids"][row_numbers - self.first_row(table)]
        return ids

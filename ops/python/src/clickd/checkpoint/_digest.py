"""The digest of docs/checkpoints.md."""

from collections.abc import Mapping

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_intdigest

from clickd.checkpoint._layout import Layout
from clickd.checkpoint._optimizers import Tensors
from clickd.checkpoint._shapes import LEAD, block_starts, row_shapes


def _sum_of_rows(layout: Layout, name: str, table: Tensors) -> int:
    """Each row has a seed of its own, and so a call; `map` keeps that loop out of Python."""
    ids, name_hash = table["ids"], np.uint64(xxh3_64_intdigest(name.encode()))
    parts = [table[part] for part in row_shapes(layout, name, len(ids))]
    row_bytes = sum(part[:1].nbytes for part in parts)
    total, starts = 0, block_starts(len(ids), row_bytes)
    for start in starts:
        block = slice(start, start + starts.step)
        rows = np.column_stack([part[block] for part in parts]).ravel().view(f"V{row_bytes}")
        total += sum(map(xxh3_128_intdigest, rows.tolist(), (ids[block] ^ name_hash).tolist()))
    return total


def digest_of(layout: Layout, step: int, dense: Tensors, tables: Mapping[str, Tensors]) -> str:
    total = xxh3_128_intdigest(int(step).to_bytes(8, "little"))
    for name, values in dense.items():
        if not name.endswith(LEAD) or values.any():
            total += xxh3_128_intdigest(values.tobytes(), xxh3_64_intdigest(name.encode()))
    total += sum(_sum_of_rows(layout, name, table) for name, table in tables.items())
    return f"{total % 2**128:032x}"

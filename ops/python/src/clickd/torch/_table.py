"""A table of rows that are found by their 64-bit ids."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from clickd.checkpoint._layout import TableLayout
from clickd.checkpoint._optimizers import Array, Optimizer, Tensors
from clickd.torch._encoding import mix

# With this bit flipped, int64 sorts ids as a checkpoint does.
SIGN_BIT = -(2**63)
STARTING_RANGE = np.float32(0.0017320508)


def as_array(values: Tensor) -> Array:
    """A copy, which later training leaves alone."""
    array: Array = values.detach().to("cpu", torch.float32, copy=True).numpy()
    return array


def _random_words(seeds: Array, positions: Array) -> Array:
    return mix(seeds + (positions + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))


class Table(nn.Module):
    """`vector` and `wide` have a row for each of `ids`. An id without a row reads as zeros."""

    def __init__(self, layout: TableLayout, seed: int, sparse: bool) -> None:
        super().__init__()
        self._layout, self._seed, self._sparse = layout, seed, sparse
        self.register_buffer("sort_keys", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("count", torch.zeros(0, dtype=torch.int64))
        self.sort_keys: Tensor
        self.count: Tensor
        self.vector = nn.Parameter(torch.zeros(0, layout.dim))
        self.wide = nn.Parameter(torch.zeros(0, 1))

    @property
    def ids(self) -> Array:
        """Unsigned, and rising."""
        ids: Array = (self.sort_keys ^ SIGN_BIT).cpu().numpy().view(np.uint64)
        return ids

    def extra_repr(self) -> str:
        return f"rows={len(self.sort_keys)}, dim={self._layout.dim}"

    def _find(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of those that have one, and which those are."""
        keys = ids ^ SIGN_BIT
        rows = torch.searchsorted(self.sort_keys, keys)
        found = torch.searchsorted(self.sort_keys, keys, right=True) > rows
        return rows[found], found

    def forward(self, ids: Tensor, wide: bool = False) -> Tensor:
        weights = self.wide if wide else self.vector
        rows, found = self._find(ids)
        values = functional.embedding(rows, weights, sparse=self._sparse)
        return weights.new_zeros(len(ids), weights.shape[1]).index_put((found,), values)

    def _starting_vectors(self, ids: Array) -> Array:
        """Those that clickd would give them, so every process of a job agrees on them."""
        seed, number = (np.array([n], np.uint64) for n in (self._seed, self._layout.number))
        seeds = _random_words(_random_words(seed, number), ids)
        words = _random_words(seeds[:, None], np.arange(self._layout.dim, dtype=np.uint64))
        uniform = (words >> np.uint64(40)).astype(np.float32) / np.float32(2**24)
        vectors: Array = (2 * uniform - 1) * STARTING_RANGE
        return vectors

    def _replace(self, rows: dict[str, Tensor]) -> None:
        """The parameters stay the same objects, so an optimizer cannot go on with stale ones."""
        for name, values in rows.items():
            held = getattr(self, name)
            values, held.grad = values.to(held), None
            # While an earlier loss lives, autograd expects the old shape, unless the type changes.
            held.data = torch.zeros(0, dtype=torch.complex64)
            held.data = values

    def _grow(self, seen: Tensor, admit_after: int) -> int:
        ids, counts = seen.to(self.sort_keys.device).unique(return_counts=True)
        wanted = ~self._find(ids)[1] & (counts >= admit_after)
        ids = ids[wanted]
        if len(ids) == 0:
            return 0
        added = {
            "sort_keys": ids ^ SIGN_BIT,
            "count": counts[wanted],
            "vector": torch.from_numpy(self._starting_vectors(ids.cpu().numpy().view(np.uint64))),
            "wide": torch.zeros(len(ids), 1),
        }
        rows = {name: torch.cat([t, added[name].to(t)]) for name, t in self.state_dict().items()}
        order = rows["sort_keys"].argsort()
        self._replace({name: values[order] for name, values in rows.items()})
        return len(ids)

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any, **keys: Any) -> None:
        """A saved table may have any number of rows."""
        rows = len(state.get(f"{prefix}sort_keys", self.sort_keys))
        if rows != len(self.sort_keys):
            held = self.state_dict()
            self._replace({name: t.new_zeros(rows, *t.shape[1:]) for name, t in held.items()})
        super()._load_from_state_dict(state, prefix, *rest, **keys)

    def _take(self, tensors: Tensors) -> None:
        rows = len(tensors["ids"])
        self._replace(
            {
                "sort_keys": torch.from_numpy(tensors["ids"].astype(np.int64)) ^ SIGN_BIT,
                "count": torch.from_numpy(tensors["count"].astype(np.int64)),
                "vector": torch.from_numpy(np.array(tensors.get("vector", np.zeros((rows, 0))))),
                "wide": torch.from_numpy(np.array(tensors["wide"]))[:, None],
            }
        )

    def _tensors(self, origin: Tensors | None, optimizer: Optimizer) -> Tensors:
        """As a checkpoint holds them. Rows that `origin` has keep their state."""
        ids = self.ids
        weights = {"vector": as_array(self.vector)} if self._layout.dim else {}
        weights["wide"] = as_array(self.wide)[:, 0]
        tensors = {
            "ids": ids,
            "count": self.count.clamp(max=2**32 - 1).cpu().numpy().astype(np.uint32),
            "trained_at": np.zeros(len(ids), np.uint32),
        }
        for name, values in weights.items():
            tensors |= optimizer.starting(name, values.copy() if origin else values)
        if not origin:
            return tensors
        _, here, there = np.intersect1d(ids, origin["ids"], assume_unique=True, return_indices=True)
        for name in tensors.keys() - {"ids", "count"}:
            tensors[name][here] = origin[name][there]
        for name, values in weights.items():
            moved = (values != tensors[name]).any(axis=tuple(range(1, values.ndim)))
            tensors["trained_at"][moved] = 0
            optimizer.set_weights(tensors, name, values)
        return tensors

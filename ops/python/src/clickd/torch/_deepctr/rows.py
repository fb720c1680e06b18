"""Vocabularies and embeddings as tables of rows.

DeepCTR gives a missing id a row m, where clickd reads zeros. So every row v is stored as v - m, and
what m adds to the logit goes into the biases and, for DeepFM's pairs, into the wide weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clickd.checkpoint._layout import Feature, Layout
from clickd.checkpoint._optimizers import Array, Tensors
from clickd.ids import encode_id
from clickd.torch._cells import as_column, ids_of
from clickd.torch._deepctr.source import Source, refuse, values_of

NO_INDEX = -1


@dataclass
class Rows:
    name: str
    ids: Array  # rising
    indices: Array  # each id's row in the model's embeddings
    missing: int  # the index that stands for no id, or NO_INDEX

    def indices_of(self, ids: Array) -> Array:
        places = np.searchsorted(self.ids, ids)
        known = np.searchsorted(self.ids, ids, side="right") > places
        return np.where(known, np.append(self.indices, 0)[places], self.missing)

    def _split(self, embeddings: Any) -> tuple[Array, Array]:
        """The embeddings, and m."""
        weights = values_of(embeddings[self.name].weight, np.float32)
        return weights, weights[self.missing] * (self.missing != NO_INDEX)

    def missing_row(self, embeddings: Any) -> Array:
        return self._split(embeddings)[1].astype(float)

    def _shifted(self, embeddings: Any) -> Array:
        weights, missing = self._split(embeddings)
        shifted: Array = weights[self.indices] - missing
        return shifted

    def tensors(self, source: Source, layout: Layout, tables: Mapping[str, "Rows"]) -> Tensors:
        vectors, linear = source.model.embedding_dict, source.model.linear_model.embedding_dict
        rows = len(self.ids)
        wide = self._shifted(linear)[:, 0] if self.name in linear else np.zeros(rows, np.float32)
        tensors = {"ids": self.ids}
        tensors |= {fact: np.zeros(rows, np.uint32) for fact in ("count", "trained_at")}
        if layout.tables[self.name].dim:
            tensors |= layout.row_optimizer.starting("vector", self._shifted(vectors))
            if source.architecture == "deepfm":
                every = sum(tables[f.table].missing_row(vectors) for f in layout.vectors)
                wide += tensors["vector"] @ (every - self.missing_row(vectors)).astype(np.float32)
        return tensors | layout.row_optimizer.starting("wide", wide)


def _entries(table: str, vocabulary: Any, size: int) -> tuple[Array, Array, Array]:
    """The ids, their indices, and the indices of missing values."""
    try:
        if isinstance(vocabulary, Mapping):
            values, indices = as_column(vocabulary), np.array(list(vocabulary.values()))
        else:
            values = as_column(getattr(vocabulary, "classes_", vocabulary))
            indices = np.arange(len(values))
        ids, counts = ids_of(values, Feature(table, "id", "both", "sum"))
    except ValueError as error:
        refuse(f"the vocabulary of {table}: {error}")
    if indices.dtype.kind not in "iu" or len(indices) == 0:
        refuse(f"the vocabulary of {table} must lead from each value to its index")
    if wrong := indices[(indices < 0) | (indices >= size)].tolist():
        refuse(f"the vocabulary of {table} has the index {wrong[0]}, and the model {size} rows")
    indices = indices.astype(np.int64)
    return ids, indices[counts > 0], indices[counts == 0]


def _in_order(table: str, ids: Array, indices: Array) -> tuple[Array, Array]:
    distinct, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
    kept = indices[firsts]
    if (clashes := np.flatnonzero(kept[places] != indices)).size:
        refuse(
            f"in the vocabulary of {table}, the values at {kept[places[clashes[0]]]} and "
            f'{indices[clashes[0]]} are one id to clickd, as 7, "7" and "7.0" are'
        )
    return distinct, kept


def _read_table(source: Source, table: str, vocabulary: Any, missing: Any) -> Rows:
    readers = [each for each in source.inputs.values() if each.table == table]
    size = min(each.size for each in readers)
    ids, indices, blanks = _entries(
        table, np.arange(size) if vocabulary is None else vocabulary, size
    )
    dropped = np.zeros(len(ids), bool)
    if (placeholder := encode_id(missing)) is not None:
        dropped = ids == np.uint64(placeholder)
    singles = [each.name for each in readers if each.type == "id"]
    if len(singles) < len(readers) or set(singles) & set(source.targets.values()):
        # An empty list pools to zeros in both, so these rows cannot move.
        if singles and dropped.any():
            refuse(
                f"{singles[0]} has a row for the missing value {missing!r}, but its vectors also "
                "serve a list or attention; leave `missing` out, and send clickd that value"
            )
        is_padding = all(each.type != "id" and not each.length_column for each in readers)
        dropped, stand_ins = (indices == 0) & is_padding, set()
    else:
        stand_ins = {*blanks.tolist(), *indices[dropped].tolist()}
    if len(stand_ins) > 1:
        refuse(f"the vocabulary of {table} has several indices for missing: {sorted(stand_ins)}")
    ids, indices = _in_order(table, ids[~dropped], indices[~dropped])
    return Rows(table, ids, indices, min(stand_ins, default=NO_INDEX))


def read_tables(source: Source, vocabularies: Mapping[str, Any], missing: Any) -> dict[str, Rows]:
    table_of = {each.name: each.table for each in source.inputs.values() if each.table}
    by_table: dict[str, Any] = {}
    for name, vocabulary in vocabularies.items():
        table = name if name in table_of.values() else table_of.get(name)
        if table is None:
            refuse(f"there is a vocabulary for {name}, and it reads no such sparse feature")
        if by_table.setdefault(table, vocabulary) is not vocabulary:
            refuse(f"the features that share the embedding {table} must share one vocabulary")
    names = dict.fromkeys(table_of.values())
    return {table: _read_table(source, table, by_table.get(table), missing) for table in names}

"""Vocabularies and embeddings as tables of rows.

DeepCTR gives a missing id a row m, where clickd reads zeros. So every row v is stored as v - m, and
what m adds to the logit goes into the biases and, for DeepFM's pairs, into the wide weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clickd.checkpoint._layout import Layout
from clickd.checkpoint._optimizers import Array, Tensors
from clickd.checkpoint._settings import CURRENT_VALUE_RULES, FIRST_VALUE_RULES, Settings
from clickd.torch._deepctr.source import Input, Source, refuse, values_of
from clickd.torch._deepctr.vocabulary import Entries, Vocabulary

NO_INDEX = -1


@dataclass
class Rows:
    name: str
    ids: Array  # rising
    indices: Array  # each id's row in the model's embeddings
    missing: int  # the index that stands for no id, or NO_INDEX
    feature_keys: Settings  # with which its features read these ids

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


def _readers(source: Source, table: str) -> list[Input]:
    return [each for each in source.inputs.values() if each.table == table]


def _padding(readers: list[Input]) -> int | None:
    """The index that is never read, if there is one."""
    return 0 if all(each.type != "id" and not each.length_column for each in readers) else None


def read_table(source: Source, vocabulary: Vocabulary, missing: Any, value_rules: int) -> Rows:
    table, entries = vocabulary.table, Entries(vocabulary, value_rules)
    readers, indices, dropped = _readers(source, table), entries.indices, entries.where(missing)
    singles = [each.name for each in readers if each.type == "id"]
    if len(singles) < len(readers) or set(singles) & set(source.targets.values()):
        # An empty list pools to zeros in both, so these rows cannot move.
        if singles and dropped.any():
            refuse(
                f"{singles[0]} has a row for the missing value {missing!r}, but its vectors also "
                "serve a list or attention; leave `missing` out, and send clickd that value"
            )
        dropped, stand_ins = (indices == 0) & (_padding(readers) == 0), set()
    else:
        stand_ins = {*entries.blanks.tolist(), *indices[dropped].tolist()}
    if len(stand_ins) > 1:
        refuse(f"the vocabulary of {table} has several indices for missing: {sorted(stand_ins)}")
    keys, stand_in = entries.feature_keys(~dropped, missing), min(stand_ins, default=NO_INDEX)
    return Rows(table, entries.ids[~dropped], indices[~dropped], stand_in, keys)


def value_rules_for(
    source: Source, vocabularies: list[Vocabulary], config: Mapping[str, Any]
) -> int:
    """Only under the first rules is each item of a list one id, whatever its text."""
    separators = {"|", *(f.get("separator") or "|" for f in config.get("features") or ())}
    given = int((config.get("data") or {}).get("value_rules") or 0)
    for vocabulary in vocabularies:
        readers = _readers(source, vocabulary.table)
        is_listed = any(each.type != "id" for each in readers)
        if is_listed and vocabulary.would_be_split(separators, _padding(readers)):
            if given == CURRENT_VALUE_RULES:
                refuse(f"a list would split values of {vocabulary.table}; leave value_rules out")
            return FIRST_VALUE_RULES
    return given or CURRENT_VALUE_RULES


def read_vocabularies(source: Source, vocabularies: Mapping[str, Any]) -> list[Vocabulary]:
    """One for each table. Without one of its own, a value is its index."""
    table_of = {each.name: each.table for each in source.inputs.values() if each.table}
    by_table: dict[str, Any] = {}
    for name, vocabulary in vocabularies.items():
        table = name if name in table_of.values() else table_of.get(name)
        if table is None:
            refuse(f"there is a vocabulary for {name}, and it reads no such sparse feature")
        if by_table.setdefault(table, vocabulary) is not vocabulary:
            refuse(f"the features that share the embedding {table} must share one vocabulary")
    sizes = {t: min(each.size for each in _readers(source, t)) for t in table_of.values()}
    return [
        Vocabulary.of(
            table, np.arange(size) if by_table.get(table) is None else by_table[table], size
        )
        for table, size in sizes.items()
    ]

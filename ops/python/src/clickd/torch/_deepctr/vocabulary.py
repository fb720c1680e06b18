"""A vocabulary's values as ids, which stay distinct, and are found as ad servers send them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clickd._tables import Cells, items_of
from clickd._values import MISSING_WORDS, text_of
from clickd.checkpoint._layout import Feature
from clickd.checkpoint._optimizers import Array
from clickd.checkpoint._settings import FIRST_VALUE_RULES, Settings
from clickd.torch._cells import as_cells
from clickd.torch._deepctr.source import refuse
from clickd.torch._id_cells import IdReader
from clickd.torch._list_text import split_list


@dataclass
class Vocabulary:
    table: str
    values: Cells
    indices: Array

    @staticmethod
    def of(table: str, given: Any, size: int) -> "Vocabulary":
        try:
            values = as_cells(getattr(given, "classes_", given))
        except ValueError as error:
            refuse(f"the vocabulary of {table}: {error}")
        is_dict = isinstance(given, Mapping)
        indices = np.array(list(given.values())) if is_dict else np.arange(len(values))
        if indices.dtype.kind not in "iu" or len(indices) == 0:
            refuse(f"the vocabulary of {table} must lead from each value to its index")
        if wrong := indices[(indices < 0) | (indices >= size)].tolist():
            refuse(f"the vocabulary of {table} has the index {wrong[0]}, and the model {size} rows")
        return Vocabulary(table, values, indices.astype(np.int64))

    def would_be_split(self, separators: Collection[str], padding: int | None) -> bool:
        """Whether a list would not hold one of its values as it is, such as "a|b" or "[UNK]"."""
        pairs = zip(items_of(self.values), self.indices.tolist(), strict=True)
        texts = [text_of(v) for v, i in pairs if i != padding and isinstance(v, str | bytes)]
        try:
            return any(
                [*split_list(text, text_of(separator))] != [(text, b"")]
                for separator in separators
                for text in texts
            )
        except ValueError:
            return True


class Entries:
    """Its values' ids, and their indices. They are verbatim only if they must be."""

    def __init__(self, vocabulary: Vocabulary, value_rules: int) -> None:
        self._usual_words = () if value_rules == FIRST_VALUE_RULES else MISSING_WORDS
        try:
            self._read(vocabulary, value_rules, verbatim=False)
        except ValueError:
            try:
                self._read(vocabulary, value_rules, verbatim=True)
            except ValueError as error:
                refuse(f"the vocabulary of {vocabulary.table}: {error}")

    def _read(self, vocabulary: Vocabulary, value_rules: int, verbatim: bool) -> None:
        feature = Feature(vocabulary.table, "id", "both", "sum", missing=(), verbatim=verbatim)
        self._reader, self._verbatim = IdReader(feature, value_rules), verbatim
        ids, counts, _ = self._reader.read(vocabulary.values)
        indices = vocabulary.indices[counts > 0]
        self.blanks: Array = vocabulary.indices[counts == 0]  # the indices of missing values
        self.ids, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
        self.indices: Array = indices[firsts]
        for at in np.flatnonzero(self.indices[places] != indices)[:1]:
            raise ValueError(
                f"the values at {self.indices[places[at]]} and {indices[at]} are one id to "
                'clickd, as 7, "7" and "7.0" are'
            )

    def where(self, value: Any) -> Array:
        """A mask over the ids."""
        id_ = self._reader.id_of(value)
        return np.isin(self.ids, np.array([] if id_ is None else [id_], np.uint64))

    def feature_keys(self, kept: Array, placeholder: Any) -> Settings:
        """For each feature of the table. A word such as NA that has a row is no missing value."""
        words = [word for word in self._usual_words if not (self.where(word) & kept).any()]
        if (self.where(placeholder) & ~kept).any():
            words = [*dict.fromkeys([*words, text_of(placeholder).decode()])]
        keys: Settings = {"verbatim": True} if self._verbatim else {}
        return keys if words == [*self._usual_words] else keys | {"missing": words}

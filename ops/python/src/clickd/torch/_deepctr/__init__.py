"""Importing a DeepCTR-Torch model. That package is never imported: its objects are only read."""

from collections.abc import Mapping
from typing import Any

from clickd.checkpoint import Checkpoint
from clickd.torch._deepctr.check import check_sample
from clickd.torch._deepctr.numbers import read_scaler
from clickd.torch._deepctr.rows import read_table, read_vocabularies, value_rules_for
from clickd.torch._deepctr.settings import settings_of
from clickd.torch._deepctr.source import Source
from clickd.torch._deepctr.weights import dense_tensors
from clickd.torch._loading import Config, from_checkpoint, new_layout, read_config
from clickd.torch._model import Model


def from_deepctr(
    model: Any,
    *,
    sample: Any,
    inputs: Any,
    vocabularies: Mapping[str, Any] | None = None,
    missing: Any = None,
    scaler: Any = None,
    config: Config | None = None,
    tolerance: float = 1e-5,
) -> Model:
    """A DeepCTR-Torch WDL, DeepFM or DIN as a model that reads raw values.

    `sample` has some rows as clickd will be sent them, and `inputs` the same rows as
    `model.predict` takes them. ValueError says why if the model cannot be reproduced, or if the
    sample is encoded otherwise than `inputs`, or scores differently by more than `tolerance`.

    `vocabularies` has, by a feature's name or its `embedding_name`, a fitted LabelEncoder, a list
    of the values by index, or a dict from value to index. Without one, an id is its index.
    `missing` is the value that was filled in for a missing id. `scaler` is the fitted scikit-learn
    scaler of the dense features. `config` is a clickd config, for what the model does not decide.
    """
    source, config = Source(model), read_config(config or {})
    by_table = read_vocabularies(source, vocabularies or {})
    value_rules = value_rules_for(source, by_table, config)
    tables = {each.table: read_table(source, each, missing, value_rules) for each in by_table}
    scales, offsets = read_scaler(source, scaler)
    layout = new_layout(settings_of(source, tables, scales, config, value_rules))
    dense = dense_tensors(source, layout, tables, offsets)
    rows = {name: tables[name].tensors(source, layout, tables) for name in layout.tables}
    imported = from_checkpoint(Checkpoint(layout.settings, dense, rows))
    check_sample(source, imported, tables, offsets, sample, inputs, tolerance)
    return imported

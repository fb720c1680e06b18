"""Making a model."""

import os
from collections.abc import Mapping
from typing import Any

from clickd.checkpoint import Checkpoint
from clickd.checkpoint._layout import Layout
from clickd.checkpoint._settings import Settings, read_settings
from clickd.torch._architectures import DIN, DLRM, DCNv2, DeepFM, WideDeep
from clickd.torch._layers import FEWEST_NORMALIZED_ROWS
from clickd.torch._model import Model

Config = Mapping[str, Any] | str | os.PathLike[str]

ARCHITECTURES: dict[str, type[Model]] = {
    "wide_deep": WideDeep,
    "deepfm": DeepFM,
    "din": DIN,
    "dlrm": DLRM,
    "dcn_v2": DCNv2,
}

# An optimizer without state takes its largest steps first, which would shake trained weights.
WARMUP_STEPS = 1000


def _read_yaml(path: str | os.PathLike[str]) -> Mapping[str, Any]:
    """As clickd does, it takes every value but null as text: `no` and `010` stay as they are."""
    import yaml

    def plain(node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            section = {}
            for key, value in node.value:
                if key.value in section:
                    raise ValueError(f'{path}: the key "{key.value}" appears twice')
                section[key.value] = plain(value)
            return section
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        return None if node is None or node.tag.endswith(":null") else node.value

    with open(path, "rb") as file:
        try:
            config = plain(yaml.compose(file, yaml.SafeLoader))
        except yaml.YAMLError as error:
            raise ValueError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(config, dict):
        raise ValueError(f'{path}: expected settings of the form "key: value"')
    return config


def read_config(config: Config) -> Mapping[str, Any]:
    return config if isinstance(config, Mapping) else _read_yaml(config)


def new_settings(config: Mapping[str, Any]) -> Settings:
    """For weights that clickd's optimizers have not met."""
    settings = read_settings(config)
    settings.setdefault("train", {}).setdefault("warmup_steps", WARMUP_STEPS)
    return settings


def _idle_setting(layout: Layout) -> str | None:
    """Why a setting cannot act, if one cannot."""
    model = layout.model
    hidden, attention = model["hidden"], model["attention"] if model["type"] == "din" else []
    acts_on_hidden = {
        "dropout": model["dropout"] > 0,
        "batch_norm": model["batch_norm"],
        "activation": model["activation"] != "relu" and not attention,
    }
    for key, acts in acts_on_hidden.items():
        if acts and not hidden:
            return f"model.{key} acts on hidden layers, and model.hidden is empty"
    if not attention and model["attention_activation"] != model["activation"]:
        return "model.attention_activation acts on attention layers, and model.attention is empty"
    normalizes = (hidden and (model["batch_norm"] or model["activation"] == "dice")) or (
        attention and model["attention_activation"] == "dice"
    )
    if normalizes and layout.batch_size < FEWEST_NORMALIZED_ROWS:
        return "model.batch_norm and `dice` need a train.batch_size of at least 8"
    return None


def new_layout(settings: Settings) -> Layout:
    """Refuses an idle setting, as the program does in a config but not in a checkpoint."""
    layout = Layout(settings)
    if reason := _idle_setting(layout):
        raise ValueError(reason)
    return layout


def from_config(config: Config, *, sparse: bool = False) -> Model:
    """An untrained model with empty tables, from a clickd config: a YAML file, or its content.

    With `sparse`, the tables have sparse gradients, as for `torch.optim.SparseAdam`.
    """
    layout = new_layout(new_settings(read_config(config)))
    return ARCHITECTURES[layout.model["type"]](layout, sparse)


def from_checkpoint(source: Checkpoint | str | os.PathLike[str], *, sparse: bool = False) -> Model:
    """The model of a checkpoint, in training mode. It keeps the checkpoint for `to_checkpoint`."""
    if isinstance(source, Checkpoint):
        source.digest()  # verifies it, as reading does
    checkpoint = source if isinstance(source, Checkpoint) else Checkpoint.read(source)
    layout = checkpoint._layout()
    model = ARCHITECTURES[layout.model["type"]](layout, sparse)
    model._take(checkpoint)
    return model

"""The settings that describe a DeepCTR-Torch model, with the user's config laid over them."""

from collections.abc import Mapping
from typing import Any

from clickd.checkpoint._settings import Settings
from clickd.torch._deepctr.rows import NO_INDEX, Rows
from clickd.torch._deepctr.source import Input, Source, activation_of, refuse
from clickd.torch._loading import new_settings

ATTENTION = "history"

# What the weights leave open. The sample shows whether a transform and a scale are right.
OPEN_KEYS = {"context", "separator", "serve_as", "transform", "scale", "dropout", "norm_group"}


def _model(source: Source) -> Settings:
    model: Settings = {"type": source.architecture, "hidden": [], "target_product": False}
    if dims := [source.dim_of(each.table) for each in source.deep if each.table]:
        model["dim"] = dims[0]
    if (dnn := source.dnn) is not None:
        model["hidden"] = [layer.out_features for layer in dnn.linears]
        model["activation"] = activation_of(dnn, "dnn_activation")
        model |= {"batch_norm": bool(dnn.use_bn), "dropout": dnn.dropout.p}
    if source.targets:
        scorer = source.model.attention.local_att.dnn
        model["attention"] = [layer.out_features for layer in scorer.linears]
        model["attention_activation"] = activation_of(scorer, "att_activation")
    return model


def _wide_readers(source: Source, tables: Mapping[str, Rows]) -> set[Input]:
    """In DeepFM, a vector's products with the others' missing rows go into its wide weight."""
    wide, paired = set(source.wide), [each for each in source.deep if each.table]
    if source.architecture != "deepfm" or all(tables[f.table].missing == NO_INDEX for f in paired):
        return wide
    for table in dict.fromkeys(each.table for each in paired):
        in_wide, in_pairs = ({f for f in part if f.table == table} for part in (wide, paired))
        if in_wide and in_wide != in_pairs:
            refuse(
                f"its linear and its deep part read the embedding {table} through different "
                "features, which rules out rows for missing values; send clickd a placeholder"
            )
    return wide | set(paired)


def _feature(source: Source, each: Input, is_wide: bool, usual_dim: int) -> Settings:
    is_deep = each in source.deep
    use = "both" if is_wide and is_deep else "deep" if is_deep else "wide"
    feature: Settings = {"name": each.name, "type": each.type, "use": use}
    if each.type == "number":
        feature["transform"] = "none"
    if each.table and (each.table != each.name or each.name in source.targets):
        feature["table"] = each.table
    if each.table and is_deep and source.dim_of(each.table) != usual_dim:
        feature["dim"] = source.dim_of(each.table)
    if each.type == "sequence":
        feature |= {"max_length": each.max_length, "pooling": each.pooling}
    if each.name in source.targets:
        feature |= {"target": source.targets[each.name], "pooling": "sum", "attention": ATTENTION}
    return feature


def _overlaid(place: str, own: Settings, given: Settings) -> Settings:
    for key, value in given.items():
        adds_buckets = key == "transform" and value in ("auto", "bucket")
        if adds_buckets or (key not in OPEN_KEYS and own.get(key) != value):
            needed = f"{own[key]!r}" if key in own else "none"
            refuse(f"the config gives {place} the {key} {value!r}, where the model needs {needed}")
    return own | given


def settings_of(
    source: Source,
    tables: Mapping[str, Rows],
    scales: Mapping[str, float],
    config: Mapping[str, Any],
    value_rules: int,
) -> Settings:
    model, wide = _model(source), _wide_readers(source, tables)
    features = {
        name: _feature(source, each, each in wide, model.get("dim", 0))
        for name, each in source.inputs.items()
    }
    for name, each in source.inputs.items():
        features[name] |= tables[each.table].feature_keys if each.table else {}
    for name in scales.keys() & features.keys():
        features[name]["scale"] = scales[name]
    settings = new_settings({"features": list(features.values()), **config})
    settings.setdefault("data", {})["value_rules"] = value_rules
    for given in settings["features"]:
        name = given["name"]
        if name not in features:
            refuse(f"the config has the feature {name}, which the model does not read")
        features[name] = _overlaid(name, features[name], given)
    model = _overlaid("`model`", model, settings.get("model", {}))
    return settings | {"features": list(features.values()), "model": model}

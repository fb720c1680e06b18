"""A model's settings, from a config or a manifest: typed, with ranges expanded.

This checks keys, their types, and that they suit their feature or model. The ranges of values are
left to the program.
"""

import difflib
import re
from collections.abc import Callable, Mapping
from typing import Any

Settings = dict[str, Any]
Reader = Callable[[Any], Any]

STATES = {
    "sgd": (),
    "adagrad": ("sum",),
    "rmsprop": ("square_avg",),
    "adam": ("exp_avg", "exp_avg_sq"),
    "ftrl": ("linear", "sum"),
}
PROCESS_SECTIONS = ("runtime", "server", "feedback", "rollout", "fleet")
FIRST_VALUE_RULES, CURRENT_VALUE_RULES = 1, 2

_RANGE = re.compile(r"(.*?)([0-9]+)\.\.\1([0-9]{1,9})")


def _text(value: Any) -> str:
    if value is None:
        raise ValueError("expected a value; put the word null in quotes")
    if isinstance(value, Mapping | list | tuple):
        raise ValueError("expected a single value")
    return str(value)


def _count(value: Any) -> int:
    if not float(value).is_integer() or float(value) < 0:
        raise ValueError(f"{value!r} is not a whole number")
    return int(float(value))


def _switch(value: Any) -> bool:
    word = _choice("false", "true", "no", "yes", "off", "on")(str(value).lower())
    return word in ("true", "yes", "on")


def _choice(*words: object) -> Reader:
    def read(value: Any) -> Any:
        if value not in words:
            raise ValueError(f"{value!r} is not one of: {', '.join(map(str, words))}")
        return value

    return read


def _count_or(word: str) -> Reader:
    return lambda value: word if value == word else _count(value)


def _list(item: Reader) -> Reader:
    def read(values: Any) -> list[Any]:
        if not isinstance(values, list | tuple):
            raise ValueError("expected a list, such as [a, b]")
        return [item(value) for value in values]

    return read


class _Section:
    """A test holds each section's keys equal to the program's."""

    def __init__(self, **readers: Reader) -> None:
        self.readers = readers

    def __call__(self, given: Any) -> Settings:
        if not isinstance(given, Mapping):
            raise ValueError('expected settings of the form "key: value"')
        section = {}
        for key, value in given.items():
            if key not in self.readers:
                (nearest,) = difflib.get_close_matches(str(key), self.readers, 1, 0)
                raise ValueError(f'unknown key "{key}"; the nearest known key is "{nearest}"')
            try:
                if value is not None:
                    section[key] = self.readers[key](value)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{key}: {error}") from None
        return section


def expand(name: str) -> list[str]:
    """C1..C3 stands for C1, C2 and C3."""
    if ".." not in name:
        return [name]
    found = _RANGE.fullmatch(name)
    if not found or int(found[2]) > int(found[3]):
        raise ValueError(f'"{name}" is not a range such as C1..C26')
    numbers = range(int(found[2]), int(found[3]) + 1)
    return [f"{found[1]}{number:0{len(found[2])}}" for number in numbers]


def _names(values: Any) -> list[str]:
    return [name for item in _list(_text)(values) for name in expand(item)]


_FEATURE = _Section(
    type=_choice("number", "id", "ids", "sequence", "cross"),
    transform=_choice("auto", "none", "log", "bucket"),
    pooling=_choice("auto", "sum", "mean"),
    use=_choice("auto", "wide", "deep", "both"),
    boundaries=_list(float),
    scale=float,
    of=_names,
    context=_switch,
    verbatim=_switch,
    missing=_list(_text),
    weights=_text,
    **dict.fromkeys(["max_length", "dim", "hash_size"], _count),
    **dict.fromkeys(["name", "separator", "target", "attention", "table", "serve_as"], _text),
)


# Who may have a key. A checkpoint has some keys everywhere, with the values of _IDLE.
_PLAIN, _WITH_BUCKETS = ("transform none", "transform log"), ("transform auto", "transform bucket")
_WITH_IDS = (*_WITH_BUCKETS, "id", "ids", "sequence", "cross")
_FEATURE_KEYS = {
    "transform": (*_PLAIN, *_WITH_BUCKETS),
    "boundaries": _WITH_BUCKETS,
    "scale": _PLAIN,
    "separator": ("ids", "sequence"),
    "pooling": ("ids", "sequence", "cross"),
    "of": ("cross",),
    "verbatim": ("id", "ids", "sequence"),
    "weights": ("id", "ids"),
    **dict.fromkeys(["serve_as", "missing"], (*_PLAIN, *_WITH_BUCKETS, "id", "ids", "sequence")),
    **dict.fromkeys(["target", "attention", "max_length"], ("sequence",)),
    **dict.fromkeys(["table", "dim", "hash_size"], _WITH_IDS),
}
_MODEL_KEYS = {
    "bottom": ("dlrm",),
    **dict.fromkeys(["attention", "attention_activation"], ("din",)),
    **dict.fromkeys(["cross_layers", "cross_rank", "structure"], ("dcn_v2",)),
}
_IDLE: dict[str, tuple[object, ...]] = {
    "verbatim": (False,),
    "transform": ("none",),
    "pooling": ("auto", "sum"),
    "cross_rank": ("full",),
    "structure": ("parallel",),
}


def _check_keys(given: Settings, kind: str, owners: Mapping[str, tuple[str, ...]], of: str) -> None:
    """Refuses misplaced keys now. The program would too, but only after the model is trained."""
    for key, value in given.items():
        if kind not in owners.get(key, (kind,)) and value not in _IDLE.get(key, ()):
            raise ValueError(f"{of}: {key} is not for {kind}, only for {', '.join(owners[key])}")


def _transform(number: Settings) -> str:
    """Whoever gives a number a scale has chosen how the network gets it."""
    return str(number.get("transform", "none" if "scale" in number else "auto"))


def _features(values: Any) -> list[Settings]:
    features: dict[str, Settings] = {}
    for feature in _list(_FEATURE)(values):
        if "name" not in feature or "type" not in feature:
            raise ValueError(f"{feature} needs a name and a type")
        kind = (
            feature["type"] if feature["type"] != "number" else f"transform {_transform(feature)}"
        )
        _check_keys(feature, kind, _FEATURE_KEYS, feature["name"])
        for name in expand(feature["name"]):
            if name in features:
                raise ValueError(f"{name} appears twice")
            features[name] = feature | {"name": name}
    return list(features.values())


_UNITS = _choice("auto", "relu", "prelu", "dice")
_MODEL = _Section(
    type=_choice("wide_deep", "deepfm", "din", "dlrm", "dcn_v2"),
    activation=_UNITS,
    attention_activation=_UNITS,
    batch_norm=_switch,
    target_product=_switch,
    dropout=float,
    cross_rank=_count_or("full"),
    structure=_choice("parallel", "stacked"),
    **dict.fromkeys(["dim", "norm_group", "cross_layers"], _count),
    **dict.fromkeys(["hidden", "attention", "bottom"], _list(_count)),
)
_OPTIMIZER = _Section(
    type=_choice(*STATES),
    **dict.fromkeys(["lr", "l1", "l2", "epsilon", "initial_accumulator"], float),
    **dict.fromkeys(["alpha", "beta", "beta1", "beta2"], float),
)
_TRAIN = _Section(
    micro_batches=_count_or("auto"),
    checkpoint_every=_count_or("never"),
    shuffle=_switch,
    average=_switch,
    precision=_choice("fp32", "bf16", "fp16"),
    decay=_choice("auto", "none", "linear", "cosine", "exponential"),
    optimizer=_OPTIMIZER,
    embedding_optimizer=_OPTIMIZER,
    **dict.fromkeys(["batch_size", "epochs", "patience", "shuffle_rows", "seed"], _count),
    **dict.fromkeys(["warmup_steps", "decay_steps", "admit_after"], _count),
    **dict.fromkeys(["loss_scale", "clip_norm", "decay_to"], float),
    **dict.fromkeys(["memory_budget", "admit_memory", "expire_after"], _text),
)
_DATA = _Section(
    columns=_names,
    negative_sample_rate=float,
    max_ids=_count,
    value_rules=lambda value: _choice(FIRST_VALUE_RULES, CURRENT_VALUE_RULES)(_count(value)),
    **dict.fromkeys(["label", "weight", "count", "encoding", "separator"], _text),
    decimal=_choice("auto", ".", ","),
)
_SETTINGS = _Section(name=_text, data=_DATA, features=_features, model=_MODEL, train=_TRAIN)


def _check_columns(data: Settings, features: list[Settings]) -> None:
    label = data.get("label", "label")
    for key in ("weight", "count"):
        if data.get(key) == label:
            raise ValueError(f"{label} is the label, so it cannot be the {key}")
    for feature in features:
        if feature["name"] == label:
            raise ValueError(f"{label} is the label, so it cannot be a feature")
        if feature.get("weights") == label:
            raise ValueError(f"{label} is the label, so it cannot weigh ids")
        if feature.get("weights") == feature["name"]:
            raise ValueError(f"{feature['name']}: its weights must be another column")


def read_settings(config: Mapping[str, Any]) -> Settings:
    """A copy of the sections that travel with a model."""
    settings: Settings = _SETTINGS({k: v for k, v in config.items() if k not in PROCESS_SECTIONS})
    if not settings.get("features"):
        raise ValueError("features is required")
    model = settings.get("model", {})
    _check_keys(model, model.get("type", "deepfm"), _MODEL_KEYS, "model")
    _check_columns(settings.get("data", {}), settings["features"])
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", settings.get("name", "default")):
        raise ValueError("name: use letters, digits, '_', '-' and '.'")
    return settings


def _name_model_keys(settings: Settings, **defaults: Any) -> None:
    model = settings.setdefault("model", {})
    model |= {key: value for key, value in defaults.items() if model.get(key, "auto") == "auto"}


def _numbers(settings: Settings) -> list[Settings]:
    return [feature for feature in settings["features"] if feature["type"] == "number"]


def _is_din(settings: Settings) -> bool:
    return bool(settings.get("model", {}).get("type") == "din")


def settings_to_store(config: Mapping[str, Any]) -> Settings:
    """Fills in the defaults that have changed, since a reader takes an absent one as the older."""
    settings = read_settings(config)
    settings.setdefault("data", {}).setdefault("value_rules", CURRENT_VALUE_RULES)
    for number in _numbers(settings):
        number["transform"] = _transform(number)
    _name_model_keys(
        settings, hidden=[192, 96], activation="relu", target_product=_is_din(settings)
    )
    return settings


def stored_settings(stored: Mapping[str, Any]) -> Settings:
    """A key that a manifest leaves out means what was the default before formats 5 and 6."""
    settings = read_settings(stored)
    if "value_rules" not in settings.setdefault("data", {}):
        settings["data"] |= {"value_rules": FIRST_VALUE_RULES, "encoding": "bytes"}
    for number in _numbers(settings):
        number.setdefault("transform", "none")
    activation = "dice" if _is_din(settings) else "relu"
    _name_model_keys(settings, hidden=[256, 128], activation=activation, target_product=False)
    return settings

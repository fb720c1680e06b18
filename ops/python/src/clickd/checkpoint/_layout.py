"""What follows from a model's settings: its features in the network's order, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from clickd.checkpoint._optimizers import Optimizer
from clickd.checkpoint._settings import Settings, settings_to_store

USUAL_BATCH_SIZE = 64
MODEL_DEFAULTS: Settings = {
    "type": "deepfm",
    "dim": 16,
    "batch_norm": False,
    "norm_group": 64,
    "dropout": 0.0,
    "attention": [64, 32],
    "bottom": [64],
    "cross_layers": 2,
    "cross_rank": "full",
    "structure": "parallel",
}


@dataclass(frozen=True)
class Feature:
    """A number with `transform: auto` is two of one name: the number, and its buckets."""

    name: str
    type: str
    use: str
    pooling: str
    context: bool = False
    transform: str = "none"
    boundaries: tuple[float, ...] = ()
    scale: float = 1.0
    separator: str = "|"
    missing: tuple[str, ...] | None = None  # None for the default words
    verbatim: bool = False
    weights: str = ""  # the column with a number for each id
    max_length: int = 50
    of: tuple[str, ...] = ()
    serve_as: str | None = None
    target: str = ""
    attention: str = ""  # empty unless attention pools it
    table: str = ""  # empty unless it gives ids
    width: int = 0  # the floats that it gives the deep part


@dataclass(frozen=True)
class TableLayout:
    number: int
    dim: int  # 0 if only the wide part reads it
    hash_size: int


def _given(section: Settings) -> Settings:
    return {key: value for key, value in section.items() if value != "auto"}


def _gives_ids(feature: Settings) -> bool:
    return bool(feature["type"] != "number" or feature["transform"] in ("auto", "bucket"))


def _gives_a_number(feature: Settings) -> bool:
    return bool(feature["type"] == "number" and feature["transform"] != "bucket")


class Layout:
    """Raises ValueError for settings that describe no model."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.settings = settings_to_store(config)
        self.data: Settings = self.settings["data"]
        self.train: Settings = self.settings.get("train", {})
        self.model = MODEL_DEFAULTS | _given(self.settings.get("model", {}))
        self.model.setdefault("attention_activation", self.model["activation"])
        self.batch_size: int = self.train.get("batch_size", USUAL_BATCH_SIZE)
        self.optimizer = self._optimizer("optimizer", "adam")
        self.row_optimizer = self._optimizer("embedding_optimizer", "adagrad")

        self._is_linear = self.model["type"] == "wide_deep" and not self.model["hidden"]
        self._given = {feature["name"]: feature for feature in self.settings["features"]}
        features = [f for given in self._given.values() for f in self._features(given)]
        self.tables = self._tables(features)
        self.features = [replace(f, width=self._width(f)) for f in features]

        ordered = sorted(self.features, key=lambda f: (not f.context, f.type == "cross"))
        self.fields = [f for f in ordered if f.table]
        numbers = [f for f in self.features if not f.table]
        self.numbers = sorted(numbers, key=lambda f: ("deep", "both", "wide").index(f.use))
        self.standardized = [i for i, f in enumerate(self.numbers) if f.transform == "auto"]
        self.vectors = [f for f in self.fields if f.width]
        self.products = [f for f in self.vectors if f.attention and self.model["target_product"]]
        self.deep_numbers = [f for f in self.numbers if f.width]
        self.wide_numbers = [f for f in self.numbers if f.use != "deep"]
        self.width = sum(f.width for f in self.features + self.products)
        self.attentions: dict[str, list[Feature]] = {}
        for f in self.vectors:
            if f.attention:
                self.attentions.setdefault(f.attention, []).append(f)
        self._check_vectors()

    @property
    def admits(self) -> bool:
        return bool(self.train.get("admit_after", 1) > 1)

    @property
    def expires(self) -> bool:
        return bool(self.train.get("expire_after", "never") != "never")

    def _optimizer(self, key: str, usual_type: str) -> Optimizer:
        # An example's gradient is divided by the batch size, and the accumulator adds up squares.
        usual = {"type": usual_type, "initial_accumulator": 0.05 / max(self.batch_size, 1) ** 2}
        return Optimizer.of(usual | self.train.get(key, {}))

    def _use(self, given: Settings) -> str:
        has_wide_part = self.model["type"] in ("wide_deep", "deepfm")
        is_shallow = has_wide_part and not self.model["hidden"]
        feeds_nothing = is_shallow and (self._is_linear or _gives_a_number(given))
        use: str = given.get("use", "auto")
        if use == "deep" and feeds_nothing:
            raise ValueError(f"feature {given['name']}: `use: deep` needs hidden layers")
        if use != "auto":
            return use
        is_deep = not has_wide_part or given["type"] == "sequence"
        return "deep" if is_deep and not feeds_nothing else "both"

    def _field(self, owner: Settings, name: str, unfit_type: str) -> Settings:
        found: Settings | None = self._given.get(name)
        if not found or not _gives_ids(found) or found["type"] == unfit_type:
            raise ValueError(
                f'feature {owner["name"]}: "{name}" must be a feature that gives ids, '
                f"and not a {unfit_type}"
            )
        return found

    def _features(self, given: Settings) -> list[Feature]:
        feature = self._feature(given)
        if feature.transform != "auto":
            return [feature]
        return [replace(feature, table=""), replace(feature, pooling="mean")]

    def _feature(self, given: Settings) -> Feature:
        name, use, owner = given["name"], self._use(given), given
        if given["type"] == "cross" and len(given.get("of", [])) < 2:
            raise ValueError(f"feature {name}: a cross needs `of`, a list of 2 to 8 features")
        for part in given.get("of", []):
            self._field(given, part, "cross")
        if "target" in given:
            target = self._field(given, given["target"], "sequence")
            owner = given if "table" in given else target
        attends = self.model["type"] == "din" and "target" in given and use != "wide"
        pooling = "mean" if given["type"] == "sequence" else "sum"
        keys = {key: value for key, value in given.items() if key not in ("dim", "hash_size")}
        keys.update(
            use=use,
            pooling=_given(given).get("pooling", pooling),
            boundaries=tuple(given.get("boundaries", ())),
            of=tuple(given.get("of", ())),
            missing=tuple(given["missing"]) if "missing" in given else None,
            attention=given.get("attention", name) if attends else "",
            table=owner.get("table", owner["name"]) if _gives_ids(given) else "",
        )
        return Feature(**keys)

    def _shared(self, table: str, readers: list[Feature], key: str) -> int:
        values = {self._given[f.name].get(key, 0) for f in readers} - {0}
        if len(values) > 1:
            raise ValueError(f"the features of the table {table} differ in their {key}")
        return max(values, default=0)

    def _tables(self, features: list[Feature]) -> dict[str, TableLayout]:
        tables = {}
        for number, name in enumerate(dict.fromkeys(f.table for f in features if f.table)):
            readers = [f for f in features if f.table == name]
            if len({f.verbatim for f in readers}) > 1:
                raise ValueError(f"all features of the table {name} must be verbatim, or none")
            has_vectors = not self._is_linear and any(f.use != "wide" for f in readers)
            dim = self._shared(name, readers, "dim") or self.model["dim"]
            hash_size = self._shared(name, readers, "hash_size")
            tables[name] = TableLayout(number, dim if has_vectors else 0, hash_size)
        return tables

    def _width(self, feature: Feature) -> int:
        if feature.use == "wide" or self._is_linear:
            return 0
        return self.tables[feature.table].dim if feature.table else 1

    def _check_vectors(self) -> None:
        kind = self.model["type"]
        if kind in ("deepfm", "dlrm") and len({f.width for f in self.vectors}) > 1:
            raise ValueError(f"{kind} multiplies vectors with one another, so all need one dim")
        if kind == "dlrm" and len(self.vectors) == 1 and not self.deep_numbers:
            raise ValueError("dlrm needs a number, or two features with vectors to multiply")
        if kind == "din" and self.width and not self.attentions:
            raise ValueError("din needs a feature of the type sequence with a target")
        widths = {f.name: f.width for f in self.fields}
        for f in self.vectors:
            if f.attention and widths[f.target] != f.width:
                raise ValueError(f"feature {f.name}: its target needs a vector of the same dim")

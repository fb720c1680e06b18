"""What each feature gives for a row of text, and where the model reads it."""

import math
import struct
from bisect import bisect_right
from itertools import product

from . import Row, Settings
from .hashes import crossed, id_of, mix

FIRST_COARSE_BUCKET, MISSING_BUCKET = 2**16, 2**17


def bucket_of(value: float, boundaries: list[float] | None) -> int:
    if boundaries:
        return bisect_right(boundaries, value)
    return int.from_bytes(struct.pack(">f", value), "big") >> 22 if value else 0


def auto_buckets(text: str, boundaries: list[float] | None) -> list[int]:
    if not text:
        return [MISSING_BUCKET]
    bucket = bucket_of(float(text), boundaries)
    return [bucket] if boundaries else [bucket, FIRST_COARSE_BUCKET + bucket // 4]


def usual_use(feature: Settings, model: Settings) -> str:
    if model["type"] == "wide_deep" and not model["hidden"]:
        return "both"
    has_wide_part = model["type"] in ("wide_deep", "deepfm")
    return "both" if has_wide_part and feature["type"] != "sequence" else "deep"


class Feature:
    def __init__(self, keys: Settings, model: Settings, all_: dict[str, "Feature"]) -> None:
        self.keys, self.all = keys, all_
        self.name, self.type = keys["name"], keys["type"]
        self.use = keys.get("use", usual_use(keys, model))
        self.transform = keys["transform"] if self.type == "number" else None
        self.gives_ids = self.transform in (None, "bucket", "auto")
        self.gives_number = self.transform in ("none", "log", "auto")
        is_averaged = self.type == "sequence" or self.transform == "auto"
        self.pooling = keys.get("pooling", "mean" if is_averaged else "sum")

    @property
    def target(self) -> "Feature | None":
        return self.all[self.keys["target"]] if "target" in self.keys else None

    @property
    def table(self) -> str:
        return str(self.keys.get("table", self.target.table if self.target else self.name))

    def number(self, row: Row) -> float:
        value = float(row[self.name] or 0)
        if self.transform in ("log", "auto"):
            value = math.copysign(math.log1p(abs(value)), value)
        return value * float(self.keys.get("scale", 1))

    def ids(self, row: Row) -> list[int]:
        size = self.keys.get("hash_size")
        return [mix(id_) % size if size else id_ for id_ in self.whole_ids(row)]

    def whole_ids(self, row: Row) -> list[int]:
        if self.type == "cross":
            parts = [self.all[name].ids(row) for name in self.keys["of"]]
            return [crossed(ids) for ids in product(*parts)]
        if self.transform == "auto":
            return auto_buckets(row[self.name], self.keys.get("boundaries"))
        if not row[self.name]:
            return []
        if self.type == "number":
            return [bucket_of(float(row[self.name]), self.keys.get("boundaries"))]
        ids = [id_of(text) for text in row[self.name].split("|")]
        return ids[-self.keys["max_length"] :] if self.type == "sequence" else ids


class Features:
    """A config's features, in the order in which each part of the model reads them."""

    def __init__(self, settings: Settings) -> None:
        self.all: dict[str, Feature] = {}
        for keys in settings["features"]:
            self.all[keys["name"]] = Feature(keys, settings["model"], self.all)
        self.with_ids = [f for f in self.all.values() if f.gives_ids]
        self.wide_ids = [f for f in self.with_ids if f.use != "deep"]
        self.deep_ids = sorted(
            (f for f in self.with_ids if f.use != "wide"),
            key=lambda f: (not f.keys.get("context"), f.type == "cross"),
        )
        self.wide_numbers = self.numbers("both") + self.numbers("wide")
        self.deep_numbers = self.numbers("deep") + self.numbers("both")

    def numbers(self, use: str) -> list[Feature]:
        return [f for f in self.all.values() if f.gives_number and f.use == use]

    def as_served(self, rows: list[Row]) -> list[Row]:
        fixed = {n: str(f.keys["serve_as"]) for n, f in self.all.items() if "serve_as" in f.keys}
        return [row | fixed for row in rows]

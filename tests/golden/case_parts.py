"""The feature lists and optimizers that cases are made of."""

from typing import Any

from reference import Settings


def feature(name: str, type_: str = "id", **keys: Any) -> Settings:
    return {"name": name, "type": type_, **keys}


def cross(*parts: str, **keys: Any) -> Settings:
    return feature("_x_".join(parts), "cross", of=parts, **keys)


PRICE = feature("price", "number", transform="none")
RATING = feature("rating", "number", transform="none")
VIEWS = feature("views", "number", transform="log")
AUTO = {"transform": "auto"}
AGE = feature("age", "number", transform="bucket", boundaries=[0.1, 18, 30])
SPEND = feature("spend", "number", transform="bucket")
ITEMS = feature("past_items", "sequence", target="item", max_length=4)

# Numbers stand between the tables, although the network's input has them last.
PLAIN = [feature("user"), PRICE, feature("tags", "ids"), VIEWS, feature("site")]
NO_NUMBERS = [feature("site"), feature("tags", "ids", pooling="mean"), feature("genre")]
BUCKETS = [SPEND, PRICE, AGE, cross("age", "spend", hash_size=5)]
HISTORY = [feature("item"), ITEMS, PRICE]
TWO_HISTORIES = [
    feature("past_genres", "sequence", target="genre", max_length=9, pooling="sum", use="both"),
    feature("item"),
    feature("genre", dim=2),
    ITEMS,
]
# The two that are scored together differ in length, width and pooling, and are not neighbours.
JOINT_HISTORIES = [
    ITEMS | {"attention": "past", "context": True},
    feature("item"),
    feature("tags", "sequence", target="item", max_length=2),
    feature("genre", dim=2),
    TWO_HISTORIES[0] | {"attention": "past"},
    VIEWS | {"scale": 0.3},
    PRICE | {"scale": 2.5, "use": "both"},
]
SHARED = [
    feature("user", table="all", use="wide"),
    feature("site"),
    feature("item", table="all"),
    VIEWS,
    feature("past_items", "sequence", table="all", max_length=3, pooling="sum"),
]
# Each part of the model reads these in an order of its own.
USES = [
    PRICE | {"use": "wide"},
    feature("site", use="wide"),
    VIEWS | {"use": "both"},
    feature("genre", use="deep"),
    RATING | {"use": "deep"},
    feature("tags", "ids", pooling="mean", use="both"),
]
CROSSES = [
    cross("site", "tags", pooling="mean"),
    feature("site"),
    feature("tags", "ids", hash_size=3),
    feature("past_genres", "sequence", max_length=2, use="wide"),
    cross("past_genres", "site", "tags", use="wide", hash_size=11),
]
REQUEST = [
    feature("genre"),
    cross("site", "age", context=True, hash_size=4),
    feature("position", serve_as=1),
    feature("site", context=True),
    AGE | {"context": True, "use": "wide"},
    PRICE | {"context": True},
    RATING | {"serve_as": 0.5},
    cross("position", "site", use="wide"),
]
USERS_HISTORY = [feature("item"), feature("site", context=True), ITEMS | {"context": True}]
WIDTHS_4_AND_16 = [feature("genre", dim=4), feature("site", dim=16), feature("user", use="wide")]
AUTO_NUMBERS = [VIEWS | AUTO, feature("site"), PRICE | AUTO]
AUTO_HISTORY = [feature("item"), ITEMS, VIEWS | AUTO]
# The statistics are in the order views, age, rating, and a plain number stands between them.
AUTO_USES = [
    RATING | AUTO | {"use": "wide", "serve_as": 0.5},
    VIEWS | AUTO | {"use": "deep", "hash_size": 5},
    PRICE,
    AGE | AUTO | {"context": True},
    cross("age", "rating", use="wide"),
]

# Two of each type with every key given, so that no case depends on a default: a usual one, and one
# in which each key is large enough to show.
KEYS = {
    "sgd": ["lr", "l2"],
    "adagrad": ["lr", "l2", "epsilon", "initial_accumulator"],
    "rmsprop": ["lr", "l2", "epsilon", "alpha"],
    "adam": ["lr", "l2", "epsilon", "beta1", "beta2"],
    "ftrl": ["lr", "l2", "beta", "l1"],
}


def optimizer(type_: str, *values: float) -> Settings:
    return {"type": type_, **dict(zip(KEYS[type_], values, strict=True))}


USUAL = {
    "sgd": optimizer("sgd", 0.2, 0),
    "adagrad": optimizer("adagrad", 0.05, 0, 1e-10, 1e-4),
    "rmsprop": optimizer("rmsprop", 0.002, 0, 1e-8, 0.99),
    "adam": optimizer("adam", 0.01, 0, 1e-8, 0.9, 0.999),
    "ftrl": optimizer("ftrl", 0.05, 0, 0.01, 0),
}
ODD = {
    "sgd": optimizer("sgd", 0.1, 0.05),
    "adagrad": optimizer("adagrad", 0.03, 0.02, 1e-2, 0),
    "rmsprop": optimizer("rmsprop", 0.01, 0.01, 1e-3, 0.8),
    "adam": optimizer("adam", 0.02, 0.03, 1e-3, 0.8, 0.95),
    "ftrl": optimizer("ftrl", 0.2, 0.3, 0.05, 0.02),
}

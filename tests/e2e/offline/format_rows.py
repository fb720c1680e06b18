"""Awkward rows, and what the tests of data formats do with them."""

import random

import pyarrow as pa

CONFIG = """\
features:
  - {name: user, type: id}
  - {name: price, type: number, transform: log}
  - {name: ad, type: id}
  - {name: size, type: id}
  - {name: tags, type: ids}
  - {name: history, type: sequence, target: ad, max_length: 3}
model: {type: din, dim: 4, hidden: [8]}
train: {batch_size: 16}
"""
ADS = [0, 1, 7, 2**32, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
TYPES = {"ad": pa.uint64(), "history": pa.list_(pa.uint64())}


def make_rows(count=100):
    draw = random.Random(1)
    return [
        {
            "label": draw.randrange(2),
            "user": draw.choice([None, "u1", "é", "007", "12", 'a,"b"']),
            "price": draw.choice([None, 0.1, -3.0, 1e-7, 123456.789, 5e19]),
            "ad": draw.choice([None, *ADS]),
            "size": draw.choice([None, 0.1, -2.0, 3.75]),
            "tags": draw.choices(["a", "b", "c"], k=draw.randrange(4)),
            "history": draw.choices(ADS, k=draw.randrange(6)),
            "unused": draw.choice(["x", None]),
        }
        for _ in range(count)
    ]


ROWS = make_rows()


def digest(clickd, *words, config=CONFIG, **options):
    (clickd.folder / "config.yaml").write_text(config)
    return clickd.json("train", "-c", "config.yaml", *words, "--out", "model", **options)["digest"]


def digest_of(clickd, content, *flags, **options):
    (clickd.folder / "data").write_bytes(content)
    return digest(clickd, "data", *flags, **options)


def refusal(clickd, content, *flags, config=CONFIG):
    (clickd.folder / "data").write_bytes(content)
    (clickd.folder / "config.yaml").write_text(config)
    return clickd.error("train", "-c", "config.yaml", "data", "--out", "refused", *flags)

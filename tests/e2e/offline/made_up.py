"""A small config with made-up clicks for it, and models whose scores are known."""

import random

import numpy as np

from support.checkpoint import Checkpoint
from support.daemon import save_as_started

CONFIG = """\
features:
  - {name: user, type: id}
  - {name: price, type: number, transform: log}
  - {name: ad, type: id}
  - {name: tags, type: ids, pooling: mean}
model: {dim: 4, hidden: [8]}
train: {batch_size: 16}
"""
HEADER = "label,user,price,ad,tags\n"
MASK = 2**64 - 1


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def click_lines(count, users=50):
    draw = random.Random(1)
    lines = []
    for _ in range(count):
        ad, price = draw.randrange(10), draw.randrange(100)
        tags = "|".join(draw.choices("abcdef", k=draw.randrange(4)))
        label = int(draw.random() < 0.05 + 0.08 * ad)
        lines.append(f"{label},u{draw.randrange(users)},{price},{ad},{tags}\n")
    return lines


def clicks(count, users=50):
    return HEADER + "".join(click_lines(count, users))


def train(clickd, data, *flags, config=CONFIG, out="model"):
    """Returns train's report."""
    (clickd.folder / "config.yaml").write_text(config)
    return clickd.json("train", "-c", "config.yaml", "-", "--out", out, *flags, input=data)


def training_error(clickd, data, *flags, config=CONFIG, status=1):
    (clickd.folder / "config.yaml").write_text(config)
    (clickd.folder / "data.csv").write_text(data)
    words = ["train", "-c", "config.yaml", "data.csv", "--out", "refused", *flags]
    message = clickd.error(*words, status=status)
    assert not list(clickd.folder.glob("refused*"))
    return message


def load_and_save(clickd, source, out, *flags, config=None):
    if config:
        (clickd.folder / "config.yaml").write_text(config)
        flags = ("--config=config.yaml", *flags)
    return save_as_started(clickd, out, "--from", source, *flags)


def write_logit_model(folder):
    """A model whose score is the sigmoid of the column `logit`."""
    adagrad = {"type": "adagrad", "initial_accumulator": 1}
    settings = {
        "features": [{"name": "logit", "type": "number"}],
        "model": {"hidden": [1]},
        "train": {"optimizer": adagrad, "embedding_optimizer": adagrad},
    }
    weights = {
        "dense/wide.weight": [[1]],
        "dense/wide.bias": [0],
        "dense/deep.0.weight": [[0]],
        "dense/deep.0.bias": [0],
        "dense/deep.out.weight": [[0]],
    }
    arrays = {name: np.array(values, np.float32) for name, values in weights.items()}
    return Checkpoint.untrained(settings, arrays).write(folder)


def folder_content(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}

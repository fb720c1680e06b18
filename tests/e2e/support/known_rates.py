"""Simulated ad traffic in which each impression's true chance of a click is known."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

SIZES = {"user": 5000, "ad": 300, "site": 50, "hour": 24}

# Nothing but the features is named, so that all else has its default.
CONFIG = """\
features:
  - {name: user, type: id, context: true}
  - {name: hour, type: id, context: true}
  - {name: site, type: id}
  - {name: ad, type: id}
  - {name: price, type: number}
"""


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


class Market:
    """Each id has an effect of its own, low ids are the commonest, and a high price deters."""

    def __init__(self, rate, seed=1):
        self.random = np.random.default_rng(seed)
        self.effects = {name: self.random.normal(0, 0.5, size) for name, size in SIZES.items()}
        self.set_rate(rate)

    def logits(self, rows):
        effects = sum(self.effects[name][rows[name]] for name in SIZES)
        return effects - 0.3 * np.log(rows["price"])

    def impressions(self, count):
        draw = self.random
        rows = {name: (size * draw.random(count) ** 2).astype(int) for name, size in SIZES.items()}
        return rows | {"price": np.round(np.exp(draw.normal(2, 1, count)) + 0.01, 2)}

    def set_rate(self, rate):
        logits, self.rate, self.offset = self.logits(self.impressions(50_000)), rate, 0
        for _ in range(30):
            self.offset += np.log(rate / sigmoid(logits + self.offset).mean())

    def chances(self, rows):
        return sigmoid(self.logits(rows) + self.offset)

    def examples(self, count):
        rows = self.impressions(count)
        return rows | {"label": (self.random.random(count) < self.chances(rows)).astype(int)}


class FairMarket(Market):
    """Without luck: each 5,000 impressions have the clicks that they should, give or take one."""

    def examples(self, count):
        rows = self.impressions(count)
        chances, labels = self.chances(rows), np.zeros(count, int)
        for start in range(0, count, 5000):
            places = start + self.random.permutation(min(5000, count - start))
            due = np.floor(self.random.random() + np.cumsum(chances[places]))
            labels[places] = np.diff(due, prepend=0)
        return rows | {"label": labels}


def write(path, columns):
    csv.write_csv(pa.table(columns), path)
    return path


def as_rows(columns):
    return pa.table(columns).to_pylist()

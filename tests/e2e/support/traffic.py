"""Made-up ad traffic for a small model. A row is a dict of features and a label."""

import csv
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import grpc
import numpy as np

from support.program import wait_until

BATCH = 16
CONFIG = f"""\
name: shop
features:
  - {{name: price, type: number}}
  - {{name: user, type: id}}
  - {{name: item, type: id}}
  - {{name: tags, type: ids, pooling: mean}}
model: {{type: deepfm, dim: 4, hidden: [8]}}
train: {{batch_size: {BATCH}}}
"""
# It has every kind of dense state: scales of numbers, running statistics, and leads.
NORMALIZED_DIN = f"""\
name: shop
features:
  - {{name: price, type: number}}
  - {{name: user, type: id}}
  - {{name: item, type: id}}
  - {{name: tags, type: sequence, target: item}}
model: {{type: din, dim: 4, hidden: [8], attention: [4], activation: dice, batch_norm: true}}
train: {{batch_size: {BATCH}}}
"""


def make_row(chance):
    item = chance.randrange(40)
    return {
        "label": int(chance.random() < (0.7 if item % 2 else 0.1)),
        "price": chance.randrange(400) / 4 if chance.random() < 0.9 else None,
        "user": f"u{chance.randrange(2000)}",
        "item": item,
        "tags": [f"t{chance.randrange(12)}" for _ in range(chance.randrange(4))],
    }


def make_rows(count, seed=1):
    chance = random.Random(seed)
    return [make_row(chance) for _ in range(count)]


def buckets_of(number):
    """The ids of `transform: auto`: two buckets to a doubling, and one to a factor of four."""
    if number is None:
        return ["missing"]
    bits = int(np.float32(number).view(np.uint32))
    return [("fine", bits >> 22), ("coarse", bits >> 24)]


def write_csv(path, rows):
    with open(path, "w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(rows[0])
        for row in rows:
            out.writerow("|".join(map(str, v)) if isinstance(v, list) else v for v in row.values())
    return path


def json_event(row, **keys):
    outcome = {key: row[key] for key in ("label", "weight") if key in row}
    features = {name: value for name, value in row.items() if name not in outcome}
    return json.dumps(outcome | {"features": features} | keys)


def train(clickd, rows, *words, out="trained"):
    """The report of `clickd train` on the rows."""
    return clickd.json("train", write_csv(clickd.folder / "train.csv", rows), "--out", out, *words)


def offline_scores(clickd, checkpoint, rows):
    return clickd.predict(checkpoint, write_csv(clickd.folder / "score.csv", rows))


def assert_same_scores(device, actual, expected):
    """cuBLAS picks its kernels by the batch's size, so a GPU's last bits depend on that."""
    actual, expected = np.array(actual, np.float32), np.array(expected, np.float32)
    assert actual.shape == expected.shape
    assert np.all(np.abs(actual - expected) <= (1e-6 if device == "cuda" else 0)), (
        actual,
        expected,
    )


class Clients:
    """Threads that repeat one call. A thread ends at its first failure."""

    def __init__(self, pool, call, count):
        self.replies = []
        self.stopping = threading.Event()
        self.threads = [pool.submit(self.repeat, call) for _ in range(count)]

    def repeat(self, call):
        while not self.stopping.is_set():
            self.replies.append(call())

    def check(self):
        for thread in self.threads:
            if thread.done():
                thread.result()

    def wait_for_reply(self, wanted, what):
        wait_until(lambda: self.check() or any(map(wanted, self.replies[-20:])), what)


@contextmanager
def continuous(call, threads=3):
    """Keeps calling for as long as the block runs, and raises if any call failed."""
    with ThreadPoolExecutor(threads) as pool:
        clients = Clients(pool, call, threads)
        try:
            clients.wait_for_reply(lambda _: True, "the first reply")
            yield clients
        finally:
            clients.stopping.set()
    clients.check()


def moment():
    """A TIME that lies after all that was sent, and before all that will be."""
    time.sleep(0.003)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    time.sleep(0.003)
    return now


def offline_digest(daemon, checkpoint, rows, *words):
    return train(daemon.clickd, rows, "--from", checkpoint, *words)["digest"]


def is_accepted(daemon, message):
    try:
        return daemon.call("SendFeedback", message).accepted > 0
    except grpc.RpcError as error:
        assert error.code().name == "RESOURCE_EXHAUSTED", error
        return False

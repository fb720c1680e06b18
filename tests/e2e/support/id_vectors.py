"""The published test vectors of the id encoding."""

import json

import numpy as np

from support.program import ROOT

PATH = ROOT / "docs" / "id-vectors.json"
VECTORS = json.loads(PATH.read_text())["vectors"]

_READERS = {
    "text": str,
    "bytes": bytes.fromhex,
    "int64": np.int64,
    "uint64": np.uint64,
    "float32": np.float32,
    "float64": np.float64,
}


def value_of(vector):
    return _READERS[vector["type"]](vector["value"])

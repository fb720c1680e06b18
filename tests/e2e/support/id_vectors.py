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


def id_of(vector, verbatim):
    """What a client makes of it."""
    return vector.get("verbatim", vector["id"]) if verbatim else vector["id"]


def row_of(vector, verbatim):
    """What the program makes of it, or of the client's id. A verbatim feature has no booleans."""
    row = vector.get("row")
    return row if row == "missing" or (row and not verbatim) else id_of(vector, verbatim)

"""One judge for every trainer's scores, and the tables that show its figures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss, roc_auc_score

Floats = NDArray[np.float64]

# For each of the settings that a trainer tries, its scores at each stop.
Trials = dict[str, list[Floats]]


class Quality(NamedTuple):
    auc: float
    logloss: float

    def __str__(self) -> str:
        return f"{self.auc:.4f} / {self.logloss:.4f}"


def measure(labels: Floats, scores: Floats) -> Quality:
    """Raises ValueError unless there is one finite score for each label."""
    return Quality(float(roc_auc_score(labels, scores)), float(log_loss(labels, scores)))


def normalized_entropy(labels: Floats, scores: Floats) -> float:
    """The logloss, over that of the best constant score."""
    return float(log_loss(labels, scores) / log_loss(labels, np.full_like(labels, labels.mean())))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in [header, *rows])
    return "\n".join([head, "|---" * len(header) + "|", *body]).replace("|  ", "| ")

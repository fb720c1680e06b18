"""Labels and example weights, allowing for counts and for negative sampling."""

from typing import NamedTuple

import numpy as np

from clickd._tables import Cells
from clickd._values import number_of
from clickd.checkpoint._optimizers import Array
from clickd.checkpoint._settings import Settings
from clickd.torch._cells import each_row, in_column, numbers_of, refuse_rows

LARGEST_WEIGHT, SMALLEST_RATE = 1e9, 1e-6
MOST_COUNTED_EXAMPLES = 10**8  # each takes its own memory


class Outcomes(NamedTuple):
    labels: Array
    weights: Array
    rows: Array | None = None  # the row that each comes from; None if there is one for each


def _rate_of(data: Settings, stated: float | None) -> float:
    """The settings' rate is that of the rows that the model began with, and maybe not of these."""
    if stated is not None and not SMALLEST_RATE <= stated <= 1:
        raise ValueError(f"negative_sample_rate: {stated} is not from {SMALLEST_RATE:g} to 1")
    if stated is None and (own := data.get("negative_sample_rate", 1)) != 1:
        raise ValueError(
            f"the model has data.negative_sample_rate {own:g}, which may not be true of these "
            f"rows; give negative_sample_rate={own:g} if they were sampled so, or 1 if they are "
            "all the traffic"
        )
    return stated or 1


def _weights(name: str, cells: Cells | None, rows: int) -> Array:
    if cells is None:
        return np.ones(rows)
    with in_column(name):
        weights: Array = np.nan_to_num(numbers_of(cells), nan=1.0).astype(float)
        refuse_rows((weights < 0) | (weights > LARGEST_WEIGHT), weights, "is not a weight")
    return weights


def _is_whole(numbers: Array) -> Array:
    whole: Array = (numbers >= 0) & (numbers == np.floor(numbers))
    return whole


def _counted(data: Settings, labels: Cells, counts: Cells, weights: Array) -> Outcomes:
    """Each row becomes the examples that it stands for, the clicked ones first."""
    with in_column(data["count"]):
        shown = np.array(each_row(number_of, counts), float)
        refuse_rows(~_is_whole(shown), shown, "is not a count")
        totals, complaint = (
            shown.cumsum(),
            "examples so far are too many; encode fewer rows at once",
        )
        refuse_rows(totals > MOST_COUNTED_EXAMPLES, totals, complaint)
    with in_column(data.get("label", "label")):
        clicks = np.array(each_row(number_of, labels), float)
        clicks[(clicks == -1) & (shown == 1)] = 0
        fits = _is_whole(clicks) & (clicks <= shown)
        refuse_rows(~fits, clicks, f"is not a count from 0 to the row's {data['count']}")
    rows = np.repeat(np.arange(len(shown)), shown.astype(np.int64))
    return Outcomes(np.arange(len(rows)) < (totals - shown + clicks)[rows], weights[rows], rows)


def read_outcomes(
    data: Settings, given: dict[str, Cells], final: Array | bool, rate: float | None
) -> Outcomes:
    """`given` has the columns by the keys label, weight and count."""
    weights = _weights(data.get("weight", "weight"), given.get("weight"), len(given["label"]))
    is_sampled = ~np.broadcast_to(final, weights.shape)
    if "count" in given:
        outcomes = _counted(data, given["label"], given["count"], weights)
        is_sampled = is_sampled[outcomes.rows]
    else:
        with in_column(data.get("label", "label")):
            labels = numbers_of(given["label"])
            refuse_rows(~np.isin(labels, (0, 1, -1)), labels, "is not a label; use 0 or 1")
        outcomes = Outcomes(labels == 1, weights)
    if is_sampled.any():
        outcomes.weights[is_sampled & ~outcomes.labels] /= _rate_of(data, rate)
    return outcomes

"""A scaler as a scale for each number, and an offset that goes into the biases.

The scale stays out of the weights: an optimizer's steps suit inputs near 1, and on raw counts they
would undo the model.
"""

import warnings
from typing import Any

import numpy as np

from clickd.torch._deepctr.source import Source, refuse

PROBES = np.array([0.0, 2.0**40, -(2.0**40), 0.5, 100.0])


def read_scaler(source: Source, scaler: Any) -> tuple[dict[str, float], dict[str, float]]:
    """Found by trying the scaler out, so any kind will do that multiplies and adds."""
    if scaler is None:
        return {}, {}
    order = list(source.model.feature_index)
    numbers = [each for each in source.inputs.values() if each.type == "number"]
    numbers.sort(key=lambda each: (order.index(each.column), each.place))
    known = [each.name for each in numbers]
    names = list(getattr(scaler, "feature_names_in_", known))
    if getattr(scaler, "n_features_in_", len(names)) != len(names) or not set(names) & set(known):
        refuse(f"the scaler was not fitted on its dense features, {known}")
    with warnings.catch_warnings(action="ignore"):  # of the columns' missing names
        results = np.asarray(scaler.transform(np.repeat(PROBES[:, None], len(names), 1)), float)
    offsets, scales = results[0], (results[1] - results[0]) / PROBES[1]
    is_linear = np.isclose(results, offsets + PROBES[:, None] * scales, 1e-7, 1e-12).all(0)
    for name, fits in zip(names, is_linear & (scales > 0), strict=True):
        if name in known and not fits:
            refuse(f"the scaler does more to {name} than multiply it by a positive scale and add")
    scale_of, offset_of = (dict(zip(names, v.tolist(), strict=True)) for v in (scales, offsets))
    return scale_of, offset_of

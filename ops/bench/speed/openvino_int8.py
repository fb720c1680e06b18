"""OpenVINO's way to int8: quantisation after training, by NNCF. Only openvino_scoring imports this,
after it has switched OpenVINO's reporting off."""

import io
import logging
import os
from contextlib import redirect_stdout
from typing import Any

os.environ["NNCF_CI"] = "1"  # or it reports its use to its makers

import nncf
import openvino
from nncf.quantization.range_estimator import RangeEstimatorParametersSet

from .checkpoint import Floats
from .onnx_graph import input_number
from .report import has_vnni
from .torch_model import Form
from .workload import Traffic

CALIBRATION_MESSAGES = 64
LEAST_WIDTH = 32  # of a product that gains by bytes


def is_large_product(op: Any) -> bool:
    """Only these are quantised, as in clickd. Taking in the rest is no faster, and moves scores by
    more than the tolerance."""
    return bool(op.get_type_name() == "MatMul" and min(op.get_input_shape(1)) >= LEAST_WIDTH)


def quantised(
    model: openvino.Model, tables: list[Floats], form: Form, traffic: Traffic
) -> openvino.Model:
    """Calibrates on the last messages, which are neither checked nor timed."""
    names = [parameter.get_friendly_name() for parameter in model.get_parameters()]
    left_out = [op.get_friendly_name() for op in model.get_ops() if not is_large_product(op)]

    def inputs(message: int) -> dict[str, Any]:
        arrays = [*form.inputs(traffic, message), *tables]
        return {name: arrays[input_number(name)] for name in names}

    # With the defaults, large numbers are clipped, and without VNNI the sums saturate.
    advanced = nncf.AdvancedQuantizationParameters(
        activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
        overflow_fix=nncf.OverflowFix.DISABLE if has_vnni() else nncf.OverflowFix.ENABLE,
    )
    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(io.StringIO()):  # its bars of progress
        return nncf.quantize(
            model,
            nncf.Dataset(range(len(traffic))[-CALIBRATION_MESSAGES:], inputs),
            subset_size=CALIBRATION_MESSAGES,
            target_device=nncf.TargetDevice.CPU,
            ignored_scope=nncf.IgnoredScope(names=left_out, validate=False),
            advanced_parameters=advanced,
        )

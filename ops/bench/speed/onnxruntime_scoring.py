"""ONNX Runtime as a scorer. Its CPU provider has no bf16 products on x86."""

import logging
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import

import numpy as np
import onnxruntime
from onnxruntime.quantization import QuantType, quantize_dynamic

from .contenders import Contender, PeerScorer
from .onnx_graph import exported, input_number
from .torch_model import Form, Weights
from .workload import Traffic


def quantised(graph: bytes) -> bytes:
    """Only the products' weights: the tables stay as they are, as they do in clickd."""
    logging.disable(logging.WARNING)  # its advice is for graphs whose shapes are not yet known
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        quantize_dynamic(source, target, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8)
        return target.read_bytes()


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def candidates(
    precision: str, weights: Weights, form: Form, traffic: Traffic
) -> Iterator[Contender]:
    graph = exported(weights, form, traffic)
    session = open_session(quantised(graph) if precision == "int8" else graph)
    buffers, scores = form.inputs(traffic, 0), np.empty((traffic.shape.rows, 1), np.float32)
    arrays, binding = [*buffers, *weights.tables(form)], session.io_binding()
    for name in (each.name for each in session.get_inputs()):
        value = onnxruntime.OrtValue.ortvalue_from_numpy(arrays[input_number(name)])
        binding.bind_ortvalue_input(name, value)
    binding.bind_ortvalue_output("scores", onnxruntime.OrtValue.ortvalue_from_numpy(scores))
    call = partial(session.run_with_iobinding, binding)
    scorer = PeerScorer(traffic, form, buffers, call, lambda _: scores)
    yield Contender("ONNX Runtime", precision, precision, f"IO binding, {form}", scorer)

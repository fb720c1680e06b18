"""The PyTorch model as an ONNX graph, with static shapes."""

import io
import warnings

import torch

from .torch_model import Form, Scores, Weights
from .workload import Traffic


def exported(weights: Weights, form: Form, traffic: Traffic) -> bytes:
    """Its inputs are Form.inputs and then the tables, which are too large to copy into a graph."""
    arrays = [*form.inputs(traffic, 0), *weights.tables(form)]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False):
        torch.onnx.export(
            Scores(weights.checkpoint, form),
            tuple(torch.from_numpy(array) for array in arrays),
            file,
            input_names=[f"input{i}" for i in range(len(arrays))],
            output_names=["scores"],
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def input_number(name: str) -> int:
    """A graph lacks the inputs that it does not read."""
    return int(name.removeprefix("input"))

"""OpenVINO as a scorer."""

import sys
from collections.abc import Iterator
from functools import partial

# Its converter reports each import to its makers. Nothing here needs it, so that import must fail.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

from .contenders import Contender, PeerScorer  # noqa: E402
from .onnx_graph import exported, input_number  # noqa: E402
from .torch_model import Form, Weights  # noqa: E402
from .workload import Traffic  # noqa: E402

CORE = openvino.Core()


def model_in(precision: str, weights: Weights, form: Form, traffic: Traffic) -> openvino.Model:
    """The tables become constants, which borrow their memory."""
    model, tables = CORE.read_model(exported(weights, form, traffic)), weights.tables(form)
    if precision == "int8":
        from .openvino_int8 import quantised  # Triton's process does without NNCF

        model = quantised(model, tables, form, traffic)
    first_table = len(form.inputs(traffic, 0))
    for parameter in model.get_parameters():
        table = input_number(parameter.get_friendly_name()) - first_table
        if table >= 0:
            constant = openvino.op.Constant(tables[table], shared_memory=True)
            parameter.output(0).replace(constant.output(0))
            model.remove_parameter(parameter)
    return model


def precision_of_products(compiled: openvino.CompiledModel) -> str:
    """Without the instructions for a precision, it may take another and not say so."""
    layers = [node.get_rt_info() for node in compiled.get_runtime_model().get_ordered_ops()]
    products = [each for each in layers if each["layerType"].astype(str) == "FullyConnected"]
    found = {each["runtimePrecision"].astype(str) for each in products}
    if found & {"u8", "i8"}:
        return "int8"
    return "bf16" if "bf16" in found else "/".join(sorted(found)).replace("f32", "fp32")


def candidates(
    precision: str, weights: Weights, form: Form, traffic: Traffic
) -> Iterator[Contender]:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,  # it would choose a core of its own
    }
    if precision != "int8":
        settings["INFERENCE_PRECISION_HINT"] = precision.replace("fp", "f")
    compiled = CORE.compile_model(model_in(precision, weights, form, traffic), "CPU", settings)
    request, buffers = compiled.create_infer_request(), form.inputs(traffic, 0)
    for port, buffer in zip(compiled.inputs, buffers, strict=True):
        request.set_tensor(port, openvino.Tensor(buffer, shared_memory=True))
    # The native method, without the Python that its wrapper spends on inputs and outputs.
    call = partial(openvino._pyopenvino.InferRequest.infer, request, {}, True, False)
    scorer = PeerScorer(traffic, form, buffers, call, lambda _: request.get_output_tensor().data)
    ran = precision_of_products(compiled)
    yield Contender("OpenVINO", precision, ran, f"latency hint, {form}", scorer)

"""PyTorch as a scorer, on the CPU or a GPU."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.jit._freeze import freeze, optimize_for_inference
from torch.jit._trace import trace

from .checkpoint import Floats
from .contenders import Contender, PeerScorer
from .torch_model import Form, Scores, Weights
from .workload import Traffic

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

Graph = Callable[..., Tensor]


def eager(model: Scores, _: list[Tensor]) -> Graph:
    return model  # type: ignore[no-any-return, unused-ignore]


def frozen(model: Scores, example: list[Tensor]) -> Any:
    """TorchScript is no longer public in the pinned release, but it still runs."""
    return freeze(trace(model, tuple(example), check_trace=False))


def optimised(model: Scores, example: list[Tensor]) -> Any:
    return optimize_for_inference(frozen(model, example))


def compiled(model: Scores, _: list[Tensor]) -> Any:
    """With constant weights, no Python between its kernels, and each product tuned."""
    options = {"freezing": True, "cpp_wrapper": True, "max_autotune": True}
    return torch.compile(model, fullgraph=True, dynamic=False, options=options)


def captured(model: Scores, example: list[Tensor]) -> Graph:
    """Reads the example's own tensors, whatever it is called with."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            model(*example)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        output = model(*example)

    def replay(*_: Tensor, model: Scores = model) -> Tensor:  # the graph borrows its weights
        graph.replay()
        return output

    return replay


Ways = dict[str, Callable[[Scores, list[Tensor]], Any]]

WAYS: dict[str, Ways] = {
    "cpu": {"eager": eager, "frozen TorchScript": frozen, "optimised TorchScript": optimised},
    "cuda": {"eager": eager, "CUDA graph": captured},
}


def through_device(graph: Graph, host: list[Tensor], arguments: list[Tensor]) -> Tensor:
    """A request starts and ends in host memory, as clickd's does."""
    for source, target in zip(host, arguments, strict=False):
        target.copy_(source, non_blocking=True)
    return graph(*arguments).cpu()


def as_array(scores: Tensor) -> Floats:
    values: Floats = scores.numpy()
    return values


def model_in(precision: str, weights: Weights, form: Form, device: str) -> Any:
    model = Scores(weights.checkpoint, form)
    if precision == "int8":
        return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    return model.to(device, TYPES[precision])


def candidates(
    precision: str,
    weights: Weights,
    form: Form,
    traffic: Traffic,
    device: str = "cpu",
    ways: Ways | None = None,
) -> Iterator[Contender]:
    """They must be called in inference mode."""
    kind = TYPES.get(precision, torch.float32)
    tables = [torch.from_numpy(table).to(device, kind) for table in weights.tables(form)]
    host = [torch.from_numpy(values) for values in form.inputs(traffic, 0)]
    if device != "cpu":
        host = [values.pin_memory() for values in host]
    arguments = [values.to(device) for values in host] + tables
    for name, prepare in (ways or WAYS[device]).items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of deprecations, and of fixed shapes
            graph = prepare(model_in(precision, weights, form, device), arguments)
        call = partial(graph, *arguments)
        if device != "cpu":
            call = partial(through_device, graph, host, arguments)
        scorer = PeerScorer(traffic, form, [values.numpy() for values in host], call, as_array)
        yield Contender("PyTorch", precision, precision, f"{name}, {form}", scorer)


def compiled_candidates(
    precision: str, weights: Weights, form: Form, traffic: Traffic
) -> Iterator[Contender]:
    for each in candidates(precision, weights, form, traffic, ways={"max-autotune": compiled}):
        yield replace(each, program="torch.compile")


def reference_scores(weights: Weights, traffic: Traffic, messages: range) -> Floats:
    """The plainest way: eager, in fp32 on the CPU, with every row computed whole."""
    return next(candidates("fp32", weights, Form(), traffic)).scorer.scores(messages)

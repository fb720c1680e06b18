"""PyTorch as a scorer on the CPU."""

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

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}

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


Ways = dict[str, Callable[[Scores, list[Tensor]], Any]]

WAYS: Ways = {"eager": eager, "frozen TorchScript": frozen, "optimised TorchScript": optimised}


def as_array(scores: Tensor) -> Floats:
    values: Floats = scores.numpy()
    return values


def model_in(precision: str, weights: Weights, form: Form) -> Any:
    model = Scores(weights.checkpoint, form)
    if precision == "int8":
        return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    return model.to(TYPES[precision])


def candidates(
    precision: str,
    weights: Weights,
    form: Form,
    traffic: Traffic,
    ways: Ways = WAYS,
) -> Iterator[Contender]:
    """They must be called in inference mode."""
    kind = TYPES.get(precision, torch.float32)
    tables = [torch.from_numpy(table).to(kind) for table in weights.tables(form)]
    host = [torch.from_numpy(values) for values in form.inputs(traffic, 0)]
    arguments = host + tables
    for name, prepare in ways.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of deprecations, and of fixed shapes
            graph = prepare(model_in(precision, weights, form), arguments)
        call = partial(graph, *arguments)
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

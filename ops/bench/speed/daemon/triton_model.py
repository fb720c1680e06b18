"""What runs inside Triton's Python back end."""

import json
from pathlib import Path
from typing import Any

import triton_python_backend_utils as backend

from ..checkpoint import Checkpoint
from .runtimes import PackedScorer, Runtime, build


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        folder = Path(arguments["model_repository"])
        order = json.loads((folder / "order.json").read_text())
        checkpoint = Checkpoint(Path(order["checkpoint"]))
        self.scorer = PackedScorer(build(Runtime(**order["runtime"]), checkpoint))

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self.answer(request) for request in requests]

    def answer(self, request: Any) -> Any:
        scores = self.scorer.scores(request.inputs()[0].as_numpy()[0])
        return backend.InferenceResponse([backend.Tensor("scores", scores.reshape(1, -1).copy())])

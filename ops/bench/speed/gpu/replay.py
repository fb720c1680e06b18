"""PyTorch's CUDA graphs. This is the only code of the races that a rehearsal does not run."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

EAGER_RUNS = 3  # before a capture, so that libraries and optimizers have made their state

# No graph is ever destroyed, nor what its work uses. PyTorch reuses streams, and destroying a
# graph can free its stream's cuBLAS workspace under others. And the garbage collector might free
# pinned memory in the middle of a capture.
kept: list["Replay"] = []


def prepare_torch(device: str) -> None:
    torch.set_num_threads(1)
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("bench: PyTorch finds no GPU; see that it was built for CUDA")


def on_host(values: Tensor, device: str) -> Tensor:
    """A graph can copy only to and from pinned memory."""
    return values.pin_memory() if device == "cuda" else values.clone()


class Replay:
    """Work that has fixed shapes and addresses, and never waits for the card. Each `start` does it
    exactly once: eagerly at first, and then as one graph. On the CPU it is always eager."""

    def __init__(self, work: Callable[[], None], device: str) -> None:
        self.work, self.eager_runs = work, 0
        self.stream = torch.cuda.Stream() if device == "cuda" else None
        self.graph: Any = None

    def start(self) -> None:
        """The work's stream stays the thread's current one, since switching back takes time."""
        if self.stream is None:
            self.work()
            return
        torch.cuda.set_stream(self.stream)
        if self.eager_runs < EAGER_RUNS:
            torch.cuda.synchronize()  # its tensors were filled on another stream
            self.work()
            self.eager_runs += 1
            return
        if self.graph is None:
            self.capture()
        self.graph.replay()

    def capture(self) -> None:
        """On its own stream, or graphs that run at once would share a cuBLAS workspace."""
        self.graph = torch.cuda.CUDAGraph()
        kept.append(self)
        with torch.cuda.graph(self.graph, stream=self.stream):
            self.work()

    def wait(self) -> None:
        if self.stream is not None:
            self.stream.synchronize()

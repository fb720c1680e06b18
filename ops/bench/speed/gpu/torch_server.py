"""PyTorch behind grpcio, in this process. A request is the bytes of its inputs, end to end."""

import queue
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np

from ..daemon.process import LOOPBACK
from .torch_lanes import Lane, Request

SERVICE, METHOD = "peer.Scorer", "Score"
SCORE = f"/{SERVICE}/{METHOD}"


def packed(request: Request) -> bytes:
    return b"".join(values.tobytes() for values in request)


def unpacked(content: bytes, like: Request) -> Request:
    request, start = [], 0
    for each in like:
        request.append(np.frombuffer(content, each.dtype, each.size, start).reshape(each.shape))
        start += each.nbytes
    return request


@contextmanager
def serve(lanes: list[Lane]) -> Iterator[str]:
    """Yields its address. It has a thread for each lane."""
    free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
    for lane in lanes:
        free.put(lane)

    def score(content: bytes, _: object) -> bytes:
        lane = free.get()
        try:
            return lane.score(unpacked(content, lane.buffers)).tobytes()
        finally:
            free.put(lane)

    methods = {METHOD: grpc.unary_unary_rpc_method_handler(score)}
    with ThreadPoolExecutor(len(lanes)) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler(SERVICE, methods)])
        port = server.add_insecure_port(f"{LOOPBACK}:0")
        server.start()
        try:
            yield f"{LOOPBACK}:{port}"
        finally:
            server.stop(None).wait()

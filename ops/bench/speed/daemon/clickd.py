"""A running `clickd serve`."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np

from ..checkpoint import Checkpoint, Floats
from ..wire import CONTEXT, IDS_FIELD, NAME, PREDICT, ROWS, SCORES, STEP, VERSION, field, varint
from ..workshop import Workshop
from .process import LOOPBACK, Server, free_port, two_cores
from .rpc import Client, parse

PATH, FORCE, REPORT = 1, 3, 1  # of admin.proto's messages
SMALLEST_REQUEST = (
    varint(ROWS << 3) + varint(1) + field(CONTEXT, field(NAME, b"C1") + field(IDS_FIELD, bytes(8)))
)
ONE_THREAD = ["runtime.device=cpu", "runtime.threads=1"]

# A benchmark's untrained weights are badly calibrated. The breaker works as ever, but lets that be.
LENIENT_BREAKER = "feedback.breaker.limit=10"


@dataclass(frozen=True)
class Reply:
    scores: Floats
    version: bytes
    step: int


@dataclass(frozen=True)
class Daemon:
    server: Server
    client: Client
    admin: Client

    def predict(self, request: bytes) -> Reply:
        integers, strings = parse(self.client.call(PREDICT, request))
        scores = np.frombuffer(strings.get(SCORES, b""), np.float32)
        return Reply(scores, strings[VERSION], integers.get(STEP, 0))

    def step(self) -> tuple[bytes, int]:
        """With its version. It costs the daemon far less than a status does."""
        reply = self.predict(SMALLEST_REQUEST)
        return reply.version, reply.step

    def send_feedback(self, message: bytes) -> None:
        self.client.call("/clickd.v1.Predictor/SendFeedback", message)

    def operate(self, method: str, request: bytes = b"") -> dict[str, Any]:
        """Without a command's process, whose start would hold up the load generator."""
        _, strings = parse(self.admin.call(f"/clickd.v1.Admin/{method}", request))
        return dict(json.loads(strings[REPORT]))

    def status(self) -> dict[str, Any]:
        return self.operate("Status")

    def metric(self, name: str) -> float:
        with closing(HTTPConnection(self.status()["http"])) as connection:
            connection.request("GET", "/metrics")
            lines = connection.getresponse().read().decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)[name])

    def save(self, path: Path) -> dict[str, Any]:
        return self.operate("Save", field(PATH, bytes(path)))

    def load(self, path: Path) -> dict[str, Any]:
        """The gate judges the checkpoint as ever, but cannot refuse it."""
        return self.operate("Load", field(PATH, bytes(path)) + varint(FORCE << 3) + varint(True))

    def check_learning(self) -> None:
        status = self.status()
        if status["learning"] != "running" or status["events_rejected"]:
            raise self.server.failure(f"does not learn ({status['problems']})")


def clean_environment() -> dict[str, str]:
    """Without the user's own Redis, say."""
    return {name: value for name, value in os.environ.items() if not name.startswith("CLICKD_")}


def set_flags(*settings: str) -> list[str]:
    return [f"--set={setting}" for setting in [*ONE_THREAD, *settings]]


@contextmanager
def serve(
    workshop: Workshop,
    folder: Path,
    checkpoint: Checkpoint | None,
    *settings: str,
    redis: str = "",
    role: str = "",
) -> Iterator[Daemon]:
    """On the server's core, once it takes calls. It resumes if it has served in `folder` before."""
    port, state = free_port(), folder / "state"
    words: list[str | Path] = [workshop.clickd, "serve", *([role] if role else [])]
    words += ["--from", checkpoint.path] if checkpoint else []
    words += ["--state", state, "--listen", f"{LOOPBACK}:{port}", "--http", f"{LOOPBACK}:0"]
    words += [*set_flags(LENIENT_BREAKER, *settings), *(["--redis", redis] if redis else [])]
    with ExitStack() as stack:
        core, log = two_cores(workshop)[0], folder / "clickd.log"
        server = stack.enter_context(Server(words, core, log, clean_environment()))
        server.wait_for_port(port)
        # The socket's own path may be too long for an address.
        descriptor = os.open(state, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        addresses = f"{LOOPBACK}:{port}", f"unix:/proc/self/fd/{descriptor}/admin.sock"
        yield Daemon(server, *(stack.enter_context(closing(Client(each))) for each in addresses))

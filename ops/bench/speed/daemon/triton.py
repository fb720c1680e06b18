"""NVIDIA's Triton server, from its makers' Python package.

That has only the Python back end. The model runs right in it, and not behind the package's proxy,
which would cost another process."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..checkpoint import Checkpoint, Floats
from ..wire import field, varint
from ..workload import AD
from ..workshop import Workshop, fingerprint, run
from .process import LOOPBACK, Server, free_port, two_cores
from .rpc import Client, parse
from .runtimes import WORDS, Runtime

BENCH = Path(__file__).resolve().parents[2]
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

INFER = "/inference.GRPCInferenceService/ModelInfer"
METADATA = "/inference.GRPCInferenceService/ServerMetadata"
MODEL_NAME, INPUTS, RAW_INPUTS, RAW_OUTPUTS = 1, 5, 7, 6  # of ModelInfer's messages
NAME, DATATYPE, SHAPE = 1, 2, 3  # of an input
VERSION = 2  # of the server's metadata

# Requests that wait go to Python together, and none is held back for that.
CONFIG = f"""backend: "python"
max_batch_size: 16
dynamic_batching {{}}
input [{{name: "request", data_type: TYPE_INT32, dims: [{WORDS}]}}]
output [{{name: "scores", data_type: TYPE_FP32, dims: [{AD.rows}]}}]
instance_group [{{kind: KIND_CPU, count: 1}}]
"""


def request_for(packed: bytes) -> bytes:
    tensor = field(NAME, b"request") + field(DATATYPE, b"INT32")
    tensor += field(SHAPE, varint(1) + varint(WORDS))
    return field(MODEL_NAME, b"ads") + field(INPUTS, tensor) + field(RAW_INPUTS, packed)


def scores_of(response: bytes) -> Floats:
    return np.frombuffer(parse(response)[1][RAW_OUTPUTS], np.float32)


def version_of(client: Client) -> str:
    return parse(client.call(METADATA, b""))[1][VERSION].decode()


def install(workshop: Workshop) -> Path:
    requirements = BENCH / "triton.txt"

    def make(path: Path) -> None:
        run(sys.executable, "-m", "venv", path)
        run(path / "bin/pip", "install", "--no-deps", "--requirement", requirements)

    return workshop.kept(f"triton-{fingerprint(requirements.read_text(), sys.version)}", make)


def link_back_end(package: Path, folder: Path) -> None:
    """The package has a stub for each Python, and leaves it to its user to put one in place."""
    folder.mkdir(parents=True)
    stub = package / "python_backend_stubs" / PYTHON / "triton_python_backend_stub"
    if not stub.exists():
        raise SystemExit(f"its package has no back end for Python {PYTHON}")
    for file in [stub, *(package / "backends/python").glob("*.*")]:
        (folder / file.name).symlink_to(file)


def write_model(folder: Path, checkpoint: Checkpoint, runtime: Runtime) -> None:
    (folder / "1").mkdir(parents=True)
    (folder / "config.pbtxt").write_text(CONFIG)
    order = {"checkpoint": str(checkpoint.path), "runtime": asdict(runtime)}
    (folder / "order.json").write_text(json.dumps(order))
    # After the back end's own packages, so that its numpy is the one that is found.
    paths = [str(BENCH), *site.getsitepackages()]
    (folder / "1/model.py").write_text(
        f"import sys\nsys.path += {paths!r}\n"
        "from speed.daemon.triton_model import TritonPythonModel\n"
    )


def environment_for(venv: Path) -> dict[str, str]:
    """The stub takes its packages from the first Python on the path."""
    own = {"PATH": str(venv / "bin"), "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR")}
    return os.environ | {
        name: os.pathsep.join(filter(None, [first, os.environ.get(name)]))
        for name, first in own.items()
    }


@contextmanager
def serve(
    workshop: Workshop, folder: Path, checkpoint: Checkpoint, runtime: Runtime
) -> Iterator[Client]:
    venv, port = install(workshop), free_port()
    package = venv / f"lib/python{PYTHON}/site-packages/pytriton/tritonserver"
    link_back_end(package, folder / "backends/python")
    write_model(folder / "models/ads", checkpoint, runtime)
    words: list[str | int | Path] = [package / "bin/tritonserver"]
    words += ["--model-repository", folder / "models", "--backend-directory", folder / "backends"]
    words += ["--grpc-address", LOOPBACK, "--grpc-port", port, "--allow-http=false"]
    words += ["--allow-metrics=false", "--disable-auto-complete-config", "--log-info=false"]
    core = two_cores(workshop)[0]
    with Server(words, core, folder / "triton.log", environment_for(venv)) as server:
        server.wait_for_port(port)
        try:
            with closing(Client(f"{LOOPBACK}:{port}")) as client:
                yield client
        finally:
            server.stop()  # killed, it would leave its shared memory behind

"""The Python package beside other code, its manual, and its example."""

import re
import subprocess
import sys

import pytest
from clickd import __version__
from clickd._wire import MESSAGES

from support import wire
from support.ad_examples import EXAMPLES, check_page_view
from support.program import ROOT

SOURCE = ROOT / "ops" / "python" / "src"


def run_python(clickd, script, *folders):
    environment = clickd.environment | {"PYTHONPATH": ":".join(map(str, [*folders, SOURCE]))}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=clickd.folder, env=environment, text=True)


def fields_of(message):
    return [
        (f.name, f.number, f.type, f.is_repeated, f.message_type and f.message_type.full_name)
        for f in message.fields
    ]


def test_its_messages_and_its_version_are_the_programs():
    pool = wire.Column.DESCRIPTOR.file.pool
    files = [pool.FindFileByName(f"clickd/v1/{name}.proto") for name in ("predictor", "admin")]
    assert {name: fields_of(kind.DESCRIPTOR) for name, kind in MESSAGES.items()} == {
        name: fields_of(message)
        for file in files
        for name, message in file.message_types_by_name.items()
    }
    assert f"project(clickd VERSION {__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_importing_it_loads_no_optional_library(clickd):
    loaded = run_python(clickd, "import clickd, sys; print(*sys.modules)").split()
    assert "clickd._redis" in loaded
    assert {"pandas", "pyarrow", "redis", "torch"}.isdisjoint(loaded)


def test_it_works_beside_stubs_of_the_same_protos(daemon, clickd, tmp_path):
    stubs = tmp_path / "stubs"
    stubs.mkdir()
    outputs = [f"--python_out={stubs}", f"--grpc_python_out={stubs}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}", *outputs]
    subprocess.run([*protoc, "clickd/v1/predictor.proto"], check=True)
    script = f"""
import clickd, grpc
from clickd.v1 import predictor_pb2 as pb, predictor_pb2_grpc
stub = predictor_pb2_grpc.PredictorStub(grpc.insecure_channel("{daemon.address}"))
print(*stub.Predict(pb.PredictRequest(rows=1, candidates=[dict(name="item", ids=[3])])).scores)
print(*clickd.Client("{daemon.address}").predict([dict(item=3)]).scores.tolist())
"""
    printed = run_python(clickd, script, stubs).split()
    assert list(map(float, printed)) == 2 * daemon.scores([{"item": 3}]).tolist()


@pytest.mark.parametrize(("page", "rows"), [("docs/python.md", 6), ("ops/python/README.md", 2)])
def test_the_manuals_blocks_run(serve, clickd, redis, page, rows):
    daemon = serve(clickd, "-c", EXAMPLES / "ads.yaml", "--cold-start", "--redis", redis.url)
    script = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))
    script = script.replace("127.0.0.1:7070", daemon.address)
    assert run_python(clickd, script.replace("redis://127.0.0.1:6379", redis.url)).startswith("[0.")
    daemon.wait_for(examples_accepted=rows, events_rejected=0)


def test_the_ad_server(serve, clickd):
    clickd.environment["PYTHONPATH"] = str(SOURCE)
    check_page_view(clickd, serve, sys.executable, EXAMPLES / "python" / "ad_server.py")

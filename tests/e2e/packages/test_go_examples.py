"""The Go examples, built from Debian's packages."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import id_vectors
from support.ad_examples import EXAMPLES, check_page_view


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    tools = map(shutil.which, ("go", "protoc-gen-go", "protoc-gen-go-grpc"))
    if not all(tools) or not Path("/usr/share/gocode/src/google.golang.org/grpc").is_dir():
        pytest.skip("needs Debian's Go and gRPC; docs/python.md lists the packages")
    folder = tmp_path_factory.mktemp("go")
    subprocess.run([EXAMPLES / "go" / "build.sh", folder], check=True)
    return folder


def test_the_ad_server(programs, serve, clickd):
    check_page_view(clickd, serve, programs / "adserver")


@pytest.mark.parametrize("verbatim", [False, True])
def test_the_id_encoding(programs, verbatim):
    command = [programs / "encodeid", f"-verbatim={verbatim}"]
    output = subprocess.check_output(command, input=id_vectors.PATH.read_bytes())
    assert output.decode().split() == [id_vectors.id_of(v, verbatim) for v in id_vectors.VECTORS]

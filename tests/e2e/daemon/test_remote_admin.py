"""`serve --admin` and `--server`: operators' commands over TCP, behind a token."""

import json
import os
import shutil
import socket

import pytest

from support import wire
from support.daemon import ANY_PORTS
from support.program import Clickd
from support.traffic import BATCH, make_rows

TOKEN = "kept-Secret_0123+/="
ADMIN = ("--admin", "127.0.0.1:0")


@pytest.fixture
def remote(serve, clickd, checkpoint, tmp_path):
    """A daemon whose token is in a file from Windows, which wins over the variable."""
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    clickd.environment["CLICKD_ADMIN_TOKEN"] = "overruled"
    return serve(clickd, "--from", checkpoint, *ADMIN, "--admin-token-file", "token")


@pytest.fixture
def operator(tmp_path_factory):
    client = Clickd(tmp_path_factory.mktemp("operator"))
    client.environment["CLICKD_ADMIN_TOKEN"] = TOKEN
    return client


def test_every_command_works_through_the_port(remote, operator, other_checkpoint, tmp_path):
    server = ("--server", remote.status()["admin"])
    remote.learn(make_rows(BATCH))
    status = operator.json("status", *server)
    assert (status["step"], status["version"]) == (21, remote.status()["version"])
    assert operator.json("pause", *server) == {"learning": "paused"}
    assert remote.status()["learning"] == "paused"
    assert operator.json("resume", *server) == {"learning": "running"}
    saved = operator.json("save", tmp_path / "copy", *server)
    assert saved["digest"] == operator.json("inspect", tmp_path / "copy")["digest"]
    assert (
        operator.json("load", other_checkpoint, "--set=train.batch_size=8", *server)["step"] == 30
    )
    assert remote.learn(make_rows(BATCH))["step"] == 32
    assert operator.json("rollback", *server)["step"] == 21
    assert TOKEN not in remote.log + json.dumps(status) + remote.http("/metrics")[1]
    assert "TLS" not in remote.log


def test_the_token_may_come_from_either_source_on_either_side(serve, operator, checkpoint, clickd):
    daemon = serve(operator, "--from", checkpoint, *ADMIN)
    (clickd.folder / "token").write_text(TOKEN + "\n")
    words = ("status", "--server", daemon.status()["admin"], "--admin-token-file=token")
    assert clickd.json(*words)["step"] == 20


def test_a_stock_client_needs_the_token_for_every_call(remote):
    wrong = [TOKEN, "Bearer", "Bearer overruled", f"Basic {TOKEN}", f"Bearer {TOKEN}x"]
    wrong += [f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN.lower()}", "Bearer " + "x" * 5000]
    admin = wire.Column.DESCRIPTOR.file.pool.FindServiceByName("clickd.v1.Admin")
    paths = [f"/clickd.v1.Admin/{method.name}" for method in admin.methods]
    paths += ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch", "/no.Such/Method"]
    paths += ["/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"]
    with wire.open_channel(remote.status()["admin"]) as channel:
        for path in paths:
            for headers in [[], *([("authorization", value)] for value in wrong)]:
                code, message = wire.refusal(channel.unary_unary(path), b"", metadata=headers)
                assert code == "UNAUTHENTICATED", (path, headers)
                assert TOKEN not in message
        for scheme in ("Bearer", "bearer"):
            headers = [("authorization", f"{scheme} {TOKEN}")]
            reply = wire.method(channel, "clickd.v1.Admin/Status")(b"", metadata=headers)
            assert json.loads(reply.json)["learning"] == "running"
        predict = wire.method(channel, "clickd.v1.Predictor/Predict")
        assert wire.refusal(predict, b"", metadata=headers)[0] == "UNIMPLEMENTED"


def test_the_variable_alone_opens_no_port(serve, operator, checkpoint):
    assert serve(operator, "--from", checkpoint).status()["admin"] == "off"


def test_a_wrong_token_or_port_is_named(remote, operator):
    assert "not the Predictor's" in operator.error("pause", "--server", remote.address)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # so that nobody else listens there
        for address in (remote.http_address, f"127.0.0.1:{closed.getsockname()[1]}"):
            message = operator.error("pause", "--server", address)
            assert f"no reply from {address}" in message
            assert "the --admin address of a running daemon?" in message
    operator.environment["CLICKD_ADMIN_TOKEN"] = "another"
    assert "refused the token" in operator.error("pause", "--server", remote.status()["admin"])
    assert remote.status()["learning"] == "running"


def test_an_address_that_never_answers_is_given_up(operator):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        message = operator.error("status", "--server", address, timeout=wire.CALL_SECONDS)
    assert f"no reply from {address}" in message


def test_paths_are_the_daemons(remote, operator, other_checkpoint):
    server = ("--server", remote.status()["admin"])
    shutil.copytree(other_checkpoint, operator.folder / "here")
    for command in ("save", "load"):
        assert "must be absolute" in operator.error(command, "here", *server, status=2)
    # This path names another folder in each process. The client's would never finish reading.
    shutil.copytree(other_checkpoint, remote.clickd.folder / "here")
    (operator.folder / "here" / "manifest.json").unlink()
    os.mkfifo(operator.folder / "here" / "manifest.json")
    words = ("load", "/proc/self/cwd/here", *server)
    assert operator.json(*words, timeout=wire.CALL_SECONDS)["step"] == 30


@pytest.mark.parametrize(
    ("line", "token", "cause"),
    [
        ("status", None, "status needs --state DIR or --server ADDR"),
        ("save m --state s --server 127.0.0.1:0", b"t", "not both"),
        ("pause --server 127.0.0.1:0", None, "--server needs a token: set CLICKD_ADMIN_TOKEN"),
        ("pause --server nowhere", b"t", "is not an address"),
        ("pause --state s", b"t", "--admin-token-file goes with --server"),
        ("serve", b"t", "--admin-token-file goes with --admin"),
        ("serve --admin 127.0.0.1:0", None, "--admin needs a token"),
        ("serve --admin 127.0.0.1:0 --admin-token-file absent", None, "absent: No such file"),
        ("serve --admin 127.0.0.1:0", b"\xef\xbb\xbf\r\n", "token: the token is empty"),
        ("serve --admin 127.0.0.1:0", b"secret\nsecret", "one line of printable ASCII"),
        ("serve --admin 127.0.0.1:0", "secret".encode("utf-16"), "one line of printable ASCII"),
        ("serve --admin 127.0.0.1:0", b"secret" * 700, "too long"),
        ("serve --admin 7072", b"t", "--admin 7072: expected HOST:PORT"),
        ("serve --admin localhost:7070", b"t", "that port is the Predictor's"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_wrong_usage_is_refused_before_anything_starts(clickd, tmp_path, line, token, cause):
    words = line.split() + (["--state", "s"] if line.startswith("serve") else [])
    if token:
        (tmp_path / "token").write_bytes(token)
        words += ["--admin-token-file", "token"]
    message = clickd.error(*words, status=2)
    assert cause in message
    assert "secret" not in message
    assert not (tmp_path / "s").exists()


def test_a_port_in_use_fails_the_start(remote, operator, checkpoint):
    words = ("serve", "--state", "s", "--from", checkpoint, "--admin", remote.status()["admin"])
    message = operator.error(*words, *ANY_PORTS, timeout=wire.CALL_SECONDS)
    assert "--admin: cannot listen on" in message

"""What the daemon tells systemd, heard on a socket of the test's own."""

import os
import re
import socket
import subprocess

import pytest

from support import wire
from support.daemon import ANY_PORTS, http_get


@pytest.fixture(params=["a path", "an abstract name"])
def supervisor(request, clickd, tmp_path, monkeypatch):
    # A relative path, since the whole one may be too long for an address.
    monkeypatch.chdir(tmp_path)
    name = "notify" if request.param == "a path" else f"@clickd-test-{os.getpid()}"
    clickd.environment["NOTIFY_SOCKET"] = name
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        listener.settimeout(wire.CALL_SECONDS)
        yield listener


def assert_silent(supervisor):
    supervisor.setblocking(False)
    with pytest.raises(BlockingIOError):
        supervisor.recv(100)


def test_it_says_when_it_is_ready_and_when_it_stops(supervisor, clickd, checkpoint):
    words = clickd.command_line("serve", "--state", "state", "--from", checkpoint, *ANY_PORTS)
    with subprocess.Popen(words, cwd=clickd.folder, env=clickd.environment) as daemon:
        try:
            assert supervisor.recv(100) == b"READY=1"
            status = clickd.json("status", "--state", "state")
            assert http_get(status["http"], "/readyz")[0] == 200
        finally:
            daemon.terminate()
        assert supervisor.recv(100) == b"STOPPING=1"
    assert daemon.returncode == 0
    assert_silent(supervisor)


def test_a_start_that_fails_is_never_called_ready(supervisor, clickd):
    assert "nowhere" in clickd.error("serve", "--state", "state", "--from", "nowhere", *ANY_PORTS)
    assert_silent(supervisor)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "cannot send READY=1"), ("x" * 108, "too long")]
)
def test_a_socket_that_does_not_work_is_only_logged(serve, clickd, checkpoint, name, cause):
    clickd.environment["NOTIFY_SOCKET"] = name
    daemon = serve(clickd, "--from", checkpoint)
    daemon.stop()
    assert re.search(f"NOTIFY_SOCKET .*{cause}", daemon.log)

"""The fixtures of every test that needs a daemon."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.daemon import Daemon
from support.program import Clickd
from support.redis_server import RedisServer
from support.traffic import CONFIG, make_rows, train


@pytest.fixture
def serve():
    """Starts daemons. Each one that still runs at the end must stop cleanly."""
    with ExitStack() as cleanup:

        def start(clickd, *words, state="state"):
            daemon = Daemon(clickd, words, state)
            cleanup.callback(lambda: daemon.process and daemon.stop())
            daemon.start()
            return daemon

        yield start


@pytest.fixture
def redis(tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on the PATH")
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


@pytest.fixture
def small_disk(tmp_path):
    """Mounted in another process's namespace, so that it ends with that process."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=8M none "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, to mount a small file system")
        yield Path(f"/proc/{holder.pid}/root{folder}")


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "shop.yaml"
    path.write_text(CONFIG)
    return path


def make_checkpoint(folder, config, rows):
    train(Clickd(folder), rows, "-c", config)
    return folder / "trained"


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, config):
    """At step 20."""
    return make_checkpoint(tmp_path_factory.mktemp("first"), config, make_rows(320, seed=101))


@pytest.fixture(scope="session")
def other_checkpoint(tmp_path_factory, config):
    """At step 30, from other rows."""
    return make_checkpoint(tmp_path_factory.mktemp("other"), config, make_rows(480, seed=102))


@pytest.fixture
def daemon(serve, clickd, checkpoint):
    return serve(clickd, "--from", checkpoint)


@pytest.fixture
def daemon_on_each_device(serve, clickd_on_each_device, checkpoint):
    return serve(clickd_on_each_device, "--from", checkpoint)

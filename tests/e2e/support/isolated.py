"""A daemon in a network of its own, where it may listen on any address and nobody can reach it."""

import subprocess
from typing import NamedTuple

import pytest

ALONE = ["unshare", "--map-root-user", "--net", "--mount"]

needs_own_network = pytest.mark.skipif(
    subprocess.run([*ALONE, "true"], capture_output=True).returncode != 0,
    reason="needs user namespaces",
)


class Run(NamedTuple):
    status: int
    log: str


def start_isolated(clickd, *words, **variables):
    """Stops it as soon as it serves. There, the name `open-host` is an address beyond loopback."""
    hosts = clickd.folder / "hosts"
    hosts.write_text("0.0.0.0 open-host\n")
    script = 'mount --bind "$0" /etc/hosts && exec "$@"'
    command = [*ALONE, "sh", "-c", script, hosts, *clickd.command_line(*words)]
    options = {"cwd": clickd.folder, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clickd.environment | variables, **options) as daemon:
        log = ""
        while line := daemon.stderr.readline():
            log += line
            if "gRPC at" in line:
                daemon.terminate()
    return Run(daemon.returncode, log)

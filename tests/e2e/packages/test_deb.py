"""The .deb, installed by dpkg on a copy of this machine that lasts as long as the test."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from support.daemon import ANY_PORTS, Daemon
from support.installed import (
    Installed,
    assert_loads_its_plugin,
    output,
    package,
    private_root,
    score_learn_and_load,
    train_first_model,
)

# What is written goes to memory, and no running systemd is in sight.
OVERLAY = """
    mkdir -p layers; mount -t tmpfs none layers; mkdir layers/upper layers/work
    mount -t overlay -o lowerdir=/,upperdir=layers/upper,workdir=layers/work none root
    mount -t tmpfs none root/run; mount -t tmpfs none root/tmp"""

AS_ITS_USER = ["setpriv", "--reuid=clickd", "--regid=clickd", "--clear-groups"]


def service_words(root):
    """The unit's command, with the arguments that the package ships."""
    unit = (root / "lib/systemd/system/clickd.service").read_text()
    start = re.search(r"^ExecStart=(.*)", unit, re.M)
    given = re.search(r'^CLICKD_ARGS="(.*)"', (root / "etc/default/clickd").read_text(), re.M)
    return shlex.split(start[1].replace("$CLICKD_ARGS", given[1]))


class Service(Daemon):
    """Its state is in a private root, so the tests reach it by another path than it does."""

    def __init__(self, clickd, words, root):
        self.inner_state = words[words.index("--state") + 1]
        super().__init__(clickd, words, root / self.inner_state.lstrip("/"))

    def serve_words(self, *words):
        return (*words, *ANY_PORTS)

    def try_status(self):
        self.check_alive()
        command = self.clickd.command_line("status", "--state", self.inner_state, "--json")
        done = subprocess.run(command, capture_output=True)
        return done.returncode == 0 and json.loads(done.stdout)


def run_the_service(work, root, inside):
    program, *words = service_words(root)
    clickd = Installed(work, *inside, *AS_ITS_USER, f"/usr/bin/{program}")
    assert_loads_its_plugin(clickd)
    train_first_model(clickd)
    output(*inside, *AS_ITS_USER, "cp", "-r", "model", words[words.index("--from") + 1])
    daemon = Service(clickd, words, root)
    try:
        daemon.start()
        score_learn_and_load(daemon, daemon.inner_state)
    finally:
        daemon.stop()
    return daemon.state


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_it_serves_as_its_user_upgrades_and_keeps_the_model_at_a_purge(tmp_path):
    work = tmp_path / "work"
    deb = package(work, "deb")
    work.chmod(0o777)
    depends = output("dpkg-deb", "--field", deb, "Depends")
    assert "libgrpc" in depends
    assert not re.search("cuda|cublas|nvidia|-dev", depends)

    with private_root(tmp_path, work, OVERLAY) as (root, inside):
        install = [*inside, "dpkg", "--no-triggers", "--install", deb]
        output(*install)
        state = run_the_service(work, root, inside)

        settings = root / "etc/default/clickd"
        assert settings.stat().st_mode & 0o007 == 0
        settings.write_text("CLICKD_ARGS=--cold-start\n")
        output(*install)
        assert settings.read_text() == "CLICKD_ARGS=--cold-start\n"

        purge = [*inside, "dpkg", "--no-triggers", "--purge", "clickd"]
        assert "/var/lib/clickd are kept" in output(*purge)
        assert not settings.exists()
        assert not (root / "usr/bin/clickd").exists()
        assert (state / "state.json").exists()

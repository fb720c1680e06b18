"""The README's walk-through, as it is printed, but on free ports."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from support.program import BUILD, ROOT
from support.redis_server import free_port


def walk_through():
    readme = (ROOT / "README.md").read_text()
    script = re.search(r"<!-- A test runs this block. -->\n```sh\n(.*?)```", readme, re.S)[1]
    address = f"127.0.0.1:{free_port()}"
    script = script.replace("clickd serve", f"clickd serve --listen {address} --http 127.0.0.1:0")
    return script.replace("127.0.0.1:7070", address).replace("6380", str(free_port()))


def run_script(script, folder, environment):
    """In a process group of its own, so that a failure leaves no server behind."""
    with open(folder / "output", "w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=folder,
            env=environment,
            stdout=output,
            start_new_session=True,
        )
    try:
        assert shell.wait(240) == 0
    finally:
        if shell.returncode != 0:
            os.killpg(shell.pid, signal.SIGKILL)
    return (folder / "output").read_text()


@pytest.mark.skipif(not shutil.which("redis-cli"), reason="needs Redis on the PATH")
def test_the_walk_through_trains_serves_learns_and_loads(clickd, real_data):
    environment = clickd.environment | {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "CONFIG": str(ROOT / "ops" / "examples" / "criteo.yaml"),
        "DATA": str(real_data / "criteo" / "train.tsv.gz"),
    }
    output = run_script(walk_through(), clickd.folder, environment)

    scores = re.findall(r"^0\.\d+$", output, re.M)
    assert len(scores) == 6
    assert set(scores[:3]).isdisjoint(scores[3:])
    last_status = output[output.rindex("name: criteo") :]
    assert "version: v2-" in last_status
    assert "examples_learned: 4001\n" in last_status
    assert "events_rejected: 0\n" in last_status
    assert "stopped at step 375" in (clickd.folder / "clickd.log").read_text()

"""The shell blocks of the docs: those for a running daemon are run as printed, but on free ports,
and all others must at least name flags that their commands have."""

import re
import shutil
import subprocess

import pytest

from support.daemon_fixtures import *  # noqa: F403
from support.program import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.skipif(not all(map(shutil.which, ("curl", "grpcurl"))), reason="needs curl, grpcurl")
def test_scoring_and_feedback_from_a_shell(serve, clickd, redis):
    config = ROOT / "ops/examples/criteo.yaml"
    daemon = serve(clickd, "-c", config, "--cold-start", "--redis", redis.url)
    script = "".join(blocks_of(ROOT / "docs/serving.md") + blocks_of(ROOT / "docs/http.md"))
    script = script.replace("127.0.0.1:7070", daemon.address)
    script = script.replace("127.0.0.1:7071", daemon.http_address)
    script = script.replace("redis-cli", f"redis-cli -u {redis.url}")
    environment = clickd.environment | {"no_proxy": "*"}
    output = subprocess.check_output(["bash", "-e", "-c", script], env=environment, text=True)
    assert len(re.findall(r'"scores": ?\[\s*0\.\d+,\s*0\.\d+\s*\]', output)) == 2
    daemon.wait_for(examples_accepted=2, clicks_joined=1, events_rejected=0)


def test_every_command_line_has_only_its_commands_flags(clickd):
    used = {}
    for block in (block for page in PAGES for block in blocks_of(page)):
        lines = re.findall(
            r"(?:^|[ /])clickd (?!clickd)([a-z]+) ([^|#\n]*)", block.replace("\\\n", " "), re.M
        )
        for command, rest in lines:
            used.setdefault(command, set()).update(re.findall(r"(?<!\S)--[a-z-]+", rest))
    assert len(used) > 8
    for command, flags in used.items():
        assert flags <= set(re.findall(r"--[a-z-]+", clickd.run(command, "--help").stdout)), command


def test_the_promises_name_tests_that_exist():
    files = [path for ending in ("py", "c") for path in (ROOT / "tests").rglob(f"test_*.{ending}")]
    known = {path.name for path in files}
    for path in files:
        known.update(re.findall(r"^(?:def |TEST\()(\w+)", path.read_text(), re.M))
    named = set(re.findall(r"`([a-z]+_[\w.]+)`", (ROOT / "docs/promises.md").read_text()))
    assert len(named) > 40 and named - known == set()

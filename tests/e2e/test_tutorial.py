"""The tutorial's blocks are run as printed, but on free ports, and print what the page shows."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from support.program import BUILD, ROOT
from support.redis_server import free_port

MAIN_PART, EXTRA = (ROOT / "docs" / "tutorial.md").read_text().split("\n## Extra: ")
END_OF_BLOCK = "--- end of block ---\n"

FIGURE = re.compile(r"\b0\.\d+|\b1\.\d{1,3}\b")
VARYING = {
    r"\b(v\d)-[0-9a-f]{8}\b": r"\1-ID",
    r"digest: [0-9a-f]{32}": "digest: DIGEST",
    r"path: /.*/": "path: FOLDER/",
    r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z": "TIME",
    # A batch closes early if `feed` stalls, which adds a step.
    r"(?s)(path: .*step:) \d+": r"\1 STEP",
}


def blocks_of(text):
    """Each shell block, with the output that the page shows for it."""
    return re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.M | re.S)


def on_this_machine(script):
    grpc, http, redis = free_port(), free_port(), free_port()
    addresses = f"--listen 127.0.0.1:{grpc} --http 127.0.0.1:{http}"
    ports = {"7070": grpc, "7071": http, "6380": redis}
    script = re.sub(r"\b(7070|7071|6380)\b", lambda port: str(ports[port[0]]), script)
    script = script.replace("clickd serve", f"clickd serve {addresses}")
    return script.replace("$PWD/build", str(BUILD))


def run_blocks(scripts, clickd):
    """Runs them in one shell, and returns the output of each. The shell has a process group of its
    own, so that a failure leaves no server behind."""
    script = on_this_machine(f"echo {END_OF_BLOCK}".join(scripts))
    environment = clickd.environment | {"TMPDIR": str(clickd.folder), "no_proxy": "*"}
    with open(clickd.folder / "output", "w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=ROOT,
            env=environment,
            stdout=output,
            start_new_session=True,
        )
    try:
        assert shell.wait(280) == 0
    finally:
        if shell.returncode != 0:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    return (clickd.folder / "output").read_text().split(END_OF_BLOCK)


def without_what_varies(text):
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text)
    return text


def assert_prints(real, shown):
    """A line of `...` stands for any lines. Each kind of processor rounds in its own way, and
    training magnifies that, so a metric may be 3% off and a single score 20%."""
    real, shown = without_what_varies(real), without_what_varies(shown)
    parts = re.split(r"(?m)^\.\.\.\n", shown)
    patterns = [r"(\d\.\d+)".join(map(re.escape, FIGURE.split(part))) for part in parts]
    match = re.fullmatch(r"(?:.*\n)+?".join(patterns), real)
    assert match, f"the page shows:\n{shown}\nbut the block printed:\n{real}"
    for printed, figure in zip(match.groups(), FIGURE.findall(shown), strict=True):
        is_score = len(figure) > 8
        assert float(printed) == pytest.approx(float(figure), rel=0.2 if is_score else 0.03), real


def test_each_block_prints_what_the_page_shows(clickd):
    assert shutil.which("curl"), "the tutorial needs curl; `ops/setup.sh --tests` installs it"
    scripts, shown = zip(*blocks_of(MAIN_PART), strict=True)
    assert sum(map(bool, shown)) == MAIN_PART.count("```text") > 10
    for real, expected in zip(run_blocks(scripts, clickd), shown, strict=True):
        assert_prints(real, expected)


@pytest.mark.parametrize(
    "real",
    ["auc: 0.65\nx\nstep: 7\n", "auc: 0.7\nx\nstep: 8\n", "auc: 0.7\nx\nstep: 7\nmore\n", ""],
)
def test_other_output_is_noticed(real):
    shown = "auc: 0.7\n...\nstep: 7\n"
    assert_prints("auc: 0.701\nx\nstep: 7\n", shown)
    with pytest.raises(AssertionError):
        assert_prints(real, shown)


@pytest.mark.skipif(not shutil.which("redis-cli"), reason="needs Redis on the PATH")
def test_the_extra_learns_real_logs_through_redis(clickd, real_data):
    set_up, script = blocks_of(MAIN_PART)[0][0], blocks_of(EXTRA)[-1][0]
    clickd.environment["DATA"] = str(real_data / "criteo" / "train.tsv.gz")
    _, output, log = run_blocks([set_up, script, "cat clickd.log"], clickd)

    scores = re.findall(r"^0\.\d+$", output, re.M)
    assert len(scores) == 6
    assert set(scores[:3]).isdisjoint(scores[3:])
    last_status = output[output.rindex("name: criteo") :]
    assert "version: v2-" in last_status
    assert "examples_learned: 4001\n" in last_status
    assert "events_rejected: 0\n" in last_status
    assert "stopped at step 375" in log

"""The shell blocks of the docs are run as printed, but on free ports of loopback. Those that need
root, Docker, a GPU or a benchmark's peers must at least name flags that their commands have."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest

from support.certificates import make_certificate
from support.daemon import ANY_PORTS
from support.daemon_fixtures import *  # noqa: F403
from support.program import BUILD, ROOT, wait_until
from support.ranks import Ranks
from support.redis_server import free_port
from support.traffic import CONFIG, make_rows, write_csv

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


def stop(daemon):
    daemon.send_signal(signal.SIGTERM)
    log = daemon.stderr.read()
    assert daemon.wait() == 0, log


class Reader:
    """Types a page's blocks. A line that serves is left running, as if in another terminal."""

    def __init__(self, clickd, cleanup):
        self.folder, self.cleanup, self.exports = clickd.folder, cleanup, []
        self.environment = clickd.environment | {"PATH": f"{BUILD}:{os.environ['PATH']}"}

    def shell(self, line):
        script = "\n".join([*self.exports, line])
        return {"args": ["bash", "-e", "-c", script], "cwd": self.folder, "env": self.environment}

    def serve(self, line):
        flags = " ".join(ANY_PORTS[2:] if "--listen" in line else ANY_PORTS)
        line = line.replace("clickd serve", f"exec clickd serve {flags} --set=runtime.threads=1")
        daemon = self.cleanup.enter_context(
            subprocess.Popen(**self.shell(line), stderr=subprocess.PIPE, text=True)
        )
        self.cleanup.callback(stop, daemon)
        log = []
        assert any(log.append(each) or " serving " in each for each in daemon.stderr), log
        status = f"clickd status {re.search(r'--state [^ ]+', line)[0]}"
        wait_until(lambda: subprocess.run(**self.shell(status)).returncode == 0, "its start")
        self.address = re.search(r"gRPC at ([^,]+)", log[-1])[1]

    def follow(self, page, block, replacements=None):
        """Returns what the last command printed."""
        script, output = blocks_of(ROOT / "docs" / page)[block].replace("\\\n", ""), ""
        for printed, here in (replacements or {}).items():
            assert printed in script
            script = script.replace(printed, here)
        for line in filter(None, script.splitlines()):
            if line.startswith("export "):
                self.exports.append(line)
            elif line.startswith("clickd serve"):
                self.serve(line)
            else:
                line = line.replace("ads-0:7070", getattr(self, "address", ""))
                output = subprocess.check_output(**self.shell(line), text=True)
        return output


@pytest.fixture
def reader(clickd):
    (clickd.folder / "config.yaml").write_text(CONFIG)
    for seed, name in enumerate(["days/1", "logs/1", "test/1", "last-day", "test", "data"]):
        path = clickd.folder / f"{name}.csv"
        path.parent.mkdir(exist_ok=True)
        write_csv(path, [row | {"site": row["item"] % 3} for row in make_rows(100, seed)])
    with ExitStack() as cleanup:
        yield Reader(clickd, cleanup)


def test_training_and_evaluating(reader):
    assert "best_epoch" in reader.follow("runs.md", 0)
    assert "ndcg" in reader.follow("metrics.md", 0)
    reader.follow("metrics.md", 1)
    assert "<svg" in (reader.folder / "report.html").read_text()


def test_ranks(reader, clickd):
    ranks = Ranks(clickd, 4)
    reader.environment["ASAN_OPTIONS"] = ranks.environment["ASAN_OPTIONS"]
    assert "gauc" in reader.follow("mpi.md", 0, {"mpirun": shlex.join(ranks.launcher())})


@pytest.fixture
def state(reader, serve, clickd, checkpoint):
    (reader.folder / "model").symlink_to(checkpoint)
    serve(clickd, "--from", "model").stop()


def test_tokens(reader, state):
    reader.follow("access.md", 0, {"0.0.0.0:7070": "127.0.0.1:0"})
    words = reader.shell(
        f"unset CLICKD_PREDICT_TOKEN; clickd predict data.csv --server {reader.address}"
    )
    assert "token" in subprocess.run(**words, capture_output=True, text=True).stderr


def test_mutual_tls(reader, state):
    for name in ("server", "client"):
        shutil.copy(make_certificate(reader.folder, name)[0], reader.folder / f"{name}s-ca.pem")
    assert len(reader.follow("access.md", 1).split()) == 100


def test_remote_admin(reader, state):
    here = {"/var/lib/clickd": "state", "/models/tuesday": str(reader.folder / "model")}
    here["10.0.0.5:7072"] = f"127.0.0.1:{free_port()}"
    assert "v2-" in reader.follow("operations.md", 1, here)


def test_a_fleet(redis, reader, clickd, checkpoint):
    here = {"redis://redis-0:6379,redis-1:6379": redis.url, "0.0.0.0:7070": "127.0.0.1:0"}
    (reader.folder / "model").symlink_to(checkpoint)
    for kind in ("predict", "feedback"):
        (reader.folder / f"{kind}.token").write_text(f"secret-for-{kind}")
    reader.follow("fleet.md", 0, here)
    expected = clickd.predict("model", "data.csv").tolist()
    served = ("data.csv", "--server", reader.address, "--predict-token-file", "predict.token")
    wait_until(lambda: clickd.predict(*served).tolist() == expected, "the replica's rows")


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

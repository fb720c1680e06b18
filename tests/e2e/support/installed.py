"""A copy of clickd that a package installed, and the job that each such copy must do."""

import gzip
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.program import BUILD, ROOT, Clickd
from support.traffic import BATCH, make_rows, write_csv

HAS_PLUGIN = (BUILD / "libclickd_cuda.so").exists()


class Installed(Clickd):
    """With the device left to it, and almost no environment."""

    def __init__(self, folder, *command):
        super().__init__(folder)
        self.command = list(map(str, command))
        self.defaults = ["runtime.cache_size=16MiB"]
        self.environment = {"PATH": os.environ["PATH"], "TMPDIR": str(folder)}

    def command_line(self, *words):
        return self.command + super().command_line(*words)[1:]


def output(*command, **options):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(list(map(str, command)), **merged, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def package(folder, *words):
    made = output(ROOT / "ops" / "package.sh", *words, "--build", BUILD, "--out", folder)
    return Path(made.splitlines()[-1])


def train_first_model(clickd):
    """Into the folder `model`, at step 40."""
    write_csv(clickd.folder / "monday.csv", make_rows(40 * BATCH))
    (clickd.folder / "config.yaml").write_text(clickd.run("init", "monday.csv").stdout)
    batch = f"--set=train.batch_size={BATCH}"
    report = clickd.json("train", "-c", "config.yaml", batch, "monday.csv", "--out", "model")
    assert report["step"] == 40


def score_learn_and_load(daemon, state):
    """Of a daemon that serves `model`, and knows its state folder as `state`. Each time, its scores
    are those that the build under test gives offline."""
    clickd, reference = daemon.clickd, Installed(daemon.clickd.folder, BUILD / "clickd")
    write_csv(clickd.folder / "tuesday.csv", make_rows(10 * BATCH, seed=2))
    earlier = []

    def assert_serves(checkpoint):
        scores = clickd.predict("--server", daemon.address, "tuesday.csv")
        assert scores == pytest.approx(reference.predict(checkpoint, "tuesday.csv"), abs=1e-5)
        assert all(scores != pytest.approx(each, abs=1e-3) for each in earlier)
        earlier.append(scores)

    assert_serves("model")

    clickd.run("feed", "--server", daemon.address, "tuesday.csv")
    daemon.wait_for(examples_learned=10 * BATCH, step=50)
    reference.run("train", "--from", "model", "tuesday.csv", "--out", "expected")
    assert_serves("expected")

    clickd.run("train", "-c", "config.yaml", "--set=model.type=dcn_v2", "monday.csv", "-o", "next")
    clickd.run("load", "next", "--state", state)
    assert_serves("next")


def run_main_job(clickd, serve):
    train_first_model(clickd)
    daemon = serve(clickd, "--from", "model")
    score_learn_and_load(daemon, daemon.state)
    daemon.stop()


def assert_loads_its_plugin(clickd):
    """Without a card, the reason comes from the plug-in itself, so it and cuBLAS were loaded."""
    if HAS_PLUGIN and not Path("/dev/nvidiactl").exists():
        assert "no NVIDIA driver is installed" in clickd.error("selftest")


def assert_has_its_files(prefix):
    """Those that every kind of installation keeps in the same place."""
    for name in [
        "bash-completion/completions/clickd",
        "clickd/examples/criteo.yaml",
        "clickd/monitoring/dashboard.json",
        "doc/clickd/docs/deployment.md",
    ]:
        assert (prefix / "share" / name).stat().st_size > 0

    contracts = ["clickd/v1/admin.proto", "clickd/v1/predictor.proto", "inference/inference.proto"]
    output("protoc", f"-o{os.devnull}", *contracts, cwd=prefix / "share/clickd/protos")

    [page] = prefix.glob("share/man/man1/clickd.1*")
    with (gzip.open if page.suffix == ".gz" else open)(page, "rt") as source:
        assert "clickd serve" in output("groff", "-man", "-Tascii", "-P-cbou", input=source.read())


def skip_unless_it_mounts(folder, script):
    command = ["unshare", "--mount", "sh", "-ec", script]
    if subprocess.run(command, cwd=folder, capture_output=True).returncode != 0:
        pytest.skip("needs root, and mounts in a namespace")


@contextmanager
def private_root(folder, work, script=""):
    """Runs the script to fill ./root, in a mount namespace that ends with the block. Yields the
    root as seen from outside, and the words that run a command inside, in the folder `work`."""
    root = folder / "root"
    root.mkdir(exist_ok=True)
    skip_unless_it_mounts(folder, script)
    script += """
        mkdir -p root/proc root/dev "root$0"
        mount --rbind /proc root/proc; mount --rbind /dev root/dev; mount --bind "$0" "root$0"
        echo mounted; exec cat"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = ["unshare", "--mount", "sh", "-ec", script, work]
    with subprocess.Popen(command, cwd=folder, **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        enter = ["nsenter", f"--target={holder.pid}", "--mount", "unshare", f"--root={root}"]
        yield Path(f"/proc/{holder.pid}/root{root}"), [*enter, f"--wd={work}"]

"""The nightly job of docs/rollouts.md, as it is printed."""

import re
import shutil
import subprocess

import pytest

from support.impressions import SHORT_WINDOW, show
from support.program import PROGRAM, ROOT
from support.traffic import BATCH, make_rows, train

SCRIPT = re.search(r"```sh\nset -e\n(.*?)```", (ROOT / "docs/rollouts.md").read_text(), re.S)[1]
EXPORT, TRAIN, LOAD = SCRIPT.splitlines()
SAMPLED = ("--set=feedback.negative_sample_rate=0.5", "--set=feedback.breaker.enabled=false")


class Site:
    """A daemon with the job, and a twin without it that gets the same feedback."""

    def __init__(self, serve, clickd):
        words = ("--from", "first", SHORT_WINDOW, *SAMPLED)
        self.clickd, self.sent = clickd, 0
        self.daemon, self.twin = serve(clickd, *words), serve(clickd, *words, state="twin")

    def traffic(self):
        labelled, shown = (make_rows(BATCH, seed=self.sent + n) for n in range(2))
        self.sent += 2 * BATCH
        for daemon in (self.daemon, self.twin):
            daemon.send(labelled)
            show(daemon, shown, first_id=self.sent)
            daemon.wait_for(examples_accepted=self.sent, backlog=0)

    def run(self, line):
        environment = self.clickd.environment
        environment = environment | {"PATH": f"{PROGRAM.parent}:{environment['PATH']}"}
        return subprocess.run(
            ["sh", "-c", line], cwd=self.clickd.folder, env=environment
        ).returncode

    def night(self, *lines):
        """Feedback goes on coming while the job runs."""
        for line in lines:
            assert self.run(line) == 0
            self.traffic()
        assert self.daemon.digest() == self.twin.digest()


@pytest.mark.parametrize("origin", ["offline", "save"])
def test_it_learns_each_example_once_whatever_a_night_brings(serve, clickd, config, origin):
    rows = make_rows(20 * BATCH, seed=101)
    renamed = [{"clicked": row.pop("label")} | row for row in rows]
    own = ("--set=data.label=clicked", "--set=data.negative_sample_rate=0.25")
    train(clickd, renamed, "-c", config, *own, out="first")
    site = Site(serve, clickd)
    site.traffic()
    if origin == "save":
        site.daemon.command("save", "nightly")
    else:
        shutil.copytree(clickd.folder / "first", clickd.folder / "nightly")
    site.traffic()

    site.night(EXPORT, TRAIN, LOAD)
    site.night(EXPORT)
    site.night(EXPORT, TRAIN)
    site.night(EXPORT, TRAIN, LOAD)
    assert site.run(f"set -e\n{SCRIPT}") == 0
    assert clickd.json("inspect", "nightly")["digest"] == site.twin.digest()

    version = site.daemon.status()["version"]
    assert site.run(f"set -e\n{SCRIPT}") == 1, "a day without feedback"
    assert site.daemon.status()["version"] == version
    site.traffic()
    site.night(EXPORT, TRAIN, LOAD)
    assert site.daemon.status()["version"].startswith("v5-")

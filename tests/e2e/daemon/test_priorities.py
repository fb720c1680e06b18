"""Requests come before the daemon's other work."""

import os
from pathlib import Path

from support.program import wait_until


def niceness_by_thread(daemon):
    found = {}
    for task in Path(f"/proc/{daemon.process.pid}/task").iterdir():
        try:
            name = (task / "comm").read_text().strip()
            found.setdefault(name, set()).add(os.getpriority(os.PRIO_PROCESS, int(task.name)))
        except (FileNotFoundError, ProcessLookupError):
            continue  # it has just ended
    return found


def test_learning_runs_below_requests_and_commits_below_that(
    serve, clickd, checkpoint, other_checkpoint
):
    daemon = serve(clickd, "--from", checkpoint, "--set=runtime.threads=4")
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    low, lowest = ({min(usual + steps, 19)} for steps in (10, 19))
    expected = {"rpc-0": {usual}, "rpc-3": {usual}, "clickd-journal": {usual}}
    expected |= {"clickd-learn": low, "clickd-pool": low, "clickd-commit": lowest}
    expected |= {"clickd-scrub": lowest}

    def as_expected():
        return expected.items() <= niceness_by_thread(daemon).items()

    wait_until(as_expected, "the first version's priorities")
    # A load reads at the lowest priority, which the new learner must not inherit.
    daemon.command("load", other_checkpoint)
    wait_until(as_expected, "the second version's priorities")

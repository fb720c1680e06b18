"""Runs a part in a process of its own, which ends by a deadline with all that it has started."""

import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from .plan import Finding, Skipped

PASSED, FAILED, SKIPPED, OUT_OF_TIME = "passed", "FAILED", "skipped", "out of time"
SECONDS_TO_DIE = 2  # a process that hangs in the GPU's driver is left behind


@dataclass
class Outcome:
    state: str
    reason: str = ""
    seconds: float = 0
    findings: list[Finding] = field(default_factory=list)


def work_in_child(work: Callable[[], Iterator[Finding]], pipe: Connection) -> None:
    os.setpgid(0, 0)
    try:
        for finding in work():
            pipe.send(finding)
        pipe.send(Outcome(PASSED))
    except Skipped as reason:
        pipe.send(Outcome(SKIPPED, str(reason)))
    except SystemExit as reason:
        pipe.send(Outcome(FAILED, str(reason).removeprefix("bench: ")))
    except Exception as problem:
        traceback.print_exc()
        pipe.send(Outcome(FAILED, f"{type(problem).__name__}: {problem}"))


def listen(pipe: Connection, deadline: float, take: Callable[[Finding], None]) -> Outcome:
    while (left := deadline - time.monotonic()) > 0 and pipe.poll(left):
        try:
            message = pipe.recv()
        except EOFError:
            return Outcome(FAILED, "its process died")
        if isinstance(message, Outcome):
            return message
        take(message)
    return Outcome(OUT_OF_TIME)


def run_until(
    deadline: float, work: Callable[[], Iterator[Finding]], show: Callable[[Finding], None]
) -> Outcome:
    """The deadline is a time of time.monotonic(). This process must not have used CUDA."""
    start, findings = time.monotonic(), []

    def take(finding: Finding) -> None:
        findings.append(finding)
        show(finding)

    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work_in_child, args=(work, theirs))
    child.start()
    assert child.pid
    try:
        theirs.close()
        os.setpgid(child.pid, child.pid)  # as the child does, whichever runs first
        outcome = listen(ours, deadline, take)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join(SECONDS_TO_DIE)
    failures = [failure for finding in findings for failure in finding.report.failures]
    if failures:
        outcome = Outcome(FAILED, "; ".join([*failures, *filter(None, [outcome.reason])]))
    return Outcome(outcome.state, outcome.reason, time.monotonic() - start, findings)

"""The parts that judge whether the card computes rightly. They need no PyTorch."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from ..report import Report
from .plan import Finding, Plan, Skipped
from .programs import card_tests

SHOWN_LINES = 20
MOST_TESTS_AT_ONCE = 4
SANITIZER, TOOLKIT_PROGRAMS = "compute-sanitizer", "/usr/local/cuda/bin"


@dataclass(frozen=True)
class Run:
    name: str
    status: int
    log: Path

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def finding(self, shown_if_passed: int = 0) -> Finding:
        """With the end of its output."""
        verdict = "passed" if self.status == 0 else f"failed with the status {self.status}"
        count = shown_if_passed if self.status == 0 else SHOWN_LINES
        lines = [f"    {line}" for line in self.output.splitlines()[-count:] if count]
        text = "\n".join([f"{self.name} {verdict}. Its output is in {self.log}.", "", *lines])
        failures = [] if self.status == 0 else [f"{self.name} {verdict}"]
        return Finding(self.name, Report(text.rstrip(), {"status": self.status}, failures))


def run(plan: Plan, name: str, command: Sequence[str | Path]) -> Run:
    log = plan.logs / f"{name}.log"
    with log.open("w") as output:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    return Run(name, status, log)


def selftest_command(plan: Plan) -> list[str | Path]:
    return [plan.workshop.clickd, "selftest", f"--set=runtime.device={plan.device.clickd}"]


def need_cuda(plan: Plan) -> None:
    if plan.device.clickd != "cuda":
        raise Skipped("it needs a card or the emulator")


def selftest(plan: Plan) -> Iterator[Finding]:
    yield run(plan, "selftest", selftest_command(plan)).finding(2 * SHOWN_LINES)


def unit_tests(plan: Plan) -> Iterator[Finding]:
    need_cuda(plan)
    with ThreadPoolExecutor(min(len(plan.workshop.cores), MOST_TESTS_AT_ONCE)) as pool:
        tests = card_tests(plan.workshop.build)
        for done in as_completed([pool.submit(run, plan, test.name, [test]) for test in tests]):
            yield done.result().finding()


def sanitize(plan: Plan, tool: str) -> Iterator[Finding]:
    """clickd checks the results of its own calls, and cuBLAS makes some that may fail."""
    need_cuda(plan)
    program = shutil.which(SANITIZER)
    if not plan.device.rehearsal:
        program = program or shutil.which(SANITIZER, path=TOOLKIT_PROGRAMS)
    if not program:
        raise Skipped(f"{SANITIZER} is not on the PATH")
    options = ["--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"]
    done = run(plan, tool, [program, *options, *selftest_command(plan)])
    if "Device not supported" in done.output:
        raise Skipped(f"{SANITIZER} does not support this machine's device")
    if plan.device.rehearsal and "before first instrumented API call" in done.output:
        raise Skipped(f"{SANITIZER} sees nothing of the emulator")
    yield done.finding(shown_if_passed=1)

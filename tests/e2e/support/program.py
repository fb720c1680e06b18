"""The clickd program under test, run as a user would run it.

CLICKD_BUILD names the build folder. The CUDA tests use its emulator, unless CLICKD_CUDA_PLUGIN
names the real plug-in.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CLICKD_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "clickd"
EMULATOR = BUILD / "tests" / "libclickd_cuda_emulated.so"
CUDA_PLUGIN = Path(os.environ.get("CLICKD_CUDA_PLUGIN", EMULATOR))

# A process inherits its parent's peak, so a small parent starts the program.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def sanitized():
    return any(mark in PROGRAM.read_bytes() for mark in (b"__asan_", b"__ubsan_", b"__tsan_"))


def wait_until(condition, what, seconds=120):
    """Returns the condition's first true value. The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Clickd:
    """Runs commands in one folder, on one device. A test's own --set overrides the defaults."""

    def __init__(self, folder, device="cpu"):
        self.folder = folder
        self.device = device
        self.program = PROGRAM
        self.defaults = [f"runtime.device={device}", "runtime.cache_size=16MiB"]
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CLICKD_")
        }
        # A sanitizer's report must not pass for an ordinary failure.
        self.environment |= {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
        self.environment["CLICKD_PYTHON"] = sys.executable
        if device == "cuda":
            self.environment["CLICKD_CUDA_PLUGIN"] = str(CUDA_PLUGIN)

    def command_line(self, *words):
        defaults = [] if "load" in words[:1] else self.defaults
        return [str(self.program), *(f"--set={setting}" for setting in defaults), *map(str, words)]

    def run(self, *words, status=0, **options):
        """Runs a command to its end, and checks its exit status."""
        options = {"cwd": self.folder, "env": self.environment, "text": True} | options
        done = subprocess.run(self.command_line(*words), capture_output=True, **options)
        assert done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def error(self, *words, status=1, **options):
        """The message of a command that must fail."""
        return self.run(*words, status=status, **options).stderr

    def predict(self, *words, **options):
        return np.array(self.run("predict", *words, **options).stdout.split(), dtype=np.float32)

    def peak_mib(self, *words):
        # AddressSanitizer and malloc otherwise hold on to what is freed.
        options = self.environment["ASAN_OPTIONS"] + ":quarantine_size_mb=0"
        line = [sys.executable, "-S", "-c", MEASURE, *self.command_line(*words)]
        environment = self.environment | {
            "ASAN_OPTIONS": options,
            "MALLOC_MMAP_THRESHOLD_": "65536",
        }
        return int(subprocess.check_output(line, cwd=self.folder, env=environment)) / 1024

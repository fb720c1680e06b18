"""ops/bench/gpu.sh, rehearsed on the emulator. Its races need PyTorch, and are not run here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from speed.gpu import programs

from support.program import BUILD, EMULATOR, ROOT, wait_until

pytestmark = [
    pytest.mark.bulky,
    pytest.mark.skipif(
        not EMULATOR.exists() or not (BUILD / programs.PLUGIN).exists(),
        reason="needs the CUDA plug-in and the emulator",
    ),
]

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("CLICKD_")}
ENVIRONMENT |= {"CLICKD_PYTHON": sys.executable, "CLICKD_BENCH_DEVICE": "emulator"}


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def rehearse(root, *words, **variables):
    """Returns the exit status, what it printed, and each part's outcome."""
    figures = root / "figures.json"
    command = [root / "ops/bench/gpu.sh", "--json", figures, *words]
    done = subprocess.run(command, env=ENVIRONMENT | variables, stdout=subprocess.PIPE, text=True)
    return done.returncode, done.stdout, json.loads(figures.read_text())


def test_a_packed_folder_runs_its_checks(tmp_path):
    environment = ENVIRONMENT | {"CLICKD_BUILD": str(BUILD)}
    subprocess.run([ROOT / "ops/bench/gpu.sh", "--pack", tmp_path], env=environment, check=True)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 60 * 2**20
    tests = {path.name: path for path in programs.card_tests(tmp_path / "build")}
    assert {"test_cuda", "test_row_tiers", "test_scoring", "test_training"} <= tests.keys()
    assert not {"test_cuda_faults", "test_emulator"} & tests.keys()
    for name in tests.keys() - {"test_buffers"}:  # ctest runs them all on the emulator
        tests[name].unlink()

    status, printed, parts = rehearse(tmp_path, "selftest", "tests")
    assert status == 0, printed
    assert [parts[name]["state"] for name in ("selftest", "tests")] == ["passed", "passed"]
    assert "training steps pass" in printed and "test_buffers passed" in printed
    assert "rehearsal on the emulator" in printed

    status, printed, _ = rehearse(tmp_path, "selftest", CLICKD_EMULATOR_FAULT="no_device")
    assert status == 1 and "sees no GPU" in printed


@pytest.fixture
def mock(tmp_path):
    """A packed folder whose programs are scripts."""
    (tmp_path / "ops").symlink_to(ROOT / "ops")
    for name in [*programs.PROGRAMS, programs.EMULATOR, "card-tests/test_sound"]:
        write_script(tmp_path / "build" / name, "true")
    return tmp_path


def with_sanitizer(mock, script):
    write_script(mock / "bin/compute-sanitizer", script)
    return {"PATH": f"{mock / 'bin'}:{os.environ['PATH']}"}


def test_it_goes_on_after_a_failure(mock):
    write_script(mock / "build/clickd", "echo a score is wrong; exit 1")
    write_script(mock / "build/card-tests/test_broken", "exit 3")
    path = with_sanitizer(mock, 'test "$2" != racecheck || exit "$4"')
    names = ["selftest", "tests", "memcheck", "racecheck"]
    status, printed, parts = rehearse(mock, *names, **path)
    assert status == 1
    assert [parts[name]["state"] for name in names] == ["FAILED", "FAILED", "passed", "FAILED"]
    assert parts["tests"]["reason"] == "test_broken failed with the status 3"
    assert "a score is wrong" in printed and "test_sound passed" in printed


def test_a_sanitizer_that_refuses_the_card_is_skipped(mock):
    path = with_sanitizer(mock, "echo '========= Error: Device not supported.'; exit 9")
    status, printed, parts = rehearse(mock, "memcheck", **path)
    assert (status, parts["memcheck"]["state"]) == (0, "skipped")
    assert "does not support" in printed


def has_ended(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_part_that_hangs_is_ended_with_all_that_it_started(mock):
    write_script(mock / "build/clickd", f"sleep 400 & echo $! >{mock}/sleeper; wait")
    status, _, parts = rehearse(mock, "selftest", "tests", "--seconds=9")
    assert (status, parts["selftest"]["reason"]) == (1, "it ran out of time")
    assert parts["tests"]["state"] == "passed"
    sleeper = int((mock / "sleeper").read_text())
    wait_until(lambda: has_ended(sleeper), "the end of the part's process")

"""The kernels for Arm servers, built by a cross compiler and run under qemu."""

import shutil
import subprocess

import pytest

from support.program import ROOT, sanitized

COMPILER, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"


def run(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_neon_tiles_agree_with_the_portable_ones_with_and_without_dot_products(tmp_path):
    if not shutil.which(COMPILER) or not shutil.which(QEMU):
        pytest.skip(f"needs {COMPILER} and {QEMU}")
    if sanitized():
        pytest.skip("it makes its own build, which the optimised run has checked")
    system = ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64")
    run(
        "cmake", "-S", ROOT / "tests/arm", "-B", tmp_path, f"-DCMAKE_C_COMPILER={COMPILER}", *system
    )
    run("cmake", "--build", tmp_path)
    for processor, int8 in (("neoverse-n1", "dot"), ("cortex-a72", "portable")):
        output = run(QEMU, "-cpu", processor, tmp_path / "check_arm")
        ran = dict(line.split() for line in output.splitlines())
        assert (ran["instructions"], ran["fused"], ran["int8"]) == ("neon", "1", int8)
        assert int(ran["gemm"]) > 40

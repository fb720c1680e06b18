"""Picking a device, and selftest, with a GPU that works, is absent or fails."""

import re
import shutil

import pytest
from made_up import CONFIG, clicks, train, training_error

from support.program import CUDA_PLUGIN, EMULATOR, PROGRAM

ABSENT_GPUS = {
    "no_driver": "no NVIDIA driver is installed",
    "old_driver": "driver is too old",
    "no_device": "sees no GPU",
    "old_card": "is too old",
    "cublasLtCreate": "cannot start cuBLAS",
}
FAILING_CALLS = ["cudaMalloc", "cudaLaunchKernel", "cudaStreamSynchronize", "cublasLtMatmul"]


def use_plugin(clickd, plugin, device, fault=None):
    if not plugin.exists():
        pytest.skip("the CUDA emulator is not built; it needs the CUDA toolkit's headers")
    clickd.defaults.append(f"runtime.device={device}")
    clickd.environment["CLICKD_CUDA_PLUGIN"] = str(plugin)
    if fault:
        clickd.environment["CLICKD_EMULATOR_FAULT"] = fault


def training_log(clickd):
    (clickd.folder / "config.yaml").write_text(CONFIG)
    return clickd.run("train", "-c", "config.yaml", "-", "--out", "auto", input=clicks(40)).stderr


def test_selftest_passes_on_a_working_gpu(clickd):
    use_plugin(clickd, CUDA_PLUGIN, "auto")
    report = clickd.json("selftest")
    assert (report["device"], report["passed"]) == ("cuda", True)
    assert {"gemm", "gather_sum", "optimize"} <= report["operation_error"].keys()
    models = ["wide_deep", "deepfm", "din", "dlrm", "dcn_v2"]
    assert report["score_error"] == pytest.approx(dict.fromkeys(models, 0), abs=1e-5)


def test_selftest_checks_the_cpus_kernels_when_told_to(clickd):
    report = clickd.json("selftest")
    assert (report["device"], report["passed"]) == ("cpu", True)


def test_auto_leaves_a_sound_gpu_that_is_slower(clickd):
    use_plugin(clickd, EMULATOR, "auto")
    log = training_log(clickd)
    assert "trial: " in log and "because: the CPU was faster in the trial" in log


@pytest.mark.parametrize("first", ["cpu", "cuda"])
def test_auto_resumes_a_run_on_the_device_that_it_had(clickd, first):
    use_plugin(clickd, EMULATOR, "auto")
    (clickd.folder / "config.yaml").write_text(CONFIG)
    (clickd.folder / "data.csv").write_text(clicks(40))
    words = ["train", "-c", "config.yaml", "data.csv", "--out", "model", "--resume"]
    clickd.run(*words, f"--set=runtime.device={first}")
    for epochs in (2, 3):
        log = clickd.run(*words, f"--set=train.epochs={epochs}").stderr
        assert f"device: {first}" in log and "chosen earlier" in log and "trial" not in log


def test_an_offline_cache_takes_most_of_the_card(clickd):
    use_plugin(clickd, EMULATOR, "cuda")
    clickd.defaults.append("runtime.cache_size=auto")
    clickd.environment["CLICKD_EMULATOR_MEMORY"] = str(1 << 30)
    cache, free = re.search(r"cache: (\d+) MiB, of the (\d+) MiB", training_log(clickd)).groups()
    assert 200 < int(cache) < int(free) <= 1024


@pytest.mark.parametrize("fault", [*ABSENT_GPUS, *FAILING_CALLS])
def test_auto_falls_back_to_the_cpu_and_says_why(clickd, fault):
    expected = train(clickd, clicks(40))["digest"]
    use_plugin(clickd, EMULATOR, "auto", fault)
    log = training_log(clickd)
    assert "device: cpu" in log
    assert ABSENT_GPUS.get(fault, "failed its self-test") in log
    assert clickd.json("inspect", "auto")["digest"] == expected


@pytest.mark.parametrize("fault", ABSENT_GPUS)
def test_without_a_gpu_cuda_and_selftest_fail_and_say_why(clickd, fault):
    use_plugin(clickd, EMULATOR, "cuda", fault)
    training, selftest = training_error(clickd, clicks(40)), clickd.error("selftest")
    assert "runtime.device is cuda" in training
    assert "there is no GPU to test" in selftest
    assert ABSENT_GPUS[fault] in training
    assert ABSENT_GPUS[fault] in selftest


@pytest.mark.parametrize("fault", FAILING_CALLS)
def test_on_a_failing_gpu_cuda_and_selftest_fail(clickd, fault):
    use_plugin(clickd, EMULATOR, "cuda", fault)
    assert "cannot " in training_error(clickd, clicks(40))
    assert "failed its self-test" in clickd.error("selftest")


def test_a_plugin_that_does_not_load_is_named(clickd, tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    use_plugin(clickd, tmp_path / "broken.so", "auto")
    assert "because: cannot load the CUDA plug-in" in training_log(clickd)
    assert "broken.so" in training_error(clickd, clicks(1), "--set=runtime.device=cuda")


def test_the_program_alone_runs_on_the_cpu(clickd, tmp_path):
    options = {"executable": shutil.copy(PROGRAM, tmp_path)}
    clickd.defaults.append("runtime.device=auto")
    (tmp_path / "config.yaml").write_text(CONFIG)
    words = ["train", "-c", "config.yaml", "-", "--out", "model"]
    assert "device: cpu" in clickd.run(*words, input=clicks(1), **options).stderr
    assert "this build has no CUDA plug-in" in clickd.error("selftest", **options)

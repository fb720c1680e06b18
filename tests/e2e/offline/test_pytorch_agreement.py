"""Scores, gradients and ten steps against PyTorch's, on each CPU path and on CUDA."""

from pathlib import Path

import numpy as np
import pytest
from golden_cases import CASES, SCORE_DATA, TRAIN_DATA, Golden, assert_close, assert_tensors_close

from support.checkpoint import ROW_FACTS, Checkpoint

CPU_FLAGS = {"portable": set(), "avx2": {"avx2", "fma"}, "avx512": {"avx512f"}}
SCORE_TOLERANCE = 1e-5

pytestmark = pytest.mark.parametrize(
    ("clickd_on_each_device", "instructions"),
    [*(("cpu", name) for name in CPU_FLAGS), ("cuda", "portable")],
    ids=[*CPU_FLAGS, "cuda"],
    indirect=["clickd_on_each_device"],
)


@pytest.fixture
def clickd(clickd_on_each_device, instructions):
    if not CPU_FLAGS[instructions] <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this processor lacks {instructions}")
    clickd_on_each_device.defaults.append(f"runtime.instructions={instructions}")
    return clickd_on_each_device


@pytest.fixture(params=CASES)
def golden(request):
    return Golden.read(request.param)


def test_scores_are_pytorchs(clickd, golden, tmp_path):
    scores = clickd.predict(golden.start().write(tmp_path / "start"), SCORE_DATA)
    assert_close(scores, golden.tensors["scores/start"], SCORE_TOLERANCE)


def test_gradients_are_pytorchs(clickd, golden):
    assert_tensors_close(golden.gradients_by(clickd), golden.part("gradient"), 1e-5)


def test_ten_steps_give_pytorchs_scores_weights_and_optimizer_state(clickd, golden, tmp_path):
    start = golden.start().write(tmp_path / "start")
    clickd.run("train", "--from", start, TRAIN_DATA, "--out", "end", "--scores", "scores")
    end, scores = Checkpoint.read(tmp_path / "end"), golden.part("scores")
    assert end.step == 10
    assert_close(np.loadtxt(tmp_path / "scores"), scores["training"], SCORE_TOLERANCE)
    assert_close(clickd.predict("end", SCORE_DATA), scores["end"], SCORE_TOLERANCE)
    learned = {name: values for name, values in end.tensors.items() if not name.endswith(ROW_FACTS)}
    assert_tensors_close(learned, golden.part("end"), 1e-4)

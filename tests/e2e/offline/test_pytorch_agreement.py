"""Scores, gradients and ten steps against PyTorch's, on each CPU path and on CUDA."""

import json
from pathlib import Path

import made_up
import pytest
from golden_cases import (
    CASES,
    SCORE_DATA,
    TRAIN_DATA,
    Golden,
    assert_close,
    assert_tensors_close,
    with_trained_weights,
)

from support.checkpoint import STATES, read_manifest

# Widest first.
CPU_FLAGS = {
    "avx512": {"avx512f", "avx512bw", "avx512vl"},
    "avx2": {"avx2", "fma"},
    "portable": set(),
}
THIS_CPU = set(Path("/proc/cpuinfo").read_text().split())
WIDEST = next(name for name, flags in CPU_FLAGS.items() if flags <= THIS_CPU)

# Each architecture and optimizer, the widths that leave partial tiles, and both kinds of 16 bits.
ON_NARROWER_PATHS = [
    "wide_deep-sgd-sgd",
    "deepfm-adam-ftrl",
    "din-sgd-rmsprop",
    "dlrm-sgd-adam",
    "dcn_v2-rmsprop-adagrad",
    "wide_deep-fp16",
    "dcn_v2-bf16",
    "din-defaults",
]
IN_16_BITS = [case for case in CASES if case.endswith(("bf16", "fp16"))]
ARCHITECTURES = ["wide_deep", "deepfm", "din", "dlrm", "dcn_v2"]

# For scores, and for a tensor as a share of its greatest value. Within ten steps in 16 bits, an
# error in a value's last fp32 digit can round it the other way.
TOLERANCES = {"fp32": (1e-6, 1e-5), "fp16": (2e-6, 2e-5), "bf16": (2e-5, 3e-4)}


def check_gradients(clickd, golden, **train):
    gradients = golden.gradients_by(clickd, **train)
    assert_tensors_close(gradients, golden.part("gradient"), TOLERANCES["fp32"][1])


def check_ten_steps(clickd, golden, **train):
    for_scores, for_tensors = TOLERANCES[golden.settings["train"].get("precision", "fp32")]
    learned, training_scores = golden.ten_steps_by(clickd, **train)
    assert_tensors_close(learned, with_trained_weights(golden.part("end")), for_tensors)
    assert_close(training_scores, golden.tensors["scores/training"], for_scores)
    assert_close(clickd.predict("end", SCORE_DATA), golden.tensors["scores/end"], for_scores)


def runs():
    for name, flags in CPU_FLAGS.items():
        lacking = pytest.mark.skipif(not flags <= THIS_CPU, reason=f"this processor lacks {name}")
        for case in CASES if name == WIDEST else ON_NARROWER_PATHS:
            yield pytest.param("cpu", name, case, id=f"{name}-{case}", marks=lacking)
    for case in CASES:
        yield pytest.param("cuda", "portable", case, id=f"cuda-{case}")


@pytest.mark.parametrize(
    ("clickd_on_each_device", "instructions", "case"),
    list(runs()),
    indirect=["clickd_on_each_device"],
)
def test_scores_gradients_and_ten_steps_are_pytorchs(clickd_on_each_device, instructions, case):
    clickd, golden = clickd_on_each_device, Golden.read(case)
    clickd.defaults.append(f"runtime.instructions={instructions}")
    scores = clickd.predict(golden.start().write(clickd.folder / "start"), SCORE_DATA)
    assert_close(scores, golden.tensors["scores/start"], TOLERANCES["fp32"][0])
    check_gradients(clickd, golden)
    check_ten_steps(clickd, golden)


@pytest.mark.parametrize("check", [check_gradients, check_ten_steps])
@pytest.mark.parametrize("case", IN_16_BITS)
def test_fp32_would_not_pass_for_16_bits(clickd, case, check):
    with pytest.raises(AssertionError, match="is off by"):
        check(clickd, Golden.read(case), precision="fp32")


@pytest.mark.parametrize("role", ["optimizer", "embedding_optimizer"])
def test_the_cases_pair_every_architecture_with_every_optimizer(role):
    settings = [Golden.read(case).settings for case in CASES]
    pairs = {(s["model"]["type"], s["train"][role]["type"]) for s in settings}
    assert pairs == {(model, optimizer) for model in ARCHITECTURES for optimizer in STATES}


def formulas_of(settings):
    model, training = settings["model"], settings["train"]
    return (
        [f["transform"] for f in settings["features"] if f["type"] == "number"],
        (model.get("activation", "relu"), model.get("target_product", False)),
        (
            training["average"],
            training["optimizer"]["type"],
            training["embedding_optimizer"]["type"],
        ),
    )


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_default_cases_have_what_a_config_gets_by_default(clickd, architecture):
    """But for sizes and rates, which change no formula."""
    case = Golden.read(f"{architecture}-defaults").settings
    features = [{k: v for k, v in f.items() if v != "auto"} for f in case["features"]]
    config = json.dumps({"features": features, "model": {"type": architecture}})
    made_up.train(
        clickd, "".join(TRAIN_DATA.read_text().splitlines(keepends=True)[:9]), config=config
    )
    assert formulas_of(read_manifest(clickd.folder / "model")["settings"]) == formulas_of(case)

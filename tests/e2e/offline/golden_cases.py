"""The files of tests/golden, and comparing with them."""

import json
import shutil
from dataclasses import dataclass, replace

import numpy as np
from safetensors import safe_open

from support.checkpoint import LEAD, ROW_FACTS, Checkpoint
from support.program import ROOT

GOLDEN = ROOT / "tests" / "golden"
TRAIN_DATA, SCORE_DATA = GOLDEN / "train.csv", GOLDEN / "score.csv"
CASES = sorted(path.stem for path in (GOLDEN / "results").glob("*.safetensors"))

# With no momentum, Adam's first average is the gradient itself.
GRADIENT_KEEPER = {"type": "adam", "lr": 0.001, "beta1": 0, "l2": 0}


@dataclass
class Golden:
    tensors: dict
    settings: dict
    step: int
    pace: dict

    @classmethod
    def read(cls, case):
        with safe_open(GOLDEN / "results" / f"{case}.safetensors", "numpy") as file:
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
            return cls(tensors, **json.loads(file.metadata()["case"]))

    def part(self, part):
        return {
            name.removeprefix(f"{part}/"): (
                values.astype(np.float32) if values.dtype == np.float16 else values
            )
            for name, values in self.tensors.items()
            if name.startswith(f"{part}/")
        }

    def start(self, **train):
        settings = self.settings | {"train": self.settings["train"] | train}
        untrained = Checkpoint.untrained(settings, self.part("start"))
        return replace(untrained, step=self.step, pace=self.pace)

    def first_batch(self):
        lines = TRAIN_DATA.read_text().splitlines(keepends=True)
        return "".join(lines[: 1 + self.settings["train"]["batch_size"]])

    def gradients_by(self, clickd, **train):
        """The first batch's, as clickd computes them."""
        start = self.start(optimizer=GRADIENT_KEEPER, embedding_optimizer=GRADIENT_KEEPER, **train)
        return {
            name.removesuffix(".exp_avg"): values
            for name, values in step_from(clickd, start, self.first_batch()).tensors.items()
            if name.endswith(".exp_avg")
        }

    def ten_steps_by(self, clickd, **train):
        """Leaves the checkpoint in `end`. Returns its tensors, and the scores before each step."""
        start = self.start(**train)
        words = ("--from", start.write(clickd.folder / "start"), same_sampling(start))
        clickd.run("train", *words, TRAIN_DATA, "--out", "end", "--scores", "scores")
        end = Checkpoint.read(clickd.folder / "end")
        assert end.step == self.step + 10
        learned = {n: values for n, values in end.tensors.items() if not n.endswith(ROW_FACTS)}
        return with_trained_weights(learned), np.loadtxt(clickd.folder / "scores")


def with_trained_weights(tensors):
    """In place of the leads, which are small differences and so have fewer digits. A lead of zeros
    is the same as none."""
    leads = {name.removesuffix(LEAD): v for name, v in tensors.items() if name.endswith(LEAD)}
    trained = {f"{name}, trained": tensors[name] + v for name, v in leads.items() if v.any()}
    return {name: v for name, v in tensors.items() if not name.endswith(LEAD)} | trained


def same_sampling(start):
    rate = start.settings.get("data", {}).get("negative_sample_rate", 1)
    return f"--set=data.negative_sample_rate={rate}"


def step_from(clickd, start, data, *flags):
    """Into a new folder: random weights can fit too badly to be saved over a checkpoint."""
    before, after = start.write(clickd.folder / "before"), clickd.folder / "after"
    clickd.run(
        "train", "--from", before, "-", "--out", after, same_sampling(start), *flags, input=data
    )
    stepped = Checkpoint.read(after)
    shutil.rmtree(after)
    return stepped


def assert_close(got, expected, tolerance, name="scores"):
    assert got.shape == expected.shape, name
    worst = np.abs(got - expected).max(initial=0)  # NaN, if any value is
    assert worst <= tolerance, f"{name} is off by {worst}, and may be by {tolerance}"


def assert_tensors_close(got, expected, share):
    """Each tensor within a share of its greatest value, as tensors differ widely in scale."""
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        assert_close(got[name], values, share * np.abs(values).max(initial=0), name)

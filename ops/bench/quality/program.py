"""Runs clickd on one thread of the CPU, with the widest instructions."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .measures import Floats

RUNTIME = ("runtime.device=cpu", "runtime.instructions=auto", "runtime.threads=1")


def built_program() -> Path:
    return Path(os.environ["CLICKD_BUILD"], "clickd")


def run(program: Path, *arguments: str | Path, settings: Sequence[str] = ()) -> str:
    command = [str(argument) for argument in (program.absolute(), *arguments)]
    for setting in (*RUNTIME, *settings):
        command += ["--set", setting]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"bench: {' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def describe_build() -> str:
    """Ends the benchmark if the build is known not to be the optimised one."""
    cache = built_program().with_name("CMakeCache.txt")
    options = dict(re.findall(r"(?m)^(\w+):\w+=(.*)", cache.read_text() if cache.exists() else ""))
    kind = (
        "sanitized" if options.get("CLICKD_SANITIZE") == "ON" else options.get("CMAKE_BUILD_TYPE")
    )
    if kind not in ("Release", None):
        raise SystemExit(f"bench: {cache.parent} is a {kind} build; this needs a Release build")
    instructions = json.loads(run(built_program(), "selftest", "--json"))["device_description"]
    return (
        f"clickd is {'a Release build' if kind else 'a build of an unknown type'}. It runs on one "
        f"thread with {instructions}, the widest instructions that it has for this processor."
    )


@dataclass
class Model:
    folder: Path
    config: Path
    settings: Sequence[str]
    report: dict[str, Any] = field(default_factory=dict)  # of the last `learn`

    @property
    def checkpoint(self) -> Path:
        return self.folder / "model"

    def learn(self, data: Path, *flags: str | Path) -> None:
        """Goes on from what it has learned."""
        if self.checkpoint.exists():
            flags = ("--from", self.checkpoint, *flags)
        words = ("train", "-c", self.config, data, "--out", self.checkpoint, "--json", *flags)
        self.report = json.loads(run(built_program(), *words, settings=self.settings))

    def score_and_learn(self, data: Path) -> Floats:
        """Returns each row's score from before it was learned."""
        self.learn(data, "--scores", self.folder / "scores")
        return np.loadtxt(self.folder / "scores")

    def predict(self, data: Path) -> Floats:
        scores = run(built_program(), "predict", self.checkpoint, data)
        return np.array(scores.split(), dtype=np.float64)


@contextmanager
def new_model(config: Path, settings: Sequence[str]) -> Iterator[Model]:
    """The model's checkpoint lasts as long as the context."""
    with tempfile.TemporaryDirectory() as folder:
        yield Model(Path(folder), config, settings)

"""What every part is given, and what it hands back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..report import Report, rate
from ..workload import DLRM, REFERENCE, Model
from ..workshop import Workshop

PRECISIONS = ["fp32", "bf16"]


@dataclass(frozen=True)
class Sizes:
    deepfm: Model
    dlrm: Model
    rows: int  # in a model's tables, unless --rows is given
    rounds: int
    requests: tuple[int, ...]  # of DeepFM, in candidates
    dlrm_request: int
    candidates: int  # in all the requests of one size
    batches: tuple[int, ...]
    first_rate: float  # of gRPC requests a second
    latency_budget_ms: float


FULL = Sizes(
    deepfm=REFERENCE,
    dlrm=DLRM,
    rows=2_000_000,
    rounds=9,
    requests=(128, 4096),
    dlrm_request=1024,
    candidates=2**19,
    batches=(256, 4096),
    first_rate=1000,
    latency_budget_ms=10,
)
SMALL = Sizes(
    deepfm=Model("deepfm-16", "DeepFM [16, 16]", REFERENCE.network | {"hidden": [16, 16]}),
    dlrm=Model("dlrm-16", "DLRM [16]", DLRM.network | {"bottom": [16], "hidden": [16]}),
    rows=2600,
    rounds=2,
    requests=(8, 128),
    dlrm_request=64,
    candidates=2**10,
    batches=(256,),
    first_rate=10,
    latency_budget_ms=200,
)


@dataclass(frozen=True)
class Device:
    clickd: str
    torch: str
    sizes: Sizes
    rehearsal: str = ""  # where it takes place


DEVICES = {
    "cuda": Device("cuda", "cuda", FULL),
    "emulator": Device("cuda", "cpu", SMALL, "the emulator"),
    "cpu": Device("cpu", "cpu", SMALL, "the CPU"),
}


@dataclass(frozen=True)
class Plan:
    workshop: Workshop
    device: Device
    logs: Path
    scratch: Path  # is removed at the end, even if a part was killed

    @property
    def sizes(self) -> Sizes:
        return self.device.sizes


@dataclass(frozen=True)
class Headline:
    """A figure for the summary."""

    title: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def figure(self) -> str:
        return rate(self.value) if self.value >= 100 else f"{self.value:.3g}"

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:,}"
        return "" if self.at_most is None else f"at most {self.at_most:,}"

    @property
    def verdict(self) -> str:
        if self.at_least is not None:
            return "meets" if self.value >= self.at_least else "misses"
        if self.at_most is not None:
            return "meets" if self.value <= self.at_most else "misses"
        return ""


@dataclass(frozen=True)
class Finding:
    title: str
    report: Report
    headlines: list[Headline] = field(default_factory=list)


class Skipped(Exception):
    """A part cannot run on this machine, and that is no fault."""


# A part yields each finding as it is made, so that running out of time loses only the rest.
Work = Callable[[Plan], Iterator[Finding]]

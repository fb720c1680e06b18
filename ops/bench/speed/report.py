"""What a part hands back, and the machine that it ran on."""

import platform
import statistics
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGES = ["torch", "onnxruntime", "openvino", "nncf", "vowpalwabbit", "grpcio", "numpy"]
BF16_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}
WITHOUT_BF16 = "It has **no** bf16 instructions, so whatever runs in bf16 on it emulates them."
NOTABLE_FLAGS = {"avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8", "asimd", "asimddp"}


@dataclass
class Report:
    markdown: str
    figures: dict[str, Any]  # for the JSON file
    failures: list[str] = field(default_factory=list)  # of checks; any makes the run fail


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rate(value: float) -> str:
    """With three significant digits, which is more than a shared machine can give."""
    return f"{float(f'{value:.3g}'):,.0f}"


def paired_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """A shared machine changes its speed from round to round, but for both sides alike."""
    return statistics.median(own / other for own, other in zip(ours, theirs, strict=True))


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:.2f} ({'meets' if ratio >= target else 'misses'} {target:g})"


def at_most(figure: float, limit: float) -> str:
    return f"{figure:.2f} ({'meets' if figure <= limit else 'misses'} {limit:g})"


def processor_facts() -> dict[str, str]:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}


def processor_flags() -> set[str]:
    facts = processor_facts()
    return set(facts.get("flags", facts.get("Features", "")).split())


def has_bf16() -> bool:
    return bool(processor_flags() & BF16_FLAGS)


def has_vnni() -> bool:
    return bool(processor_flags() & {"avx512_vnni", "avx_vnni"})


def installed_versions() -> dict[str, str]:
    found = {}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def machine(cores: int) -> Report:
    name = processor_facts().get("model name", platform.machine())
    flags = sorted(processor_flags() & (NOTABLE_FLAGS | BF16_FLAGS))
    versions = {"Python": platform.python_version()} | installed_versions()
    text = (
        f"{name}, {cores} cores, with {', '.join(flags)}. "
        f"{'It has bf16 instructions.' if has_bf16() else WITHOUT_BF16}\n\n"
        f"{', '.join(f'{package} {version}' for package, version in versions.items())}."
    )
    facts = {"processor": name, "cores": cores, "flags": flags, "bf16": has_bf16()}
    return Report(text, facts | {"versions": versions})

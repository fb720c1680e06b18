"""Scoring on one core, beside ONNX Runtime, OpenVINO and PyTorch."""

import os
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from . import onnxruntime_scoring, openvino_scoring, torch_scoring
from .contenders import ClickdScorer, Contender
from .driver import Driver, cache_for, scoring_precisions
from .race import TURNS_PER_ROUND, Peer, Portions, Race, Result, failures, results_table
from .report import Report, has_bf16, paired_ratio, rate, table, verdict
from .torch_model import Weights
from .workload import AD, CANDIDATES, DIN, MODELS, REFERENCE, SINGLE, Model, Shape
from .workshop import Workshop, log, pinned

PEERS: list[Peer] = [
    (onnxruntime_scoring.candidates, "fp32"),
    (onnxruntime_scoring.candidates, "int8"),
    (openvino_scoring.candidates, "fp32"),
    (openvino_scoring.candidates, "bf16"),
    (openvino_scoring.candidates, "int8"),
    (torch_scoring.candidates, "fp32"),
    (torch_scoring.candidates, "bf16"),
    (torch_scoring.candidates, "int8"),
]
COMPILED = ["fp32", "bf16"] if has_bf16() else ["fp32"]  # the precisions of torch.compile
FLOATING, ANY = ("fp32", "bf16"), ("fp32", "bf16", "int8")
WARMING_REQUESTS = 500  # none of which is timed later

METHOD = """## Scoring

One core, {rows:,} rows. A figure is the median of {rounds} rounds, each its requests' median; the
contenders take turns, a ratio is the median of the rounds' ratios, and no request is timed twice.
All rounds are first rehearsed with the same requests, so that no contender's memory lay idle.
clickd is timed from columns of 64-bit ids and raw numbers. Peers are given row numbers and
logarithms in bound buffers, which favours them, and pay for one call from Python, which does not.
Scores are held to PyTorch's in fp32. A ratio that names no target has the target 1."""


@dataclass(frozen=True)
class Case:
    model: Model
    shape: Shape

    @property
    def title(self) -> str:
        return f"{self.model.title}, {self.shape.title}"

    @property
    def declared(self) -> Model:
        return self.model.with_context() if self.shape.context else self.model


CASES = {f"{m.name}/{s.name}": Case(m, s) for m in MODELS for s in (CANDIDATES, SINGLE, AD)}
USUAL = ["deepfm/128", "deepfm/1", "deepfm/ad", "small/128", "dlrm/128", "din/ad"]


@dataclass(frozen=True)
class Comparison:
    """The fastest of clickd's precisions among some, to the fastest peer's among others."""

    title: str
    ours: Collection[str]
    theirs: Collection[str]
    targets: dict[tuple[str, Shape], float] = field(default_factory=dict)  # by model; else 1
    program: str | None = None  # of the peers that count, unless all do


COMPARISONS = [
    Comparison("fp32", ["fp32"], ["fp32"]),
    Comparison("bf16" if has_bf16() else "bf16 to emulated bf16", ["bf16"], ["bf16"]),
    Comparison("bf16 to floating point", ["bf16"], FLOATING),
    Comparison("int8 to floating point", ["int8"], FLOATING, {(REFERENCE.name, AD): 2}),
    Comparison("int8", ["int8"], ["int8"], {(REFERENCE.name, AD): 1.5}),
    Comparison("best to OpenVINO's best", ANY, ANY, {(DIN.name, AD): 1.3}, "OpenVINO"),
]


def chosen_cases(names: list[str] | None) -> dict[str, Case]:
    names = list(CASES) if names == ["all"] else names or USUAL
    if unknown := [name for name in names if name not in CASES]:
        raise SystemExit(f"bench: there is no case {unknown[0]}; there are {', '.join(CASES)}")
    return {name: CASES[name] for name in names}


def enter_peers(race: Race) -> None:
    """Compiling is slow, so it is tried only on the form that PyTorch otherwise runs fastest."""
    forms = {peer: race.enter_best(peer) for peer in PEERS}
    torch.compiler.reset()
    for precision in COMPILED:
        form = forms[torch_scoring.candidates, precision]
        race.enter_best((torch_scoring.compiled_candidates, precision), [form])


def race_model(workshop: Workshop, model: Model, cases: list[Case]) -> dict[str, list[Result]]:
    checkpoint, found = workshop.checkpoint(model), {}
    store, weights = workshop.store(checkpoint), Weights(checkpoint)
    with ExitStack() as stack:
        drivers = {}
        earlier = workshop.traffic(checkpoint, cases[0].shape, WARMING_REQUESTS, seed=1)[1]
        for name in scoring_precisions(workshop.driver):
            settings = (cache_for(checkpoint.rows), f"runtime.precision={name}")
            drivers[name] = Driver(workshop.driver, store, *settings, preload=False)
            stack.enter_context(drivers[name]).warm_up(earlier, WARMING_REQUESTS)
        for case in cases:
            log(f"scoring: {case.title}")
            count = Portions.of(case.shape).in_all(
                len(PEERS) + len(COMPILED), len(ANY), workshop.rounds
            )
            traffic, file = workshop.traffic(checkpoint, case.shape, count)
            with pinned(workshop.cores[0]):
                race = Race(workshop, weights, traffic)
                for name, driver in drivers.items():
                    driver.pin(workshop.cores[:1])
                    scorer = ClickdScorer(driver, file)
                    race.enter(Contender("clickd", name, name, driver.about["description"], scorer))
                enter_peers(race)
                found[case.title] = race.run()
    return found


def fastest(results: list[Result], ours: bool, precisions: Collection[str]) -> Result | None:
    sided = [each for each in results if (each.contender.program == "clickd") == ours]
    among = [each for each in sided if each.contender.ran in precisions]
    return max(among, key=lambda each: each.rate, default=None)


def compare(case: Case, results: list[Result], comparison: Comparison) -> dict[str, Any] | None:
    rivals = [each for each in results if comparison.program in {None, each.contender.program}]
    ours = fastest(results, True, comparison.ours)
    theirs = fastest(rivals, False, comparison.theirs)
    if not ours or not theirs:
        return None
    return {
        "clickd": ours.contender.ran,
        "peer": theirs.contender.title,
        "ratio": paired_ratio(ours.rates, theirs.rates),
        "target": comparison.targets.get((case.model.name, case.shape), 1),
    }


def cell(found: dict[str, Any] | None) -> str:
    if not found:
        return ""
    ratio, target = found["ratio"], found["target"]
    return f"{ratio:.2f}" if ratio >= target == 1 else verdict(ratio, target)


@dataclass
class Outcome:
    """Outlives the contenders, and their tables."""

    line: list[str]
    details: str
    figures: dict[str, Any]
    failures: list[str]


def outcome(case: Case, results: list[Result]) -> Outcome:
    ratios = {each.title: compare(case, results, each) for each in COMPARISONS}
    bests = [fastest(results, True, ANY), fastest(results, False, FLOATING)]
    named = [f"{rate(best.rate)} ({best.contender.title})" if best else "" for best in bests]
    return Outcome(
        [case.title, *named, *map(cell, ratios.values())],
        f"### {case.title}\n\n{results_table(results, case.shape.rows)}",
        {"contenders": [each.figures() for each in results], "ratios": ratios},
        failures(case.title, results),
    )


def run(workshop: Workshop) -> Report:
    torch.set_num_threads(1)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(workshop.folder / "torch-compile")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or its workers stay, and share the core
    cases = chosen_cases(workshop.cases)
    outcomes: dict[str, Outcome] = {}
    for model in {case.declared.name: case.declared for case in cases.values()}.values():
        own = {name: case for name, case in cases.items() if case.declared == model}
        with torch.inference_mode():
            results = race_model(workshop, model, list(own.values()))
        outcomes |= {name: outcome(case, results.pop(case.title)) for name, case in own.items()}
    header = ["Candidates a second", "clickd's best", "Best peer in floating point"]
    header += [f"Ratio, {each.title}" for each in COMPARISONS]
    text = [METHOD.format(rows=workshop.rows, rounds=workshop.rounds * TURNS_PER_ROUND)]
    text.append(table(header, [each.line for each in outcomes.values()]))
    text += [each.details for each in outcomes.values()]
    figures = {name: each.figures for name, each in outcomes.items()}
    return Report("\n\n".join(text), figures, [f for o in outcomes.values() for f in o.failures])

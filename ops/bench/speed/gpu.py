"""The CUDA back end beside PyTorch on the same card. Imports nothing but torch and numpy."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch

from . import torch_scoring, training
from .contenders import ClickdScorer, Contender
from .driver import Driver, cache_for, scoring_precisions
from .race import Peer, Portions, Race, Result, failures, results_table
from .report import Report
from .torch_model import Weights
from .workload import AD, BATCH, CANDIDATES, REFERENCE, SINGLE, Shape
from .workshop import Workshop, log, pinned

LARGE = 4096  # a card needs batches that a core gains nothing from
REQUESTS = [SINGLE, CANDIDATES, AD, Shape(str(LARGE), f"{LARGE:,} candidates", LARGE)]
BATCHES = [BATCH, replace(BATCH, name=f"batch{LARGE}", title=f"batch of {LARGE:,}", rows=LARGE)]

METHOD = """## {title}

{model}, {rows:,} rows, all on the device, and one host thread. A request is timed from host
memory to host memory: for clickd from columns, and for PyTorch from ready row numbers and
logarithms. A figure is the median of rounds taken in turn, each its requests' median."""


def race(workshop: Workshop, shape: Shape, device: str) -> list[Result]:
    checkpoint = workshop.checkpoint(REFERENCE.with_context() if shape.context else REFERENCE)
    candidates = partial(torch_scoring.candidates, device=device)
    # Most processors would take minutes over fp16, and a rehearsal needs none of it.
    theirs = ["fp32", "bf16", "fp16"] if device == "cuda" else ["fp32", "bf16"]
    peers: list[Peer] = [(candidates, name) for name in theirs]
    # int8 is for the CPU.
    precisions = [name for name in scoring_precisions(workshop.driver) if name != "int8"]
    count = Portions.of(shape).in_all(len(peers), len(precisions), workshop.rounds)
    traffic, file = workshop.traffic(checkpoint, shape, count)
    store, settings = workshop.store(checkpoint), [cache_for(checkpoint.rows)]
    settings.append(f"runtime.device={device}")
    with ExitStack() as stack, pinned(workshop.cores[0]), torch.inference_mode():
        contest = Race(workshop, Weights(checkpoint), traffic)
        for name in precisions:
            driver = Driver(workshop.driver, store, *settings, f"runtime.precision={name}")
            stack.enter_context(driver).wait_until_ready()
            scorer = ClickdScorer(driver, file)
            contest.enter(Contender("clickd", name, name, driver.about["description"], scorer))
        for peer in peers:
            contest.enter_best(peer)
        return contest.run()


def scoring(workshop: Workshop, shape: Shape, device: str) -> Report:
    log(f"scoring: {shape.title}")
    results = race(workshop, shape, device)
    ours, theirs = (
        max(result.rate for result in results if result.contender.program == program)
        for program in ("clickd", "PyTorch")
    )
    text = f"{results_table(results, shape.rows)}\n\nBest to best: {ours / theirs:.2f}."
    figures = {"contenders": [result.figures() for result in results], "ratio": ours / theirs}
    return Report(text, figures, failures(shape.title, results))


def run(workshop: Workshop) -> Report:
    device = os.environ.get("CLICKD_BENCH_DEVICE", "cuda")
    title = "A rehearsal on the CPU, which says nothing of any GPU"
    if device == "cuda":
        title = f"{torch.cuda.get_device_name()}, with PyTorch on CUDA {torch.version.cuda}"
    torch.set_num_threads(1)
    parts = {f"Scoring, {shape.title}": scoring(workshop, shape, device) for shape in REQUESTS}
    for shape in BATCHES:
        parts[f"Training, {shape.title}"] = training.measure(workshop, shape, device, [1])
    facts = {"model": REFERENCE.title, "rows": workshop.rows}
    text = [METHOD.format(title=title, **facts)]
    text += [f"### {name}\n\n{part.markdown}" for name, part in parts.items()]
    figures = {"device": title} | {name: part.figures for name, part in parts.items()}
    return Report("\n\n".join(text), figures, [f for part in parts.values() for f in part.failures])

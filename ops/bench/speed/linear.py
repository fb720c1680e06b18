"""Logistic regression from a text file, as whole commands on one core, beside Vowpal Wabbit."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import click_log
from .report import Report, rate, table, verdict
from .workshop import Workshop, fingerprint, log, pinned
from .workshop import run as command

MOST_ROUNDS = 3
TABLE_ROWS_PER_LINE = 10
LOGLOSS_TOLERANCE = 0.01

CONFIG = {
    "data": {"columns": ["label", "I1..I13", "C1..C26"]},
    "features": [
        {"name": "I1..I13", "type": "number", "transform": "log"},
        {"name": "C1..C26", "type": "id"},
    ],
    "model": {"type": "wide_deep", "hidden": []},
    "train": {
        "batch_size": 256,
        "average": False,  # nor does Vowpal Wabbit
        "optimizer": {"lr": 0.01},
        "embedding_optimizer": {"lr": 0.05, "initial_accumulator": 1e-5},
    },
    "runtime": {"device": "cpu", "threads": 1},
}

# Adagrad alone, as clickd has it. Its default adds two more rules, which take time.
VOWPAL_SETTINGS = "--loss_function logistic --adaptive -l 0.05 -b 22"

# Its package has no program, but given a file, this runs the same native reader and learner.
VOWPAL = """
import json, sys, time
from vowpalwabbit import Workspace
start = time.perf_counter()
learner = Workspace(arg_list=sys.argv[1:])
loss, examples = learner.get_sum_loss(), learner.get_weighted_examples()
learner.finish()
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "examples": examples, "logloss": loss / examples}))
"""

METHOD = """## The linear model

One pass over {lines:,} made-up lines of Criteo's shape with {rows:,} distinct ids, on one core,
saving included; the median of {rounds} rounds in turn. clickd's time is its whole command's, at
batch 256. Vowpal Wabbit's leaves out Python's start, and its file has the logarithms already taken.
It runs with `{settings}`, and so hashes ids into a fixed table,
where clickd keeps a row for each. The logloss is of each line before it was learned."""

Outcome = dict[str, float]


def run_clickd(program: Path, config: Path, data: Path, out: Path) -> Outcome:
    start = time.perf_counter()
    report = json.loads(command(program, "train", "-c", config, data, "--out", out, "--json"))
    seconds = time.perf_counter() - start
    return {"seconds": seconds} | {key: report[key] for key in ("examples", "logloss", "rows")}


def run_vowpal(data: Path, out: Path) -> Outcome:
    arguments = ["--quiet", *VOWPAL_SETTINGS.split(), "-d", str(data), "-f", str(out)]
    return dict(json.loads(command(sys.executable, "-c", VOWPAL, *arguments)))


def take_turns(workshop: Workshop, lines: int, rounds: int) -> dict[str, list[Outcome]]:
    text, source = json.dumps(CONFIG), Path(click_log.__file__).read_bytes()
    config = workshop.kept(f"linear-{fingerprint(text)}.yaml", lambda path: path.write_text(text))
    name, size = f"clicks-{fingerprint(source)}-{workshop.rows}", (lines, workshop.rows)
    ours = workshop.kept(f"{name}.tsv", lambda path: click_log.write_criteo(path, *size))
    theirs = workshop.kept(f"{name}.vw", lambda path: click_log.write_vowpal(path, *size))
    trainers: dict[str, Callable[[Path], Outcome]] = {
        "clickd": partial(run_clickd, workshop.clickd, config, ours),
        "Vowpal Wabbit": partial(run_vowpal, theirs),
    }
    for data in (ours, theirs):
        data.read_bytes()  # into the page cache
    outcomes: dict[str, list[Outcome]] = {name: [] for name in trainers}
    for _ in range(rounds):
        with workshop.timing(), pinned(workshop.cores[0]):
            for name, train in trainers.items():
                with tempfile.TemporaryDirectory(dir=workshop.folder) as folder:
                    outcomes[name].append(train(Path(folder, "model")))
    return outcomes


def failures(ours: Outcome, theirs: Outcome, lines: int) -> list[str]:
    alike = abs(ours["logloss"] - theirs["logloss"]) <= LOGLOSS_TOLERANCE
    if alike and ours["examples"] == theirs["examples"] == lines:
        return []
    return [f"linear: of {lines} lines, clickd reports {ours}, and Vowpal Wabbit {theirs}"]


def run(workshop: Workshop) -> Report:
    log("linear: training from a file")
    lines, rounds = max(workshop.rows // TABLE_ROWS_PER_LINE, 1), min(workshop.rounds, MOST_ROUNDS)
    outcomes = take_turns(workshop, lines, rounds)
    rates = {name: [lines / each["seconds"] for each in own] for name, own in outcomes.items()}
    medians = {name: statistics.median(own) for name, own in rates.items()}
    ratio = medians["clickd"] / medians["Vowpal Wabbit"]
    ours, theirs = outcomes["clickd"][0], outcomes["Vowpal Wabbit"][0]
    rows = [
        [name, rate(medians[name]), ", ".join(map(rate, rates[name])), f"{own[0]['logloss']:.4f}"]
        for name, own in outcomes.items()
    ]
    text = [
        METHOD.format(lines=lines, rows=ours["rows"], rounds=rounds, settings=VOWPAL_SETTINGS),
        table(["", "Lines a second", "Rounds", "Logloss"], rows),
        f"clickd to Vowpal Wabbit: {verdict(ratio, 1.3)}.",
    ]
    figures = {"lines_per_second": medians, "ratio": ratio, "rounds": outcomes}
    return Report("\n\n".join(text), figures, failures(ours, theirs, lines))

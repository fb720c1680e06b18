"""What many rows cost `clickd train`, and what a second thread gains, as whole commands."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .click_log import LARGEST_NUMBER, LINES_AT_ONCE, Block, write_blocks
from .report import Report, at_most, paired_ratio, table, verdict
from .workload import IDS, NUMBERS, draw_labels, draw_numbers, power_law
from .workshop import Workshop, log, pinned

TABLE_ROWS_PER_LINE, FEW_IDS, GROWTH, ROUNDS_PER_REPEAT = 25, 20, 10, 3
MOST_COST_OF_ROWS, LEAST_SHARE_OF_PROCESSES = 1.5, 0.85

CONFIG = {
    "data": {"columns": ["label", f"I1..I{NUMBERS}", f"C1..C{IDS}"]},
    "features": [
        {"name": f"I1..I{NUMBERS}", "type": "number"},
        {"name": f"C1..C{IDS}", "type": "id"},
    ],
    "train": {"batch_size": 256},
    "runtime": {"device": "cpu"},
}

METHOD = """## Rows and threads

`clickd train` with the default DeepFM at batch 256, on {lines:,} lines of Criteo's shape. Each
figure is of the whole command, its checkpoint included, and is the median of {rounds} rounds in
turn. The last two cases have a new id in every cell, and as many lines as that takes."""


@dataclass(frozen=True)
class Case:
    title: str
    data: Path
    threads: int = 1
    processes: int = 1


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # of one process
    rows: int
    digest: str


def write_lines(path: Path, lines: int, ids_a_feature: int | None, table_rows: int) -> None:
    """Files of as many lines differ only in their ids. With None, every id is new."""
    random = np.random.default_rng(lines)

    def block(first: int) -> Block:
        shape = (min(LINES_AT_ONCE, lines - first),)
        numbers = np.minimum(draw_numbers(random, shape), LARGEST_NUMBER)
        ids = power_law(random, max(table_rows // IDS, 1), (*shape, IDS))
        labels = draw_labels(random, numbers, ids)
        ids = ids % ids_a_feature if ids_a_feature else np.arange(first, first + shape[0])[:, None]
        return labels, numbers.astype(np.int64), ids * IDS + np.arange(IDS)

    write_blocks(path, map(block, range(0, lines, LINES_AT_ONCE)))


def lines_file(workshop: Workshop, lines: int, ids_a_feature: int | None) -> Path:
    size = (lines, ids_a_feature, workshop.rows)
    name = f"lines-{'-'.join(map(str, size))}.tsv"
    return workshop.kept(name, lambda path: write_lines(path, *size))


def measure(workshop: Workshop, config: Path, case: Case) -> Cost:
    case.data.read_bytes()  # into the page cache
    words = [workshop.clickd, "train", "-c", config, case.data, "--json"]
    command = [*map(str, words), f"--set=runtime.threads={case.threads}", "--out"]
    cores = workshop.cores[: case.threads * case.processes]
    with tempfile.TemporaryDirectory(dir=workshop.folder) as folder, workshop.timing():
        before, start = os.times(), time.perf_counter()
        with pinned(*cores):
            running = [
                subprocess.Popen([*command, f"{folder}/{n}"], stdout=subprocess.PIPE)
                for n in range(case.processes)
            ]
        outputs = [process.communicate()[0] for process in running]
        seconds, after = time.perf_counter() - start, os.times()
    if any(process.returncode != 0 for process in running):
        raise SystemExit(f"bench: {' '.join(command)} failed")
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    report = json.loads(outputs[0])
    return Cost(seconds, cpu / case.processes, report["rows"], report["digest"])


def cases_for(workshop: Workshop, lines: int) -> dict[str, Case]:
    many, fresh = lines_file(workshop, lines, workshop.rows), max(lines // 2 // IDS, 1)
    cases = {
        "few": Case(f"{FEW_IDS} ids a feature", lines_file(workshop, lines, FEW_IDS)),
        "many": Case("Many ids", many),
        "threads": Case("Many ids, two threads", many, threads=2),
        "processes": Case("Many ids, two processes at once", many, processes=2),
        "small": Case("New ids", lines_file(workshop, fresh, None)),
        "large": Case(f"{GROWTH} times as many", lines_file(workshop, GROWTH * fresh, None)),
    }
    return {n: c for n, c in cases.items() if c.threads * c.processes <= len(workshop.cores)}


def ratios_of(costs: dict[str, list[Cost]]) -> dict[str, float]:
    cpu = {name: [each.cpu_seconds for each in own] for name, own in costs.items()}
    ratios = {
        "rows": paired_ratio(cpu["many"], cpu["few"]),
        "growth": paired_ratio(cpu["large"], cpu["small"]),
    }
    if "threads" in costs:
        halves = [each.seconds / 2 for each in costs["processes"]]
        ratios["threads"] = paired_ratio(halves, [each.seconds for each in costs["threads"]])
    return ratios


def describe(cases: dict[str, Case], costs: dict[str, list[Cost]], ratios: dict[str, float]) -> str:
    def line(name: str) -> list[str]:
        seconds = statistics.median(each.seconds for each in costs[name])
        cpu = statistics.median(each.cpu_seconds for each in costs[name])
        return [cases[name].title, f"{costs[name][0].rows:,}", f"{seconds:.2f}", f"{cpu:.2f}"]

    text = [
        table(["Case", "Rows", "Seconds", "CPU seconds of a process"], map(line, cases)),
        f"CPU with many ids, to that with few: {at_most(ratios['rows'], MOST_COST_OF_ROWS)}.",
        f"CPU for {GROWTH} times the new ids: {at_most(ratios['growth'], GROWTH)}.",
    ]
    if "threads" in ratios:
        share = verdict(ratios["threads"], LEAST_SHARE_OF_PROCESSES)
        text.append(f"The rate of two threads, to that of two processes together: {share}.")
    return "\n\n".join(text)


def run(workshop: Workshop) -> Report:
    lines = max(workshop.rows // TABLE_ROWS_PER_LINE, 1)
    rounds = max(workshop.rounds // ROUNDS_PER_REPEAT, 1)
    config = workshop.folder / "rows.yaml"
    config.write_text(json.dumps(CONFIG))
    cases = cases_for(workshop, lines)
    costs: dict[str, list[Cost]] = {name: [] for name in cases}
    for number in range(rounds):
        log(f"rows: round {number + 1} of {rounds}")
        for name, case in cases.items():
            costs[name].append(measure(workshop, config, case))
    ratios = ratios_of(costs)
    digests = {costs[name][0].digest for name in cases if cases[name].data == cases["many"].data}
    failures = ["rows: the number of threads changes the digest"] * (len(digests) > 1)
    text = f"{METHOD.format(lines=lines, rounds=rounds)}\n\n{describe(cases, costs, ratios)}"
    figures = {name: [vars(each) for each in own] for name, own in costs.items()}
    return Report(text, {"ratios": ratios, "rounds": figures}, failures)

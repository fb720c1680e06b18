"""`train` and `eval` on several MPI ranks, beside one process."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path

from .click_log import write_criteo
from .daemon.process import scratch
from .report import Report, paired_ratio, rate, table
from .workload import IDS, NUMBERS, REFERENCE
from .workshop import Workshop, log
from .workshop import run as run_command

LINES, BATCH_ROWS, ROUNDS_PER_REPEAT = 200_000, 4096, 3
ONE_MACHINE = ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]


def split_log(workshop: Workshop, folder: Path) -> None:
    """Also deals it out into a file for each rank, so that their batches are those of the whole."""
    (folder / "shares").mkdir(parents=True)
    whole, count = folder / "whole.tsv", len(workshop.cores)
    write_criteo(whole, LINES, workshop.rows)
    shares: list[list[str]] = [[] for _ in range(count)]
    for number, line in enumerate(whole.read_text().splitlines(keepends=True)):
        shares[number % count].append(line)
    for number, lines in enumerate(shares):
        (folder / "shares" / f"{number}.tsv").write_text("".join(lines))


def contenders(workshop: Workshop) -> dict[str, list[str | Path]]:
    count, launcher = len(workshop.cores), ["mpirun", *ONE_MACHINE]
    launcher += ["--use-hwthread-cpus", *["--allow-run-as-root"] * (os.geteuid() == 0)]
    program: list[str | Path] = [workshop.clickd, "--json", "--set=runtime.device=cpu"]
    alone = [*program, "--set=runtime.threads=1"]
    return {
        "One process, one thread": alone,
        f"One process, {count} threads": [*program, f"--set=runtime.threads={count}"],
        f"{count} ranks of one thread": [*launcher, "-n", str(count), *alone],
    }


def rows_a_second(workshop: Workshop, *words: str | Path) -> tuple[float, float]:
    """Of the whole command. Also gives its AUC."""
    with workshop.timing():
        start = time.monotonic()
        report = json.loads(run_command(*words))
        return LINES / (time.monotonic() - start), report["auc"]


def describe(rates: dict[str, dict[str, list[float]]], aucs: dict[str, float]) -> str:
    first = next(iter(rates.values()))
    lines = [
        [name]
        + [f"{rate(statistics.median(own[c]))} ({paired_ratio(own[c], first[c]):.2f})" for c in own]
        + [f"{aucs[name]:.4f}"]
        for name, own in rates.items()
    ]
    return f"## Ranks\n\n{LINES:,} lines at batch {BATCH_ROWS:,}, as whole commands.\n\n" + table(
        ["Rows a second", "`train`", "`eval`", "AUC of the first pass"], lines
    )


def run(workshop: Workshop) -> Report:
    if not (shutil.which("mpirun") and (workshop.build / "libclickd_mpi.so").exists()):
        raise SystemExit("bench: this part needs Open MPI, and a build with the MPI plug-in")
    name = f"shares-{LINES}-{workshop.rows}-{len(workshop.cores)}"
    kept, commands = (
        workshop.kept(name, lambda path: split_log(workshop, path)),
        contenders(workshop),
    )
    config = REFERENCE.config()
    config["train"]["batch_size"] = BATCH_ROWS
    config["data"] = {"columns": ["label", f"I1..I{NUMBERS}", f"C1..C{IDS}"]}
    rates: dict[str, dict[str, list[float]]] = {n: {"train": [], "eval": []} for n in commands}
    aucs = {}
    with scratch(workshop) as folder:
        (folder / "config.yaml").write_text(json.dumps(config))
        training: list[str | Path] = [
            "train",
            "-c",
            folder / "config.yaml",
            "--out",
            folder / "model",
        ]
        for _ in range(max(workshop.rounds // ROUNDS_PER_REPEAT, 1)):
            for name, words in commands.items():
                log(f"ranks: {name}")
                data = kept / ("shares" if words[0] == "mpirun" else "whole.tsv")
                speed, aucs[name] = rows_a_second(workshop, *words, *training, data)
                rates[name]["train"].append(speed)
                speed, _ = rows_a_second(workshop, *words, "eval", folder / "model", data)
                rates[name]["eval"].append(speed)
    failures = ["the AUCs differ by over 0.002"] * (max(aucs.values()) - min(aucs.values()) > 0.002)
    return Report(describe(rates, aucs), {"rates": rates, "aucs": aucs}, failures)

"""Runs clickd and its peers on the data sets, and prints the tables of docs/quality.md."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import cpu_time, torch_peer, vowpal_peer
from .data_sets import ROWS_BETWEEN_STOPS, DataSet, DataSets, unpack_data_sets
from .measures import Floats, Trials, markdown_table, measure, normalized_entropy
from .program import describe_build, new_model

OTHER_SEEDS = range(2, 6)  # the default is 1

# KuaiRand has no history, so DIN attends to a video's tags.
DIN_OVER_TAGS = (
    *("model.type=din", "features.tag.type=sequence"),
    *("features.tag.target=video_id", "features.tag.table=tag"),
)

Trainer = Callable[[DataSet], Trials]
Cells = dict[str, str]  # by column


class Entry(NamedTuple):
    name: str
    trainer: Trainer
    data_sets: list[DataSet]


def run_clickd(settings: tuple[str, ...], data: DataSet) -> Trials:
    with new_model(data.config, [f"data.label={data.label}", *settings]) as model:
        if not data.test:
            return {"": [model.score_and_learn(data.pieces[0])]}
        stops = []
        for piece in data.pieces:
            model.learn(piece)
            stops.append(model.predict(data.test))
        return {"": stops}


def clickd(*settings: str) -> Trainer:
    return partial(run_clickd, settings)


def peer_entries(sets: DataSets) -> list[Entry]:
    ads, reviews = [sets.criteo, sets.avazu], [sets.amazon]
    common, numeric = [*ads, *sets.kuairand], [sets.criteo, *sets.kuairand]
    wabbit, history = vowpal_peer.run, torch_peer.run_history
    wide_deep, deepfm = (partial(torch_peer.run_wide_deep, pairs=p) for p in (False, True))
    return [
        Entry("Vowpal Wabbit", partial(wabbit, buckets=False), ads),
        Entry("Vowpal Wabbit, with buckets", partial(wabbit, buckets=True), numeric + sets.stops),
        Entry("PyTorch Wide&Deep", partial(wide_deep, buckets=False), ads),
        Entry("PyTorch DeepFM", partial(deepfm, buckets=False), common + sets.stops),
        Entry("PyTorch DeepFM, with buckets", partial(deepfm, buckets=True), numeric),
        Entry("PyTorch, mean-pooled history", partial(history, attend=False), reviews),
        Entry("PyTorch DIN", partial(history, attend=True), reviews),
    ]


def clickd_entries(sets: DataSets) -> list[Entry]:
    ads, videos, reviews = [sets.criteo, sets.avazu], sets.kuairand + sets.stops, [sets.amazon]
    wide_deep, dcn = "model.type=wide_deep", "model.type=dcn_v2"
    bf16, fp16 = "train.precision=bf16", "train.precision=fp16"
    return [
        Entry("clickd DeepFM, the default", clickd(), ads + videos),
        *(Entry(f"seed {n}", clickd(f"train.seed={n}"), ads + videos) for n in OTHER_SEEDS),
        Entry("`train.average: false`", clickd("train.average=false"), ads + videos),
        Entry("clickd DeepFM, bf16", clickd(bf16), ads),
        Entry("clickd DeepFM, fp16", clickd(fp16), ads),
        Entry("clickd logistic regression", clickd(wide_deep, "model.hidden=[]"), ads + videos),
        Entry("clickd FM", clickd("model.hidden=[]"), ads + videos),
        Entry("clickd Wide&Deep", clickd(wide_deep), ads + videos),
        Entry("clickd DLRM", clickd("model.type=dlrm"), ads + videos),
        Entry("clickd DCNv2", clickd(dcn), ads + videos),
        Entry("clickd DCNv2, rank 32", clickd(dcn, "model.cross_rank=32"), ads),
        Entry("clickd DIN over the tags", clickd(*DIN_OVER_TAGS), videos),
        Entry("clickd, mean-pooled history", clickd(wide_deep), reviews),
        Entry("clickd DIN", clickd(), reviews),
        Entry("clickd DIN, bf16", clickd(bf16), reviews),
        Entry("clickd DIN, fp16", clickd(fp16), reviews),
    ]


def calibration_cells(labels: Floats, stops: list[Floats]) -> Cells:
    cells = {
        f"{count * ROWS_BETWEEN_STOPS:,}": f"{scores.mean() / labels.mean():.2f}"
        for count, scores in enumerate(stops, start=1)
    }
    return cells | {"Normalized entropy": f"{normalized_entropy(labels, stops[-1]):.3f}"}


def cells_of(data: DataSet, labels: Floats, stops: list[Floats]) -> Cells:
    if data.name == "amazon":
        passes = zip(("One pass", "Two passes"), stops, strict=True)
        return {column: str(measure(labels, scores)) for column, scores in passes}
    if len(stops) > 1:
        return calibration_cells(labels, stops)
    cells = {data.title: str(measure(labels, stops[0]))}
    if not data.test:
        half = len(labels) // 2
        cells[f"{data.title}, second half"] = str(measure(labels[half:], stops[0][half:]))
    return cells


def best_trial(trainer: Trainer, data: DataSet) -> tuple[str, Cells]:
    """A peer gets the settings whose last logloss is best on the very rows that measure it."""
    labels, trials = data.scored_labels(), trainer(data)
    settings = min(trials, key=lambda settings: measure(labels, trials[settings][-1]).logloss)
    return settings, cells_of(data, labels, trials[settings])


Results = dict[tuple[str, DataSet], Cells]  # by the entry's name


def run_all(entries: list[Entry]) -> Results:
    """Every run has one thread, and as many run at once as there are cores."""
    results: Results = {}
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        runs = {
            pool.submit(best_trial, entry.trainer, data): (entry.name, data)
            for entry in entries
            for data in entry.data_sets
        }
        try:
            for count, run in enumerate(as_completed(runs), start=1):
                (name, data), (settings, cells) = runs[run], run.result()
                results[name, data] = cells
                figures = ", ".join(cells.values()) + (settings and f", best with {settings}")
                progress = f"{count}/{len(runs)} {name} on {data.title}: {figures}"
                print(f"bench: {progress}", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def table(corner: str, entries: list[Entry], data_sets: list[DataSet], results: Results) -> str:
    """Has the entries that ran on any of the data sets."""
    rows: dict[str, Cells] = {entry.name: {} for entry in entries}
    columns: Cells = {}
    for data in data_sets:
        for name, row in rows.items():
            row |= results.get((name, data), {})
            columns |= row
    body = [[name, *(row.get(key, "") for key in columns)] for name, row in rows.items() if row]
    return markdown_table([corner, *columns], body)


def print_tables(sets: DataSets) -> None:
    entries = peer_entries(sets) + clickd_entries(sets)
    results = run_all(entries)
    for corner, data_sets in [
        ("AUC / logloss", [sets.criteo, sets.avazu, *sets.kuairand]),
        ("AUC / logloss on Amazon", [sets.amazon]),
        *((f"Calibration of `{data.label}`, by rows learned", [data]) for data in sets.stops),
    ]:
        print(table(corner, entries, data_sets, results), end="\n\n", flush=True)


def main(folder: Path, earlier: Path | None = None) -> None:
    print(describe_build(), end="\n\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        sets = unpack_data_sets(folder, Path(scratch))
        print_tables(sets)
        if earlier:
            print(cpu_time.table(earlier, [sets.criteo, sets.avazu, sets.kuairand[0]]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

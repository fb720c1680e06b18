"""Vowpal Wabbit's logistic regression, with each number as a logarithm, and perhaps as a bucket."""

import tempfile
from pathlib import Path

import numpy as np
from vowpalwabbit import Workspace

from .data_sets import DataSet, Row, bucket, signed_log
from .measures import Trials

GRID = [
    *(f"-l {rate}" for rate in (0.1, 0.2, 0.35, 0.5, 1)),
    *(f"--adaptive --invariant -l {rate}" for rate in (0.035, 0.05, 0.075, 0.1, 0.15)),
    *(
        f"--ftrl --ftrl_alpha {alpha} --ftrl_beta {beta}"
        for alpha in (0.05, 0.075, 0.1, 0.15)
        for beta in (0.01, 0.1, 0.5)
    ),
]

# KuaiRand is too long for the whole grid.
KUAIRAND_GRID = ["-l 0.5", "-l 1", "--adaptive --invariant -l 0.15"]


def features(data: DataSet, row: Row, buckets: bool) -> str:
    words = [f"{name}={row[name]}" for name in data.ids]
    words += [f"{data.id_list}={value}" for value in data.listed_ids(row)]
    words += [f"{name}:{signed_log(row[name]):.6f}" for name in data.numbers if row[name]]
    if buckets:
        words += [f"{name}={bucket(row[name])}" for name in data.numbers]
    return f"|f {' '.join(words)}\n"


def write_examples(path: Path, data: DataSet, buckets: bool) -> list[slice]:
    """Returns the lines whose scores count, for each stop. One without a label is not learned."""
    test = [features(data, row, buckets) for row in data.read(data.test)] if data.test else []
    lines: list[str] = []
    stops = []
    for piece in data.pieces:
        for row in data.read(piece):
            lines.append(f"{2 * int(row[data.label]) - 1} {features(data, row, buckets)}")
        stops.append(slice(len(lines) if test else 0, len(lines) + len(test)))
        lines += test
    path.write_text("".join(lines))
    return stops


def run(data: DataSet, buckets: bool) -> Trials:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        examples, output = Path(folder, "examples"), Path(folder, "scores")
        stops = write_examples(examples, data, buckets)
        for settings in KUAIRAND_GRID if data.name == "kuairand" else GRID:
            arguments = f"--quiet -b 22 --loss_function logistic --link logistic {settings}".split()
            Workspace(arg_list=[*arguments, "-d", str(examples), "-p", str(output)]).finish()
            scores = np.loadtxt(output)
            found[settings] = [scores[lines] for lines in stops]
    return found

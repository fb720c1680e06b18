"""The fuzzers of tests/fuzz: a seeded pass, or ten minutes each in the long run."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import seeds

from support.program import ROOT
from support.saboteur import LONG
from support.traffic import make_rows, train

FUZZERS = Path(os.environ.get("CLICKD_FUZZERS", ROOT / "build" / "fuzz"))
RUNS = {"checkpoint": 2000, "config": 3000, "events": 30000, "files": 3000, "requests": 30000}
LIMITS = ["-max_len=8192", "-timeout=30", "-rss_limit_mb=2048"]


def edges_in(output, line):
    return int(re.search(rf"{line} +cov: (\d+)", output)[1])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", RUNS)
def test_no_input_harms_a_parser(clickd, name):
    folder = clickd.folder
    (folder / "model.yaml").write_text(seeds.CONFIG)
    (folder / "headless.yaml").write_text(seeds.HEADLESS)
    train(clickd, make_rows(12), "-c", "model.yaml", out="model")
    (folder / "corpus").mkdir()
    for number, (choice, data) in enumerate(getattr(seeds, name)(folder)):
        (folder / "corpus" / str(number)).write_bytes(bytes([choice]) + data)

    length = ["-max_total_time=600"] if LONG else ["-seed=1", f"-runs={RUNS[name]}"]
    command = [FUZZERS / f"fuzz_{name}", *length, *LIMITS, "corpus"]
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "errors": "replace"}
    done = subprocess.run(command, cwd=folder, env=clickd.environment, **options)
    assert done.returncode == 0, f"in {folder}:\n{done.stderr[-6000:]}"
    assert edges_in(done.stderr, "DONE") > edges_in(done.stderr, "INITED") > 300
    print(name, re.search(r".*DONE.*", done.stderr)[0])

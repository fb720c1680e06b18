"""docs/pytorch.md's programs, as they stand there, against a running daemon."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from offline.golden_cases import assert_close
from sklearn.metrics import log_loss

from support.program import BUILD, ROOT
from support.traffic import make_rows, moment

NUMBERS, IDS = [f"I{n}" for n in range(1, 14)], [f"C{n}" for n in range(1, 27)]
CRITEO = Path(os.environ.get("CLICKD_DATA", ROOT.parent / "shared" / "data")).resolve() / "criteo"


def run_example(heading, **names):
    """The first Python block under that heading. Returns its variables."""
    section = (ROOT / "docs" / "pytorch.md").read_text().partition(f"## {heading}\n")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return names


def made_up_criteo(count):
    draw = np.random.default_rng(1)
    numbers = draw.lognormal(np.arange(13), 1, (count, 13)).astype(int) - 2
    ids = draw.zipf(1.5, (count, 26)) % 30
    cells = np.hstack([numbers.astype(str), np.char.mod("%08x", ids * 0x7654321)])
    rows = pd.DataFrame(np.where(draw.random(cells.shape) < 0.1, "", cells), columns=NUMBERS + IDS)
    rows.insert(0, "label", (draw.random(count) < 0.1 + 0.5 * (ids[:, 0] % 2)).astype(int))
    return rows


def criteo_rows():
    """Those to train DeepCTR on, to learn online, and to test on."""
    if not CRITEO.is_dir():
        rows = made_up_criteo(12_000)
        return rows[:2000], rows[2000:10_000], rows[10_000:]
    options = {"sep": "\t", "names": ["label", *NUMBERS, *IDS], "dtype": str}
    train, test = (pd.read_csv(CRITEO / f"{n}.tsv.gz", **options) for n in ("train", "test"))
    return train[:16_000], train[16_000:], test


def test_a_deepfm_is_imported_hot_loaded_and_goes_on_learning(clickd, serve, monkeypatch):
    monkeypatch.chdir(clickd.folder)
    for name, rows in zip(("train", "online", "test"), criteo_rows(), strict=True):
        rows.to_csv(f"{name}.tsv", sep="\t", header=False, index=False)
    config = ROOT / "ops" / "examples" / "criteo.yaml"
    daemon = serve(clickd, "--cold-start", "-c", config)
    example = run_example("Importing from DeepCTR-Torch")
    assert daemon.command("load", "imported")["version"] == daemon.status()["version"]

    def served(name):
        return clickd.predict("--server", daemon.address, f"{name}.tsv")

    own = example["model"].predict(example["inputs"]).ravel()
    assert own.std() > 0.01
    assert_close(served("train"), own, 1e-5)
    labels = pd.read_csv("test.tsv", sep="\t", header=None)[0]
    before = log_loss(labels, served("test"))
    clickd.run("feed", "online.tsv", "--server", daemon.address)
    status = daemon.wait_for(examples_learned=8000)
    assert status["learning"] == "running"
    assert log_loss(labels, served("test")) < before


@pytest.mark.filterwarnings("error:the weights have changed")
def test_the_nightly_job_takes_the_model_and_hands_it_back(clickd, daemon, monkeypatch):
    monkeypatch.chdir(clickd.folder)
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    rows = make_rows(320)
    daemon.learn(rows)
    moment()
    version, online = daemon.status()["version"], daemon.scores(rows)
    model = run_example("A nightly job")["model"]
    assert daemon.status()["version"] != version
    assert_close(daemon.scores(rows), model.predict(rows), 1e-6)
    labels = [row["label"] for row in rows]
    assert log_loss(labels, daemon.scores(rows)) < log_loss(labels, online)

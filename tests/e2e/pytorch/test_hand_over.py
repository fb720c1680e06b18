"""docs/pytorch.md's programs, as they stand there, against a running daemon."""

import os
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from clickd.checkpoint import Checkpoint
from clickd.torch import from_checkpoint
from offline.golden_cases import assert_close
from pytorch.fitting import fit
from sklearn.metrics import log_loss

from support.program import BUILD, ROOT
from support.traffic import CONFIG, make_rows, moment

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


def examples_in(checkpoint):
    """Each example has a price, and whoever learns one counts it for the price's scale."""
    return Checkpoint.read(checkpoint).dense["numbers.count"].item()


@pytest.mark.filterwarnings("error:the weights have changed")
def test_the_nightly_job_learns_each_example_once(serve, clickd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    (tmp_path / "c.yaml").write_text(CONFIG + "data: {label: clicked, negative_sample_rate: 0.25}")
    sampling = "--set=feedback.negative_sample_rate=0.25"
    daemon, sent = serve(clickd, "-c", "c.yaml", "--cold-start", sampling), []

    def learn_online(count):
        rows = [row | {"price": row["price"] or 1} for row in make_rows(count, seed=len(sent))]
        daemon.learn(rows)
        sent.extend(rows)
        moment()

    def with_traffic_meanwhile(path):
        learn_online(32)
        return from_checkpoint(path)

    learn_online(48)
    daemon.command("save", "nightly")
    trained = len(sent)
    monkeypatch.setattr("clickd.torch.from_checkpoint", with_traffic_meanwhile)
    for _night in range(2):
        learn_online(320)
        version, day, trained = daemon.status()["version"], sent[trained:], len(sent)
        job = run_example("A nightly job")
        assert job["inputs"].labels.tolist() == [row["label"] for row in day]
        assert job["inputs"].weights.tolist() == [1 if row["label"] else 4 for row in day]
        assert daemon.status()["version"] != version
        daemon.command("save", "serving")
        assert (examples_in("nightly"), examples_in("serving")) == (trained, len(sent))
        assert_close(clickd.predict("nightly", "day.jsonl.gz"), job["model"].predict(day), 1e-6)


@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz", "day.jsonl.zst"])
def test_an_export_is_read_whole_and_only_training_on_it_moves_since(
    daemon, checkpoint, tmp_path, name
):
    rows, path = make_rows(32), tmp_path / name
    daemon.learn(rows)
    moment()
    until = datetime.fromisoformat(daemon.command("export", "--out", name)["until"])
    model = from_checkpoint(checkpoint)
    assert_close(model.predict(path), model.predict(rows), 0)
    with torch.no_grad():
        model(model.encode(path))
    model.to_checkpoint().write(tmp_path / "judged")
    assert not (tmp_path / "judged" / "since").exists()
    fit(model, path)
    model.to_checkpoint().write(tmp_path / "trained")
    assert datetime.fromisoformat((tmp_path / "trained" / "since").read_text().strip()) == until
    with pytest.raises(ValueError, match="the checkpoint has already learned all up to"):
        fit(from_checkpoint(tmp_path / "trained"), path)

    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises((EOFError, ValueError)):
        model.encode(path)


def test_an_export_that_a_daemons_save_has_learned_is_refused(daemon, tmp_path):
    daemon.learn(make_rows(32))
    daemon.command("save", "online")
    daemon.learn(make_rows(32, seed=2))
    moment()
    daemon.command("export", "--out", "all.jsonl")
    daemon.command("export", "--out", "new.jsonl", "--since", "online")
    with pytest.raises(ValueError, match="before the place where the daemon saved"):
        fit(from_checkpoint(tmp_path / "online"), tmp_path / "all.jsonl")
    fit(from_checkpoint(tmp_path / "online"), tmp_path / "new.jsonl")

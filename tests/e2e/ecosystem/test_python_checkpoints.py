"""clickd.checkpoint, against the program and against the tests' own reader."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from clickd.checkpoint import Checkpoint, CheckpointError
from offline.golden_cases import CASES, Golden
from offline.made_up import folder_content

from support import checkpoint as reference
from support.daemon import save_as_started
from support.program import ROOT
from support.traffic import make_rows, offline_scores, train

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("checkpoint-*"))
PLAIN, BOUNDED = FIXTURES[0] / "model", FIXTURES[2] / "model"
WEIGHTED = ["--set", "data.weight=weight"]


def tensors_of(checkpoint):
    files = {f"table-{n:04}": table for n, table in enumerate(checkpoint.tables.values())}
    files |= {"dense": checkpoint.dense}
    if len(checkpoint.sightings):
        files["sightings"] = {"sightings": checkpoint.sightings}
    return {f"{stem}/{name}": v for stem, file in files.items() for name, v in file.items()}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_each_format_is_read_and_written_back_whole(clickd, tmp_path, fixture):
    read, manifest = Checkpoint.read(fixture / "model"), reference.read_manifest(fixture / "model")
    np.testing.assert_equal(tensors_of(read), reference.Checkpoint.read(fixture / "model").tensors)
    assert read.write(tmp_path / "copy") == manifest["digest"]
    assert clickd.json("inspect", "copy")["digest"] == manifest["digest"]
    scores = clickd.predict("copy", fixture / "rows.csv")
    assert scores == pytest.approx(np.loadtxt(fixture / "scores.txt"), abs=1e-6)
    copy = reference.read_manifest(tmp_path / "copy")
    assert copy["format"] == reference.FORMAT
    for key in ("step", "position", "loss_scale", "pace", "run"):
        assert copy.get(key) == manifest.get(key), key
    assert copy["ids_waiting"] == manifest.get("ids_waiting", 0)
    assert copy["expiry"] == manifest.get("expiry", copy["expiry"] | {"now": 0})
    assert folder_content(tmp_path / "copy").keys() == folder_content(fixture / "model").keys()


def test_every_architecture_and_optimizer_has_the_references_digest(tmp_path):
    for case in CASES:
        start = Golden.read(case).start()
        assert Checkpoint.read(start.write(tmp_path / case)).digest() == start.digest(), case


def test_changed_arrays_reach_the_program_and_not_the_files_they_came_from(clickd, tmp_path):
    model = shutil.copytree(PLAIN, tmp_path / "model")
    changed = Checkpoint.read(model)
    changed.dense["wide.bias"] += 1
    assert folder_content(model) == folder_content(PLAIN)
    assert changed.write(model) == clickd.json("inspect", model)["digest"]
    before, after = (clickd.predict(m, PLAIN.parent / "rows.csv") for m in (PLAIN, model))
    assert after / (1 - after) == pytest.approx(np.e * before / (1 - before), rel=1e-5)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def logits_of(clickd, model, rows):
    scores = offline_scores(clickd, model, rows)
    return np.log(scores / (1 - scores))


def test_a_changed_bias_holds_in_further_training(clickd, config, tmp_path):
    rows = make_rows(320)
    train(clickd, rows, "-c", config, out="plain")
    changed = Checkpoint.read(tmp_path / "plain")
    assert changed.dense["wide.bias.lead"].any()
    changed.dense["wide.bias"] += 1
    changed.write(tmp_path / "raised")
    for name in ("plain", "raised"):
        rates = [f"--set=train.{key}.lr=0" for key in ("optimizer", "embedding_optimizer")]
        train(clickd, rows, "--from", name, *rates, out=f"{name}-on")
    gaps = logits_of(clickd, "raised-on", rows) - logits_of(clickd, "plain-on", rows)
    assert gaps == pytest.approx(1, abs=0.05)


def test_changed_weights_are_not_taken_for_untrained_ones(clickd, config, tmp_path):
    """An untrained model's intercept jumps to the base rate, which here is far below 0."""
    rows = [row | {"label": 0} for row in make_rows(32)]
    save_as_started(clickd, "new", "-c", config, "--cold-start")
    model, biases = Checkpoint.read(tmp_path / "new"), []
    for bias in (0, -2):
        model.dense["wide.bias"].fill(bias)
        model.write(tmp_path / "set", keep_position=True)
        train(clickd, rows, "--from", "set", out=f"from{bias}")
        biases.append(Checkpoint.read(tmp_path / f"from{bias}").dense["wide.bias"].item())
    assert biases[0] < -3 and biases[1] == pytest.approx(-2, abs=0.05)


def test_changed_weights_keep_the_pace_that_the_examples_set(clickd, config, tmp_path):
    train(clickd, [row | {"weight": 5} for row in make_rows(200)], "-c", config, *WEIGHTED)
    model = Checkpoint.read(tmp_path / "trained")
    before = model.manifest["pace"]
    assert before["unit"] == 5 and before["unfilled"] and before["correction"]
    model.dense["wide.bias"] += 1
    model.write(tmp_path / "raised")
    kept = reference.read_manifest(tmp_path / "raised")["pace"]
    assert kept == before | {"began_untrained": False, "recent_miss": 0, "miss_variance": 0}

    del model.dense["wide.bias.lead"]
    replace(model, step=0).write(tmp_path / "reset")
    assert clickd.json("inspect", "reset")["step"] == 0
    reset = reference.read_manifest(tmp_path / "reset")["pace"]
    assert reset == kept | {"unfilled": 0, "correction": 0}


def test_a_lead_of_zeros_is_the_same_as_none(clickd, tmp_path):
    model = Checkpoint.read(PLAIN)
    model.dense["wide.bias.lead"] = np.zeros(1, np.float32)
    assert model.write(tmp_path / "zero") == model.manifest["digest"]
    model.dense["wide.bias.lead"] += 1
    assert model.write(tmp_path / "one") == clickd.json("inspect", "one")["digest"]
    assert model.digest() != model.manifest["digest"]


OLDER_DEFAULTS = """
features:
  - {name: price, type: number, transform: none}
  - {name: item, type: id}
  - {name: tags, type: sequence, target: item}
model: {type: din, dim: 2, hidden: [256, 128], activation: dice, target_product: false}
"""


def test_keys_that_stored_settings_leave_out_have_the_older_defaults(clickd, tmp_path):
    rows, model = make_rows(64), tmp_path / "trained"
    (tmp_path / "older.yaml").write_text(OLDER_DEFAULTS)
    train(clickd, rows, "-c", "older.yaml")
    settings = reference.read_manifest(model)["settings"]
    brief = {
        "features": [f.copy() for f in settings["features"]],
        "model": {"type": "din", "dim": 2},
    }
    del brief["features"][0]["transform"]
    sign_with(model, format=4, settings=settings | brief)
    Checkpoint.read(model).write(tmp_path / "copy")
    assert clickd.json("inspect", "copy")["settings"] == settings
    np.testing.assert_equal(*(offline_scores(clickd, m, rows) for m in (model, "copy")))


def flip_last_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def sign_with(model, **members):
    reference.write_manifest(model, reference.read_manifest(model) | members)


DAMAGE = {
    "dense.safetensors: its checksum": lambda m: flip_last_bit(m / "dense.safetensors"),
    "0001.safetensors: it has 0 bytes": lambda m: (m / "table-0001.safetensors").write_text(""),
    "table-0002.safetensors is missing": lambda m: (m / "table-0002.safetensors").unlink(),
    "manifest.json is missing": lambda m: (m / "manifest.json").unlink(),
    "manifest.json: its checksum": lambda m: edit(m / "manifest.json", "default", "other"),
    "manifest.json: its `digest`": lambda m: sign_with(m, step=1),
    "it has format 99": lambda m: sign_with(m, format=99),
    "no such checkpoint": shutil.rmtree,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_by_the_files_name(tmp_path, cause):
    model = shutil.copytree(PLAIN, tmp_path / "model")
    DAMAGE[cause](model)
    with pytest.raises(CheckpointError, match=cause):
        Checkpoint.read(model)


MISTAKES = {
    "wide.bias holds the value nan": lambda c: c.dense["wide.bias"].fill(np.nan),
    "wide.sum holds the value -1": lambda c: c.tables["ad"]["wide.sum"].fill(-1),
    "ids must rise": lambda c: c.tables["ad"]["ids"].fill(3),
    "wide.bias is float64": lambda c: c.dense.update({"wide.bias": np.zeros(1)}),
    "deep.0.bias is missing": lambda c: c.dense.pop("deep.0.bias"),
    r"call for float32 of shape \[9": lambda c: c.settings["model"].update(hidden=[9]),
    'nearest known key is "seed"': lambda c: c.settings["train"].update(sed=1),
    "user: max_length is not for id": lambda c: c.settings["features"][0].update(max_length=1),
    "wide.bias.lead is float64": lambda c: c.dense.update({"wide.bias.lead": np.zeros(1)}),
    "age: scale is not for transform auto": lambda c: c.settings["features"].append(
        {"name": "age", "type": "number", "transform": "auto", "scale": 2}
    ),
    "name: use letters": lambda c: c.settings.update(name="a b"),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_what_the_program_would_refuse_is_not_written(tmp_path, cause):
    model = shutil.copytree(BOUNDED, tmp_path / "model")
    checkpoint = Checkpoint.read(model)
    MISTAKES[cause](checkpoint)
    with pytest.raises(CheckpointError, match=cause):
        checkpoint.write(model)
    assert folder_content(model) == folder_content(BOUNDED)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_folder_with_other_files_is_never_replaced(tmp_path):
    model = shutil.copytree(PLAIN, tmp_path / "model")
    (model / "notes.txt").write_text("mine")
    with pytest.raises(CheckpointError, match=r'holds "notes\.txt"'):
        Checkpoint.read(model).write(model)
    assert (model / "notes.txt").read_text() == "mine"


def test_a_changed_checkpoint_catches_up_from_where_it_is_told(daemon, tmp_path):
    daemon.learn(make_rows(32))
    daemon.command("save", "saved")
    saved, since = Checkpoint.read(tmp_path / "saved"), datetime.now(UTC)
    daemon.learn(make_rows(16, seed=2))
    changed = replace(saved, dense=saved.dense | {"wide.bias": np.ones(1, np.float32)})
    with pytest.warns(UserWarning, match="lose their place"):
        changed.write(tmp_path / "lost")
    changed.write(tmp_path / "kept", keep_position=True)
    changed.write(tmp_path / "dated", since=since)
    for name, examples in {"lost": 48, "kept": 16, "dated": 16}.items():
        assert daemon.command("load", name, "--catch-up")["examples_caught_up"] == examples, name


def test_it_imports_no_torch():
    script = "import json, sys, clickd.checkpoint; print(json.dumps([*sys.modules]))"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "ops/python/src")
    assert not {"torch", "clickd.torch", "yaml"} & {*json.loads(loaded)}

"""The checkpoint format: what is written, what is refused, and what --out may replace."""

import shutil

import numpy as np
import pytest
from made_up import clicks, folder_content, load_and_save, train

from support.checkpoint import Checkpoint, file_entry, read_manifest, write_manifest
from support.program import ROOT

FIXTURE = ROOT / "tests" / "fixtures" / "checkpoint-1"
FIXTURE_DIGEST = "2de315a8cacabbfe40188a3d87a8f387"
FILES = ["manifest.json", "dense.safetensors", *(f"table-000{n}.safetensors" for n in range(3))]


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(FIXTURE / "model", tmp_path / "model")


def refusal(clickd, folder):
    """The message, which is the same whether the checkpoint is verified or loaded."""
    message = clickd.error("inspect", folder)
    scoring = clickd.run("predict", folder, FIXTURE / "rows.csv", status=1)
    assert (scoring.stdout, scoring.stderr) == ("", message)
    return message


def test_a_checkpoint_of_format_1_opens_with_its_digest_and_scores(clickd_on_each_device):
    facts = clickd_on_each_device.json("inspect", FIXTURE / "model")
    assert (facts["format"], facts["digest"], facts["step"]) == (1, FIXTURE_DIGEST, 13)
    scores = clickd_on_each_device.predict(FIXTURE / "model", FIXTURE / "rows.csv")
    assert scores == pytest.approx(np.loadtxt(FIXTURE / "scores.txt"), abs=1e-6)


def test_a_checkpoint_of_format_2_opens_and_its_run_resumes(clickd_on_each_device, tmp_path):
    clickd, fixture = clickd_on_each_device, FIXTURE.with_name("checkpoint-2")
    rows = shutil.copy(fixture / "rows.csv", tmp_path)
    shutil.copytree(fixture / "model", tmp_path / "model")
    facts = clickd.json("inspect", "model")
    assert (facts["format"], facts["digest"], facts["step"]) == (
        2,
        "96aa5c060d4cad372e8956a6862e9c87",
        4,
    )
    assert clickd.predict("model", rows) == pytest.approx(
        np.loadtxt(fixture / "scores.txt"), abs=1e-6
    )
    report = clickd.json("train", "-c", fixture / "config.yaml", rows, "--out=model", "--resume")
    assert (report["examples"], report["step"]) == (96, 12)
    assert clickd.json("inspect", "model")["digest"] == report["digest"]

    header, *lines = (fixture / "rows.csv").read_text().splitlines(keepends=True)
    rest = {"input": "".join([header, *lines[64:], *lines])}
    words = ["train", "--from", fixture / "model", "-", "--set=train.epochs=1"]
    assert clickd.json(*words, "--out=same", **rest)["digest"] == report["digest"]


def test_a_run_that_a_release_began_keeps_its_defaults_each_time_it_resumes(clickd, tmp_path):
    fixture = FIXTURE.with_name("checkpoint-2")
    shutil.copytree(fixture / "model", tmp_path / "model")
    words = ["train", "-c", fixture / "config.yaml", fixture / "rows.csv", "--out=model"]
    for epochs in (2, 3):
        assert clickd.json(*words, "--resume", f"--set=train.epochs={epochs}")["step"] == 6 * epochs
    model = clickd.json("inspect", "model")["settings"]["model"]
    assert (model["activation"], model["target_product"]) == ("dice", False)


@pytest.mark.parametrize("rows", ["adam", "adagrad"])
def test_what_is_written_is_what_the_docs_describe(clickd, tmp_path, rows):
    report = train(clickd, clicks(100), f"--set=train.embedding_optimizer.type={rows}")
    model, manifest = Checkpoint.read(tmp_path / "model"), read_manifest(tmp_path / "model")
    content = folder_content(tmp_path / "model")
    assert sorted(content) == sorted(FILES)
    assert manifest["files"] == {name: file_entry(content[name]) for name in FILES[1:]}
    assert model.digest() == manifest["digest"] == report["digest"]
    assert model.row_count() == manifest["rows"] == report["rows"]
    assert (manifest["step"], manifest["position"]) == (7, None)
    assert not model.table("user")["trained_at"].any()


def test_count_is_how_often_an_id_occurred(clickd, tmp_path):
    train(clickd, "label,user,price,ad,tags\n" + "1,,,,5|6|5\n" * 20)
    assert Checkpoint.read(tmp_path / "model").table("tags")["count"].tolist() == [40, 20]


def test_loading_and_saving_changes_no_tensor(clickd_on_each_device, model, tmp_path):
    load_and_save(clickd_on_each_device, model, "copy")
    before, after = (Checkpoint.read(folder).tensors for folder in (model, tmp_path / "copy"))
    assert not any(after.pop(name).any() for name in set(after) - set(before) if ".lead" in name)
    np.testing.assert_equal(after, before)


def flip(content, place):
    changed = bytearray(content)
    changed[place] ^= 1
    return changed


@pytest.mark.parametrize("name", FILES)
def test_a_missing_cut_or_changed_file_is_refused_by_name(clickd, model, name):
    content = (model / name).read_bytes()
    flipped = [flip(content, place) for place in (0, len(content) // 2, -1)]
    for damaged in [b"", content[: len(content) // 2], content[:-1], content + b" ", *flipped]:
        (model / name).write_bytes(damaged)
        assert f"model/{name}" in refusal(clickd, model)
    (model / name).unlink()
    assert f"model/{name} is missing" in refusal(clickd, model)


def with_last(value):
    def change(values):
        values.flat[-1] = value
        return values

    return change


@pytest.mark.parametrize(
    ("tensor", "change", "cause"),
    [
        ("dense/deep.0.weight", with_last(np.nan), "deep.0.weight: it holds the value nan"),
        ("dense/wide.bias.exp_avg", with_last(np.inf), "exp_avg: it holds the value inf"),
        ("dense/wide.bias.exp_avg_sq", with_last(-1), "exp_avg_sq: it holds the value -1"),
        ("table-0001/vector", with_last(np.nan), "the row of id 9: it holds the value nan"),
        ("table-0001/wide.sum", with_last(-1), "the row of id 9: it holds the value -1"),
        ("dense/deep.0.weight", np.transpose, "the settings call for F32 of shape [8, 13]"),
        ("dense/wide.bias", np.float64, "the settings call for F32 of shape [1]"),
        ("table-0001/vector", lambda v: v[:, :3], "the settings call for F32 of shape [10, 4]"),
        ("table-0001/wide", lambda v: v[1:], "the settings call for F32 of shape [10]"),
        ("table-0001/ids", np.int64, "the settings call for U64"),
        ("table-0001/ids", np.flip, "ids must rise, and 8 follows 9"),
        ("table-0001/ids", with_last(8), "ids must rise, and 8 follows 8"),
    ],
)
def test_a_wrong_tensor_is_refused_although_its_checksum_fits(clickd, model, tensor, change, cause):
    good = Checkpoint.read(model)
    good.changed({tensor: change(good.tensors[tensor].copy())}).write(model, FIXTURE_DIGEST)
    message = refusal(clickd, model)
    assert f"model/{tensor.split('/')[0]}.safetensors: " in message
    assert cause in message


def test_a_missing_or_extra_tensor_is_refused(clickd, model):
    checkpoint = Checkpoint.read(model)
    checkpoint.changed({"dense/extra": np.zeros(1, np.float32)}).write(model)
    assert "dense.safetensors: it holds 16 tensors" in refusal(clickd, model)
    del checkpoint.tensors["dense/deep.0.bias"]
    checkpoint.write(model)
    assert "dense.safetensors: the tensor deep.0.bias is missing" in refusal(clickd, model)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"format": 7}, "it has format 7, and this clickd reads up to format 6; upgrade"),
        ({"digest": "f" * 32}, "not what it says"),
        ({"step": 14}, "not what it says"),
        ({"rows": 1}, "not what it says"),
        ({"step": -1}, "step"),
        ({"files": {}}, "does not list it"),
        ({"settings": {}}, "features is required"),
    ],
)
def test_a_wrong_manifest_is_refused_although_its_checksum_fits(clickd, model, members, cause):
    write_manifest(model, read_manifest(model) | members)
    message = refusal(clickd, model)
    assert "manifest.json" in message
    assert cause in message


def test_a_path_that_is_no_checkpoint_is_named_as_such(clickd, model):
    assert "absent: there is no such checkpoint" in refusal(clickd, "absent")
    assert "is a file, but a checkpoint is a folder" in refusal(clickd, model / "manifest.json")


def out_error(clickd, out, *flags, status=1):
    """The data is bad, so a message about the output shows that it was checked before training."""
    before = folder_content(clickd.folder)
    words = ["train", "--from", "model", "-", "--out", out, *flags]
    message = clickd.error(*words, input=clicks(20) + "bad\n", status=status)
    assert folder_content(clickd.folder) == before
    return message


@pytest.mark.parametrize(
    "files",
    [
        ["notes.txt"],
        [".hidden"],
        ["manifest.json"],
        ["dense.safetensors"],
        ["manifest.json", "dense.safetensors"],
        ["table-0000.safetensors/notes.txt"],
    ],
    ids=" ".join,
)
def test_out_never_replaces_a_folder_of_other_files(clickd, model, tmp_path, files):
    for name in files:
        (tmp_path / "mine" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mine" / name).write_text("{}")
    assert "choose another folder" in out_error(clickd, "mine")


def test_out_never_replaces_a_file_or_a_checkpoint_with_notes_in_it(clickd, model, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "file: Not a directory" in out_error(clickd, "file")
    (model / "notes.txt").write_text("mine")
    assert 'holds "notes.txt"' in out_error(clickd, "model")


def test_a_failed_run_leaves_the_old_checkpoint(clickd, model):
    assert "standard input:22" in out_error(clickd, "model")


@pytest.mark.parametrize(
    ("out", "scores", "cause"),
    [
        ("new", "config.yaml", "would overwrite the config"),
        ("new", "data.csv", "would overwrite the data"),
        ("new", "model/dense.safetensors", "outside the checkpoint's folder"),
        ("empty/", "empty/scores", "outside the checkpoint's folder"),
        ("new", "-", "need a path"),
        ("-", "scores", "need a path"),
    ],
)
def test_the_scores_never_land_on_an_input_or_in_a_checkpoint(clickd, model, out, scores, cause):
    (clickd.folder / "empty").mkdir()
    (clickd.folder / "config.yaml").write_text("name: mine")
    (clickd.folder / "data.csv").write_text(clicks(3))
    flags = ["-c", "config.yaml", "data.csv", "--scores", scores]
    assert cause in out_error(clickd, out, *flags, status=2)


@pytest.mark.parametrize("out", ["model", "model/", "empty", "new/nested"])
def test_out_replaces_a_checkpoint_whole_and_leaves_no_draft(clickd, model, tmp_path, out):
    (tmp_path / "empty").mkdir()
    report = train(clickd, clicks(5), "--set=features=[{name: ad, type: id}]", out=out)
    assert clickd.json("inspect", out)["digest"] == report["digest"]
    assert sorted(folder_content(tmp_path / out)) == sorted(FILES[:3])
    assert not list(tmp_path.rglob("*partial*"))

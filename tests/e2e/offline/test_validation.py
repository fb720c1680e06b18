"""--valid: early stopping, and keeping the best epoch."""

import json
import re
import shutil
from unittest.mock import ANY

import pytest
from made_up import HEADER, clicks, training_error
from runs import TRAIN, sets, write_files

VALID = ["--valid=valid.csv", "--out=model"]
SLOW = sets(**{"embedding_optimizer.lr": 0.01})


@pytest.mark.parametrize("patience", [1, 3])
def test_fifty_epochs_on_little_data_stop_early_keep_the_best_and_say_so(
    clickd, tmp_path, patience
):
    write_files(tmp_path)
    flags = [*SLOW, *sets(shuffle="true"), "--set=model.dropout=0.2"]
    done = clickd.run(*TRAIN, *VALID, *flags, *sets(epochs=50, patience=patience), "--json")
    report = json.loads(done.stdout)
    losses = [float(x) for x in re.findall(r"epoch \d+: validation logloss ([\d.]+)", done.stderr)]
    best = losses.index(min(losses)) + 1
    assert 1 < best == report["best_epoch"]
    assert best + patience == report["epochs"] == len(losses) < 50
    assert report["stopped_early"]
    assert f"stopped early after epoch {best + patience} of 50" in done.stderr
    assert f"kept epoch {best}," in done.stderr

    unwatched = clickd.json(*TRAIN, "--out=unwatched", *flags, *sets(epochs=best))
    assert report["digest"] == unwatched["digest"] == clickd.json("inspect", "model")["digest"]
    assert report["step"] == unwatched["step"]
    assert clickd.json("eval", "model", "valid.csv") == report["valid"] | {"rows_skipped": 0}
    assert not (tmp_path / "model" / "best").exists()


def test_a_run_that_still_improves_keeps_its_last_epoch(clickd_on_each_device, tmp_path):
    write_files(tmp_path, rows=100)
    plain = clickd_on_each_device.json(*TRAIN, "--out=plain", *sets(epochs=2))
    shutil.copy(tmp_path / "data.csv", tmp_path / "valid.csv")
    report = clickd_on_each_device.json(*TRAIN, *VALID, *sets(epochs=2))
    assert report == plain | {"epochs": 2, "best_epoch": 2, "stopped_early": False, "valid": ANY}


def test_the_scoring_precision_has_no_say_in_which_epoch_is_kept(clickd, tmp_path):
    write_files(tmp_path, rows=100)
    full = clickd.json(*TRAIN, *VALID, *sets(epochs=2))
    lower = clickd.json(*TRAIN, *VALID, *sets(epochs=2), "--set=runtime.precision=bf16")
    assert lower["logloss"] != full["logloss"]
    assert (lower["valid"], lower["digest"]) == (full["valid"], full["digest"])


def test_an_epoch_that_is_only_as_good_is_not_better(clickd, tmp_path):
    write_files(tmp_path, rows=16)
    still = sets(**{"optimizer.lr": 1e-30, "embedding_optimizer.lr": 1e-30})
    report = clickd.json(*TRAIN, *VALID, *still, *sets(epochs=9, patience=2))
    assert (report["best_epoch"], report["epochs"]) == (1, 3)


@pytest.mark.parametrize(
    ("valid", "message"),
    [
        (None, "valid.csv: No such file"),
        (HEADER, "valid.csv has no examples, so"),
        ("label,user\n1,a\n", "price"),
        (clicks(2000) + "maybe,u,1,1,\n", "valid.csv:2002"),
    ],
    ids=["absent", "empty", "other columns", "a bad last row"],
)
def test_useless_validation_data_fails_before_any_training(clickd, tmp_path, valid, message):
    if valid:
        (tmp_path / "valid.csv").write_text(valid)
    assert message in training_error(clickd, clicks(20), "--valid=valid.csv", "--scores=scores")
    assert not (tmp_path / "scores").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--valid=-"], "standard input can be read only once"),
        (["--valid=valid.csv", "--scores=valid.csv"], "would overwrite the data"),
    ],
)
def test_validation_data_must_be_there_for_each_epoch(clickd, tmp_path, flags, message):
    write_files(tmp_path)
    assert message in training_error(clickd, clicks(20), *flags, status=2)


def test_scores_are_not_written_into_a_folder_of_data(clickd, tmp_path):
    (tmp_path / "days" / "1").mkdir(parents=True)
    (tmp_path / "days" / "1" / "rows.csv").write_text(clicks(1))
    flags = ["--valid=days", "--scores=days/1/a.csv"]
    assert "outside days, which is read" in training_error(clickd, clicks(1), *flags, status=2)


@pytest.mark.parametrize("out", ["days/model", "days/runs/1/model/"])
def test_a_checkpoint_is_not_written_into_a_folder_of_data(clickd, tmp_path, out):
    """The next epoch would read it as rows."""
    write_files(tmp_path)
    (tmp_path / "days").mkdir()
    (tmp_path / "days" / "rows.csv").write_text(clicks(1))
    assert f"put {out} outside days" in clickd.error(*TRAIN, "days", f"--out={out}", status=2)


@pytest.fixture
def parts(tmp_path):
    """valid.csv's 300 rows, also as three files of a folder."""
    write_files(tmp_path)
    lines = (tmp_path / "valid.csv").read_text().splitlines(keepends=True)[1:]
    (tmp_path / "parts").mkdir()
    for part in range(3):
        (tmp_path / f"parts/{part}.csv").write_text(HEADER + "".join(lines[part::3]))
    return [f"parts/{part}.csv" for part in range(3)]


@pytest.mark.parametrize(
    "line",
    [
        "train data.csv --valid {0} {1} {2} -c config.yaml --out model",
        "train -c config.yaml --out model data.csv --valid {0} {1} {2}",
        "train --valid {0} {1} {2} -c config.yaml data.csv --out model",
        "train -c config.yaml --out model --valid {0} {1} {2} -- data.csv",
        "train -c config.yaml --out model --valid {0} {1} --valid={2} data.csv",
        "--valid {0} train data.csv -c config.yaml --valid {1} --out model --valid {2}",
    ],
)
def test_all_files_of_a_pattern_are_validated_and_none_is_learned(clickd, parts, line):
    report = json.loads(clickd.run("--json", *line.format(*parts).split()).stdout)
    assert (report["examples"], report["valid"]["examples"]) == (400, 300)
    assert report["digest"] == clickd.json(*TRAIN, "--out=plain")["digest"]


def test_a_list_that_leaves_nothing_to_train_on_is_refused(clickd, parts):
    words = ["train", "-c", "config.yaml", "--out=model", "--valid", *parts, "data.csv"]
    assert "name the training data before --valid" in clickd.error(*words, status=2)


@pytest.mark.parametrize(
    ("data", "valid"),
    [
        ("parts/1.csv", "./parts/1.csv"),
        ("parts", "parts/1.csv"),
        ("parts/1.csv", "parts"),
        ("soft.csv", "parts"),
        ("parts", "hard.csv"),
        ("file_list.txt", "parts"),
        ("-", "parts"),
    ],
)
def test_no_file_is_both_learned_and_validated(clickd, tmp_path, parts, data, valid):
    (tmp_path / "soft.csv").symlink_to(parts[1])
    (tmp_path / "hard.csv").hardlink_to(tmp_path / parts[1])
    (tmp_path / "file_list.txt").write_text(f"1\n{parts[1]}\n")
    with open(tmp_path / parts[1]) as rows:
        message = clickd.error(*TRAIN, data, "--valid", valid, "--out=model", stdin=rows, status=2)
    assert "is in the training data too" in message
    assert not (tmp_path / "model").exists()

"""`train` on several ranks takes the steps that it takes alone, but for the order of sums."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from support.program import PROGRAM, ROOT, wait_until
from support.ranks import Ranks
from support.traffic import json_event, make_rows, offline_scores, train, write_csv

# Adam would turn a gradient's rounding into a whole step wherever the gradient is all but 0.
SGD = [f"--set=train.{key}={{type: sgd, lr: 0.1}}" for key in ("optimizer", "embedding_optimizer")]
HISTORY = """\
features:
  - {name: price, type: number}
  - {name: item, type: id}
  - {name: tags, type: sequence, table: item, target: item}
model: {type: din, dim: 4, hidden: [8], activation: dice, norm_group: 8}
train: {batch_size: 32}
"""


def tensors_of(folder):
    files = sorted(folder.glob("*.safetensors"))
    return {(f.name, name): values for f in files for name, values in load_file(f).items()}


def assert_same_model(folder, reference):
    actual, expected = tensors_of(folder), tensors_of(reference)
    assert actual.keys() == expected.keys()
    for key, values in expected.items():
        if "running" in key[1]:
            continue
        if values.dtype.kind == "u":
            assert np.array_equal(actual[key], values), key
        else:
            np.testing.assert_allclose(actual[key], values, atol=2e-5, err_msg=str(key))


@pytest.mark.parametrize(
    ("count", "settings"),
    [
        (2, ["model.dropout=0.3", "train.clip_norm=0.2", "train.shuffle=true", "train.epochs=2"]),
        (3, ["train.admit_after=2", "train.micro_batches=2", "model.type=dcn_v2"]),
        (4, ["train.batch_size=3", "model.type=wide_deep"]),
    ],
)
def test_the_weights_are_those_of_one_process(clickd_on_each_device, config, count, settings):
    clickd, rows = clickd_on_each_device, make_rows(50 if count == 4 else 161)
    words = ["-c", config, *SGD, *(f"--set={each}" for each in settings)]
    alone = train(clickd, rows, *words, "--scores=alone.txt", out="alone")
    shared = train(Ranks(clickd, count), rows, *words, "--scores=shared.txt", out="shared")
    assert_same_model(clickd.folder / "shared", clickd.folder / "alone")
    scores = [np.loadtxt(clickd.folder / name) for name in ("shared.txt", "alone.txt")]
    np.testing.assert_allclose(*scores, atol=1e-5)
    assert sum(shared["rows_by_rank"]) == shared["rows"] == alone["rows"]
    assert clickd.json("inspect", "shared")["digest"] == shared["digest"]


def test_attention_is_normalised_in_the_same_groups(clickd):
    (clickd.folder / "din.yaml").write_text(HISTORY)
    rows = make_rows(152)  # whole groups: a smaller one would use the running statistics
    train(clickd, rows, "-c", "din.yaml", *SGD, out="alone")
    train(Ranks(clickd, 3), rows, "-c", "din.yaml", *SGD, out="shared")
    assert_same_model(clickd.folder / "shared", clickd.folder / "alone")


def test_rows_of_a_checkpoint_come_back_whole_and_in_order(clickd, config):
    rows = [row | {"user": i} for i, row in enumerate(make_rows(12_000))]
    start = train(clickd, rows, "-c", config, "--set=model.dim=64", "--set=train.batch_size=4096")
    # One example is one rank's share, so no sum has another order.
    copy = train(Ranks(clickd, 3), rows[:1], "--from", "trained", out="copy")
    assert copy["digest"] == train(clickd, rows[:1], "--from", "trained", out="alone")["digest"]
    assert copy["rows_by_rank"] == pytest.approx([start["rows"] / 3] * 3, rel=0.05)


def test_ranks_keep_a_model_and_agree_on_the_end_of_its_data(clickd, config):
    ranks, ends = Ranks(clickd, 2), ["2026-03-01T00:00:00.000Z", "2026-03-02T00:00:00.000Z"]
    for name, until in zip("ab", ends, strict=True):
        lines = (json_event(row, weight_is_final=True, until=until) for row in make_rows(40))
        (clickd.folder / f"{name}.jsonl").write_text("\n".join(lines))
    train(clickd, make_rows(16), "-c", config)
    words = ["train", "--from=trained", "--out=trained", "--set=train.checkpoint_every=1"]
    digest = ranks.json(*words, "a.jsonl", "b.jsonl")["digest"]
    assert (clickd.folder / "trained/since").read_text() == ends[1] + "\n"
    (clickd.folder / "none.csv").write_text("label,price,user,item,tags\n")
    assert "trained is as it was" in ranks.error(*words, "none.csv")
    assert "nothing to measure" in ranks.error("eval", "trained", "none.csv")
    assert clickd.json("inspect", "trained")["digest"] == digest
    assert not (clickd.folder / "trained.unfinished").exists()


def test_validation_keeps_the_best_epoch(clickd, config):
    rows = make_rows(320)
    valid = write_csv(clickd.folder / "valid.csv", make_rows(3000, seed=2))
    words = [
        "-c",
        config,
        "--valid",
        valid,
        "--set=train.epochs=40",
        "--set=train.optimizer.lr=0.03",
    ]
    report = train(Ranks(clickd, 2), rows, *words)
    assert report["stopped_early"] and report["best_epoch"] < report["epochs"]
    assert clickd.json("eval", "trained", valid)["logloss"] == report["valid"]["logloss"]


def test_a_step_that_overflows_on_one_rank_is_dropped_by_all(clickd, config):
    words = ["-c", config, "--set=train.precision=fp16", "--set=train.loss_scale=16777216"]
    rows = make_rows(640)
    alone, shared = (train(each, rows, *words) for each in (clickd, Ranks(clickd, 2)))
    assert shared["steps_skipped"] == alone["steps_skipped"] > 0
    assert np.isfinite(offline_scores(clickd, "trained", rows)).all()


def ranks_of(launcher):
    tasks = Path(f"/proc/{launcher.pid}/task").iterdir()
    return sorted(int(pid) for task in tasks for pid in (task / "children").read_text().split())


def test_a_killed_rank_ends_the_job_and_resuming_ends_on_the_same_digest(clickd, config):
    files = [write_csv(clickd.folder / f"{n}.csv", make_rows(3000 * n, seed=n)) for n in (1, 2, 3)]
    words = ["train", "-c", config, *files, "--resume", "--set=train.checkpoint_every=100"]
    ranks = Ranks(clickd, 2)
    undisturbed = ranks.json(*words, "--out", "whole")
    assert undisturbed["examples"] == 18_000

    options = {"cwd": clickd.folder, "env": ranks.environment, "stdin": subprocess.DEVNULL}
    command = ranks.command_line(*words, "--out", "broken")

    def kill_midway():
        """False if the job came to its end first."""
        shutil.rmtree(clickd.folder / "broken", ignore_errors=True)
        with subprocess.Popen(command, **options, stderr=subprocess.PIPE, text=True) as job:
            wait_until((clickd.folder / "broken" / "manifest.json").exists, "a checkpoint")
            with suppress(IndexError, FileNotFoundError, ProcessLookupError):
                os.kill(ranks_of(job)[1], signal.SIGKILL)
            message = job.communicate()[1]
        is_cut_short = clickd.json("inspect", "broken")["step"] < undisturbed["step"]
        return is_cut_short and (job.returncode, message)

    status, message = wait_until(kill_midway, "a kill before the last step")
    assert status != 0 and "signal 9" in message
    assert "it began on 2 ranks" in clickd.error(*words, "--out", "broken", status=2)
    done = ranks.run(*words, "--out", "broken", "--json")
    assert done.stderr.count("resuming the run") == 1
    assert json.loads(done.stdout) == undisturbed


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_rank_that_fails_lets_a_slow_leader_finish_its_save(clickd, config):
    files = [write_csv(clickd.folder / f"{n}.csv", make_rows(8, seed=n)) for n in (1, 2)]
    with open(files[1], "a") as file:
        file.write("maybe,1,u1,1,\n")
    words = ["train", "-c", config, *files, "-o", "out", "--set=train.checkpoint_every=1"]
    ranks, rename = Ranks(clickd, 2), "/^rename"
    slowly = [
        "strace",
        "-o",
        "/dev/null",
        f"-etrace={rename}",
        f"-einject={rename}:delay_enter=1.5s",
    ]
    command = [*ranks.launcher(), "-n", "2", *slowly, *clickd.command_line(*words)]
    done = subprocess.run(command, cwd=clickd.folder, env=ranks.environment, capture_output=True)
    assert b"2.csv:10" in done.stderr
    assert clickd.json("inspect", "out")["step"] == 1


def test_criteo_on_two_ranks(clickd, real_data):
    config = ROOT / "ops/examples/criteo.yaml"
    words = ["train", "-c", config, *sorted(real_data.glob("criteo/train*"))]
    clickd.run(*words, "--out", "alone")
    first, second = (Ranks(clickd, 2).json(*words, "--out", "shared") for _ in range(2))
    assert first == second
    assert first["rows_by_rank"] == pytest.approx([first["rows"] / 2] * 2, rel=0.01)
    test = sorted(real_data.glob("criteo/test*"))
    alone, shared = (clickd.json("eval", model, *test)["auc"] for model in ("alone", "shared"))
    assert alone > 0.74 and shared == pytest.approx(alone, abs=0.002)


def test_ranks_that_differ_are_refused_and_a_common_fault_is_told_once(clickd, config):
    ranks = Ranks(clickd, 2)
    words = ["train", "-c", config, write_csv(clickd.folder / "a.csv", make_rows(9)), "-o", "out"]
    assert ranks.common_error(*words, "--set=train.epoch=1", status=2).count("unknown key") == 1
    other = [":", "-n", "1", *clickd.command_line(*words)]
    for extra, what in (("--set=train.seed=7", "their settings"), ("--resume", "their commands")):
        message = Ranks(clickd, 1).common_error(*words, *other, extra, status=2)
        assert message.count(f"the ranks differ in {what}") == 1
    assert not (clickd.folder / "out").exists()


def test_without_the_plug_in_a_launch_is_refused_unless_it_is_meant(clickd, config, tmp_path):
    program = shutil.copy(PROGRAM, tmp_path)
    words = ["train", "-c", config, write_csv(tmp_path / "a.csv", make_rows(9)), "-o", "out"]
    environment = clickd.environment | {"OMPI_COMM_WORLD_SIZE": "2"}
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    done = subprocess.run([program, *words], env=environment, **options)
    assert done.returncode == 2 and "each rank would do the whole job" in done.stderr
    done = subprocess.run([program, *words], env=environment | {"CLICKD_MPI": "off"}, **options)
    assert done.returncode == 0

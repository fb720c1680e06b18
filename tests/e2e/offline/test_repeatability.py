"""The weights depend on the start, the settings and the batches, and on nothing else."""

import filecmp
import gzip

import numpy as np
import pytest
from made_up import CONFIG, HEADER, click_lines, clicks, train

from support.checkpoint import Checkpoint

# 3,000 rows of these users fill 1 MiB of cache more than once, and the layers are wide enough for
# threads to share them.
USERS, ROWS = 4000, 3000
WIDE = [
    "--set=model={dim: 64, hidden: [70, 19]}",
    "--set=train={batch_size: 250, embedding_optimizer: {type: adam}}",
]


def outcome(clickd, *settings):
    flags = [f"--set=runtime.{setting}" for setting in settings]
    data = clicks(ROWS, USERS)
    report = train(clickd, data, *WIDE, *flags, "--scores", "scores")
    return {
        "report": report,
        "scores in training": (clickd.folder / "scores").read_text(),
        "scores": clickd.run("predict", "model", "-", *flags, input=data).stdout,
        "metrics": clickd.json("eval", "model", "-", *flags, input=data),
    }


def differences(first, second):
    return [key for key in first if first[key] != second[key]]


def test_repeating_a_run_with_any_threads_changes_no_bit(clickd):
    first = outcome(clickd, "threads=1")
    for threads in (1, 2, 3, 4):
        assert differences(first, outcome(clickd, f"threads={threads}")) == [], threads


@pytest.mark.bulky
def test_a_million_rows_give_the_same_digest_and_scores_twice(clickd, tmp_path):
    data = "label,user\n" + "".join(f"{n % 3 // 2},{n * n % 20_011}\n" for n in range(10**6))
    config = "{features: [{name: user, type: id}], model: {dim: 2, hidden: [4]}}"
    first, second = (train(clickd, data, "--scores", name, config=config) for name in "ab")
    assert (first["examples"], first["rows"]) == (10**6, 10_006)
    assert first == second
    assert filecmp.cmp(tmp_path / "a", tmp_path / "b", shallow=False)


def test_the_size_of_the_cache_changes_no_bit(clickd_on_each_device):
    first = outcome(clickd_on_each_device)
    assert first["report"]["rows"] * 3 * 65 * 4 > 1.5 * 2**20
    for size in ("1MiB", "1KiB"):
        assert differences(first, outcome(clickd_on_each_device, f"cache_size={size}")) == [], size


@pytest.mark.parametrize("rows", ["adam", "adagrad"])
def test_a_run_resumed_at_a_batch_boundary_is_the_whole_run(clickd_on_each_device, rows):
    clickd, lines = clickd_on_each_device, click_lines(1024, users=600)
    flags = ["--set=train.batch_size=128", f"--set=train.embedding_optimizer.type={rows}"]
    whole = train(clickd, HEADER + "".join(lines), *flags, out="whole")
    half = train(clickd, HEADER + "".join(lines[:512]), *flags, out="half")
    rest = HEADER + "".join(lines[512:])
    resumed = clickd.json("train", "--from", "half", "-", "--out", "resumed", input=rest)
    assert half["digest"] != resumed["digest"] == whole["digest"]
    tables = [Checkpoint.read(clickd.folder / name).table("user") for name in ("whole", "resumed")]
    assert np.array_equal(tables[0]["count"], tables[1]["count"])


def test_batches_run_on_across_files_of_any_kind(clickd, tmp_path):
    lines = click_lines(200)
    expected = train(clickd, clicks(200))
    (tmp_path / "a.csv").write_text(HEADER + "".join(lines[:7]))
    (tmp_path / "none.csv").write_text(HEADER)
    (tmp_path / "b.gz").write_bytes(gzip.compress((HEADER + "".join(lines[7:90])).encode()))
    (tmp_path / "d.tsv").write_text((HEADER + "".join(lines[131:])).replace(",", "\t"))
    piped = gzip.compress((HEADER + "".join(lines[90:131])).encode())
    words = ["train", "-c", "config.yaml", "a.csv", "none.csv", "b.gz", "-", "d.tsv"]
    assert clickd.json(*words, "--out", "parts", input=piped, text=False) == expected


def test_two_epochs_are_two_runs_and_report_the_first(clickd, tmp_path):
    (tmp_path / "data.csv").write_text(clicks(100))
    first = train(clickd, clicks(100))
    second = clickd.json("train", "--from", "model", "data.csv", "--out", "model")
    words = ["train", "-c", "config.yaml", "data.csv", "--out", "both", "--set=train.epochs=2"]
    assert clickd.json(*words) == first | {"digest": second["digest"], "step": 14}


def test_another_seed_gives_other_weights_and_other_rows(clickd, tmp_path):
    for seed in (1, 2):
        train(clickd, clicks(1), f"--set=train.seed={seed}", out=seed)
    first, second = (Checkpoint.read(tmp_path / name).tensors for name in "12")
    for name in ("dense/deep.0.weight", "table-0000/vector"):
        assert np.abs(first[name] - second[name]).max() > 0.005


def test_starting_values_are_as_documented_whatever_the_order_of_the_ids(clickd, tmp_path):
    config = CONFIG.replace(
        "16}", "64, average: false, optimizer: {lr: 0}, embedding_optimizer: {lr: 0}}"
    )
    lines = click_lines(1000, users=1000)
    train(clickd, HEADER + "".join(lines), "--set=model.hidden=[99]", config=config, out="a")
    train(clickd, HEADER + "".join(lines[::-1]), "--set=model.hidden=[99]", config=config, out="b")
    first, second = (Checkpoint.read(tmp_path / name).tensors for name in "ab")
    assert np.array_equal(first["table-0000/vector"], second["table-0000/vector"])
    assert first["table-0000/vector"].std() == pytest.approx(0.001, rel=0.05)
    widest = np.abs(first["dense/deep.0.weight"]).max(axis=0) * np.sqrt(3 * 4 + 1)
    assert widest == pytest.approx([5] * 12 + [1], rel=0.08)
    for name in ("table-0000/wide", "dense/wide.weight", "dense/wide.bias", "dense/deep.0.bias"):
        assert not first[name].any(), name


def test_on_the_cpu_a_score_does_not_depend_on_the_other_rows(clickd):
    lines = click_lines(1100)
    train(clickd, clicks(250), *WIDE)
    together = clickd.predict("model", "-", input=HEADER + "".join(lines))
    backwards = clickd.predict("model", "-", input=HEADER + "".join(lines[::-1]))
    assert np.array_equal(together, backwards[::-1])
    assert clickd.predict("model", "-", input=HEADER + lines[77]).tolist() == [together[77]]

"""Periodic checkpoints and --resume: a run that is stopped ends as one that is not."""

import json
import shutil
import signal

import pytest
from made_up import HEADER, clicks, folder_content, write_logit_model
from runs import TRAIN, saved_run, sets, signal_when, start, write_files

from support.program import wait_until

RESUME = ["--out=model", "--resume"]
PIPED = ["train", "-c", "config.yaml", "-"]
EVERYTHING = [
    "--from=start",
    "--valid=valid.csv",
    "--skip-bad-rows",
    "--set=model.dropout=0.2",
    *sets(shuffle="true", shuffle_rows=50, epochs=50, precision="fp16", loss_scale=2**24),
    *sets(**{"embedding_optimizer.lr": 0.01}),
]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def stop_within_first_epoch(clickd, lines, *flags, number=signal.SIGKILL):
    """Its input stalls, so it stops at a known row. A reader takes whole buffers, which the blank
    lines fill."""
    process = start(clickd, *PIPED, *RESUME, *sets(checkpoint_every=5), *flags)
    process.stdin.write(HEADER + "".join(lines[:165]) + "\n" * 2**21)
    process.stdin.flush()
    return signal_when(
        process, lambda: saved_run(clickd.folder / "model").get("rows") == 160, number
    )


def test_a_run_that_is_killed_again_and_again_ends_as_one_that_was_not(clickd, tmp_path):
    lines = write_files(tmp_path)
    clickd.run(*PIPED, "--out=start", input=clicks(32))
    (tmp_path / "data.csv").write_text(HEADER + "".join([*lines[:9], "bad\n", *lines[9:]]))
    expected = clickd.json(*TRAIN, *EVERYTHING, "--out=whole", "--scores=expected")
    assert expected["stopped_early"]
    assert expected["steps_skipped"] > 0
    assert expected["loss_scale"] < 2**24

    words = [*TRAIN, *EVERYTHING, *RESUME, "--scores=scores", *sets(checkpoint_every=4)]
    model, last = tmp_path / "model", {}
    while not last.get("finished"):
        steps = last.get("steps", 0) + 9
        signal_when(
            start(clickd, *words),
            lambda steps=steps: saved_run(model).get("steps", 0) >= steps,
            signal.SIGKILL,
        )
        assert saved_run(model) != last
        last = saved_run(model)
    assert clickd.json(*words) == expected
    assert (tmp_path / "scores").read_text() == (tmp_path / "expected").read_text()
    assert names(model) == names(tmp_path / "whole")
    assert [path.name for path in tmp_path.glob("model*")] == ["model"]


def test_a_pipe_resumes_from_a_file_with_the_scores_of_before(clickd_on_each_device, tmp_path):
    clickd, lines = clickd_on_each_device, write_files(tmp_path, rows=200)
    expected = clickd.json(*TRAIN, "--out=whole", "--scores=expected")
    stop_within_first_epoch(clickd, lines)
    shutil.copytree(tmp_path / "model", tmp_path / "elsewhere")
    done = clickd.run("train", "data.csv", "--out=elsewhere", "--resume", "--scores=s", "--json")
    assert "at step 10, after 160 examples of epoch 1" in done.stderr
    assert json.loads(done.stdout) == expected
    assert (tmp_path / "s").read_text() == (tmp_path / "expected").read_text()


def test_the_end_of_a_pipe_after_a_signal_does_not_finish_the_run(clickd, tmp_path):
    lines = write_files(tmp_path)
    log = stop_within_first_epoch(clickd, lines, number=signal.SIGINT)
    assert "model holds step 10, and --resume goes on" in log
    assert clickd.json(*TRAIN, *RESUME) == clickd.json(*TRAIN, "--out=whole")


def stop_after_best_epoch(clickd, *flags):
    """Leaves the place at which SIGTERM found it."""
    process = start(clickd, *TRAIN, *RESUME, *flags, *sets(epochs=10**5))
    wait_until(lambda: "epoch 9:" in process.stderr.readline(), "epoch 9")
    assert "--resume goes on" in signal_when(process, lambda: True, signal.SIGTERM)
    assert process.returncode == 1
    return saved_run(clickd.folder / "model")


WATCHED = ["--valid=valid.csv", *sets(patience=10**5)]


def test_a_signal_saves_the_latest_weights_with_the_best_inside(clickd, tmp_path):
    write_files(tmp_path)
    run = stop_after_best_epoch(clickd, *WATCHED)
    flags = [*WATCHED, *sets(epochs=run["epochs"] + 2)]
    expected = clickd.json(*TRAIN, "--out=whole", *flags)
    assert clickd.json("inspect", "model/best")["digest"] == expected["digest"]
    latest = clickd.json("inspect", "model")
    assert latest["step"] == run["steps"] > expected["step"]
    assert latest["run"] == {"finished": False, "epochs": run["epochs"], "rows": run["rows"]}
    assert clickd.json(*TRAIN, *RESUME, *flags) == expected


def test_a_damaged_best_epoch_is_noticed_at_once(clickd, tmp_path):
    write_files(tmp_path)
    stop_after_best_epoch(clickd, *WATCHED)
    (tmp_path / "model/best/dense.safetensors").unlink()
    assert "best/dense.safetensors is missing" in clickd.error(
        *TRAIN, *RESUME, *WATCHED, *sets(epochs=10**5)
    )


def test_a_finished_run_resumes_to_the_same_result_or_takes_more_epochs(clickd, tmp_path):
    write_files(tmp_path)
    words = [*TRAIN, *sets(shuffle="true"), "--scores=scores"]
    first = clickd.json(*words, *RESUME)
    before = folder_content(tmp_path)
    assert clickd.json(*words, *RESUME) == first
    assert folder_content(tmp_path) == before
    more = sets(epochs=3)
    assert clickd.json(*words, *RESUME, *more) == clickd.json(*words, "--out=whole", *more)
    assert "past train.epochs" in clickd.error(*words, *RESUME, status=2)


def test_a_run_that_kept_an_earlier_epoch_takes_no_more(clickd, tmp_path):
    write_files(tmp_path)
    assert clickd.json(*TRAIN, *RESUME, *WATCHED, *sets(epochs=9))["best_epoch"] < 9
    assert "take no more" in clickd.error(*TRAIN, *RESUME, *WATCHED, *sets(epochs=10), status=2)


@pytest.mark.parametrize("finished", [False, True])
def test_other_data_or_settings_are_refused_and_change_nothing(clickd, tmp_path, finished):
    lines = write_files(tmp_path)
    flags = ["--valid=valid.csv", "--set=train.optimizer.lr=0.002"]
    stop_within_first_epoch(clickd, lines, *flags)
    if finished:
        clickd.run(*TRAIN, *RESUME, *flags)
    clickd.run(*TRAIN, "--out=other")
    before = folder_content(tmp_path / "model")

    def refusal(rows, *words):
        return clickd.error(*PIPED, *RESUME, *words, input=HEADER + "".join(rows), status=2)

    for rows in (lines[1:], lines[:100], [], [lines[1], lines[0], *lines[2:]]):
        assert "the data has changed" in refusal(rows, *flags)
    assert "train.optimizer.lr has changed" in refusal(lines, flags[0])
    assert "train.seed has changed" in refusal(lines, *flags, *sets(seed=2))
    assert "it had --valid" in refusal(lines, flags[1])
    assert "--valid has changed" in refusal(lines, "--valid=data.csv", flags[1])
    assert "did not start from this --from" in refusal(lines, *flags, "--from=other")
    if finished:
        assert "no --scores to write" in refusal(lines, *flags, "--scores=scores")
    assert folder_content(tmp_path / "model") == before


@pytest.mark.parametrize("content", [b"", bytes(640), b"\xff" * 640], ids=["cut", "0", "NaN"])
def test_damaged_scores_are_refused_by_name(clickd, tmp_path, content):
    stop_within_first_epoch(clickd, write_files(tmp_path))
    (tmp_path / "model/first-epoch.f32").write_bytes(content)
    assert "model/first-epoch.f32: " in clickd.error(*TRAIN, *RESUME)


def test_only_a_run_can_be_resumed(clickd, tmp_path):
    write_files(tmp_path)
    write_logit_model(tmp_path / "model")
    assert "without a run to resume" in clickd.error(*TRAIN, *RESUME, status=2)
    assert "other than --from" in clickd.error(*TRAIN, *RESUME, "--from=./model/", status=2)


def test_starting_from_an_unfinished_run_warns(clickd, tmp_path):
    stop_within_first_epoch(clickd, write_files(tmp_path))
    done = clickd.run("train", "data.csv", "--from=model", "--out=next", "--json")
    assert "model is of an unfinished run" in done.stderr
    assert json.loads(done.stdout)["step"] == 10 + 25


def test_an_unfinished_run_stays_until_it_is_given_up(clickd, tmp_path):
    stop_within_first_epoch(clickd, write_files(tmp_path))
    before = folder_content(tmp_path / "model")
    for flags in ([], ["--from=model"]):
        message = clickd.error(*TRAIN, "--out=model", *flags)
        assert all(part in message for part in ("unfinished run", "--resume", "--start-over"))
    assert "not both" in clickd.error(*TRAIN, *RESUME, "--start-over", status=2)
    assert "no examples" in clickd.error(*PIPED, "--out=model", "--start-over", input=HEADER)
    assert folder_content(tmp_path / "model") == before
    anew = [*TRAIN, *sets(seed=2)]
    assert clickd.json(*anew, "--out=model", "--start-over") == clickd.json(*anew, "--out=other")


def test_a_checkpoint_of_the_user_s_own_named_best_is_never_replaced(clickd, tmp_path):
    write_files(tmp_path, rows=1)
    for out in ("model", "model/best"):
        clickd.run(*TRAIN, "--out", out)
    assert "no part of a checkpoint" in clickd.error(*TRAIN, "--out=model")


def test_resuming_clears_up_after_a_crash_within_a_save(clickd, tmp_path):
    stop_within_first_epoch(clickd, write_files(tmp_path))
    (tmp_path / "model").rename(tmp_path / "model.partial-0123abcd-replaced")
    others = ["model.partial-0123abcd.mine", "model.partial-notes", "model2.partial-0123abcd"]
    for name in ["model.partial-0123abcd", *others]:
        (tmp_path / name).mkdir()
    assert "at step 10" in clickd.run(*TRAIN, *RESUME).stderr
    assert sorted(path.name for path in tmp_path.glob("model*")) == ["model", *others]

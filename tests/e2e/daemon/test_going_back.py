"""What a daemon's history must keep and drop: struck spans, rollbacks, and loads that fail late."""

import os
import subprocess

import pytest
from test_catch_up import A, B, C, replay

from support.program import wait_until
from support.traffic import BATCH, moment, offline_digest


def test_going_back_as_the_runbook_says_strikes_the_span_for_good(daemon, checkpoint):
    daemon.learn(A)
    daemon.command("save", "snapshot")
    began = moment()
    daemon.learn(B)
    daemon.command("pause")
    daemon.send(B)
    ended = moment()
    daemon.send(C)
    daemon.command("resume", "--skip", "--since", began, "--until", ended)
    daemon.wait_for(backlog=0, examples_dropped=len(B))
    daemon.command("load", "snapshot", "--catch-up")
    daemon.learn(A)
    digest = offline_digest(daemon, checkpoint, A + C + A)
    assert daemon.digest() == replay(daemon, checkpoint)["digest"] == digest
    assert daemon.command("export", "--out", "rows.jsonl")["examples"] == len(A + C + A)


def test_a_span_within_the_backlog_is_skipped_alone(daemon, checkpoint):
    daemon.command("pause")
    times = []
    for rows in (A, B, C):
        daemon.send(rows)
        times.append(moment())
    daemon.command("resume", "--skip", "--since", times[0], "--until", times[1])
    daemon.wait_for(backlog=0, examples_dropped=len(B))
    assert daemon.digest() == offline_digest(daemon, checkpoint, A + C)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("resume --skip --since 1h --until 2h", "must end after it begins"),
        ("resume --skip --until 2100-01-01", "until: that is in the future"),
        ("load absent --since 2100-01-01", "since: that is in the future"),
    ],
)
def test_impossible_spans_are_refused(daemon, words, cause):
    assert cause in daemon.command_error(*words.split())


def test_a_snapshot_after_a_rollback_replays_from_its_own_place(
    daemon, checkpoint, other_checkpoint
):
    daemon.command("load", other_checkpoint)
    daemon.learn(A)
    daemon.command("rollback")
    daemon.command("save", "snapshot")
    daemon.command("resume")
    daemon.learn(B)
    digest = offline_digest(daemon, checkpoint, B)
    assert daemon.digest() == replay(daemon, "snapshot")["digest"] == digest


def test_a_pause_commits_what_was_learned(daemon):
    step = daemon.learn(A)["step"]
    daemon.command("pause")
    daemon.wait_for(committed_step=step)
    daemon.crash_and_restart()
    assert daemon.status()["backlog"] == 0


def fail_to_save_the_state(daemon, *words):
    draft = daemon.state / "state.json.new"
    draft.mkdir()
    assert "state.json" in daemon.command_error(*words)
    draft.rmdir()


def crash_before_saving_the_state(daemon, *words):
    """Opening a pipe that nobody reads stops the load at its last step."""
    draft = daemon.state / "state.json.new"
    os.mkfifo(draft)
    command = daemon.clickd.command_line(*words, "--state", daemon.state)
    journal = daemon.state / "journal.mdb"
    digest = daemon.clickd.json("inspect", words[1])["digest"].encode()
    with subprocess.Popen(command, cwd=daemon.clickd.folder, stderr=subprocess.DEVNULL):
        wait_until(lambda: digest in journal.read_bytes(), "the marks")
        daemon.kill()
    draft.unlink()
    daemon.start()


@pytest.mark.parametrize("mishap", [fail_to_save_the_state, crash_before_saving_the_state])
def test_a_load_that_fails_at_its_last_step_changes_nothing(daemon, checkpoint, mishap):
    daemon.learn(C)
    daemon.command("save", "snapshot")
    daemon.learn(A)
    daemon.command("forget", "item", A[0]["item"])
    daemon.learn(A)
    before = daemon.digest()
    mishap(daemon, "load", "snapshot")
    assert daemon.digest() == before
    daemon.learn(B[:BATCH])
    assert replay(daemon, "snapshot")["digest"] == daemon.digest()

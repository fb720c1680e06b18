"""`load --catch-up`, `load --since` and `replay`: going through the journal again."""

import shutil

import pytest

from support import wire
from support.impressions import LONG_WINDOW, SHORT_WINDOW, close_windows, show
from support.traffic import BATCH, continuous, make_rows, moment, offline_digest, train

ROWS = make_rows(12 * BATCH)
A, B, C = (ROWS[at : at + 4 * BATCH] for at in range(0, len(ROWS), 4 * BATCH))
FLUSHING = "--set=feedback.flush_after=10ms"
NO_BREAKER = "--set=feedback.breaker.enabled=false"


def replay(daemon, checkpoint, *words):
    return daemon.command("replay", "--from", checkpoint, "--out", "replayed", *words)


def live_through_everything(daemon):
    """Partial batches, a crash, new settings, a skip, a forget, and joined impressions."""
    daemon.learn(ROWS[:21])
    daemon.command("save", "snapshot")
    daemon.learn(ROWS[21:26])
    daemon.crash_and_restart(FLUSHING, SHORT_WINDOW, "--set=train.batch_size=7")
    show(daemon, ROWS[26:60])
    daemon.wait_for(examples_learned=60)
    daemon.command("pause")
    daemon.send(ROWS[60:70])
    daemon.command("forget", "item", ROWS[0]["item"])
    daemon.command("resume", "--skip")
    daemon.restart()
    show(daemon, ROWS[70:111], first_id=100)
    return daemon.wait_for(backlog=0, impressions_waiting=0, examples_dropped=10)


def test_a_snapshot_catches_up_and_replays_to_the_live_digest(
    serve, clickd_on_each_device, checkpoint
):
    daemon = serve(clickd_on_each_device, "--from", checkpoint, FLUSHING)
    status = live_through_everything(daemon)
    live = daemon.digest()
    assert replay(daemon, checkpoint)["digest"] == live
    report = replay(daemon, "snapshot")
    assert (report["digest"], report["step"]) == (live, status["step"])
    assert (report["examples"], report["examples_left_out"]) == (
        status["examples_learned"] - 21,
        10,
    )
    loaded = daemon.command("load", "snapshot", "--catch-up")
    assert loaded["examples_caught_up"] == report["examples"]
    assert (loaded["examples_left_behind"], loaded["examples_dropped"]) == (0, 0)
    assert daemon.digest() == live
    after = daemon.learn(ROWS[111:130])
    assert after["examples_learned"] == status["examples_learned"] + 19
    live = daemon.digest()
    daemon.kill()
    assert replay(daemon, "snapshot")["digest"] == replay(daemon, checkpoint)["digest"] == live


def test_a_catch_up_under_feedback_loses_and_repeats_nothing(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, NO_BREAKER, "--set=train.batch_size=256")
    daemon.command("save", "snapshot")
    many = wire.feedback(make_rows(1000))
    for _ in range(45):
        daemon.call("SendFeedback", many)
    daemon.wait_for_status(lambda status: status["backlog"] < 256, "the learner")

    def send():
        """Loading and learning run at a low priority, so a busy machine would let it pile up."""
        daemon.wait_for_status(lambda status: status["backlog"] < 45000, "the learner")
        return daemon.call("SendFeedback", many)

    with continuous(send, threads=1) as clients:
        assert daemon.command("load", "snapshot", "--catch-up")["examples_caught_up"] > 44000
    status = daemon.wait_for_status(lambda status: status["backlog"] < 256, "the learner")
    assert status["examples_dropped"] == 0
    rows = (make_rows(1000) * (45 + len(clients.replies)))[: status["examples_learned"]]
    assert daemon.digest() == offline_digest(daemon, checkpoint, rows, "--set=train.batch_size=256")


def test_a_backlog_stays_one_and_a_replay_stops_before_it(daemon, checkpoint):
    daemon.learn(A)
    daemon.command("pause")
    daemon.send(B)
    live = daemon.digest()
    assert replay(daemon, checkpoint)["digest"] == live
    assert daemon.command("load", checkpoint, "--catch-up")["learning"] == "paused"
    assert (daemon.status()["backlog"], daemon.digest()) == (len(B), live)
    daemon.stop()
    assert replay(daemon, checkpoint)["digest"] == live
    daemon.start()
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    assert daemon.digest() == offline_digest(daemon, checkpoint, A + B)


def test_since_goes_by_when_an_impression_came(serve, clickd, checkpoint, other_checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    daemon.learn(A)
    show(daemon, B)
    cut_off = moment()
    show(daemon, C, first_id=100)
    daemon.learn(A)
    report = daemon.command("load", other_checkpoint, "--since", cut_off)
    assert (report["examples_caught_up"], report["examples_left_behind"]) == (len(A), len(A))
    close_windows(daemon)
    daemon.wait_for(backlog=0, examples_dropped=len(B))
    digest = offline_digest(daemon, other_checkpoint, A + C)
    assert daemon.digest() == replay(daemon, other_checkpoint)["digest"] == digest
    daemon.command("load", checkpoint, "--since", cut_off)
    assert daemon.digest() == offline_digest(daemon, checkpoint, A + C)


def test_another_batch_size_ends_its_catch_up_with_a_partial_batch(daemon, other_checkpoint):
    daemon.learn(A)
    daemon.restart("--set=train.batch_size=2")
    daemon.learn(B[:6])
    change = "--set=train.batch_size=32"
    daemon.command("load", other_checkpoint, "--catch-up", change)
    daemon.learn(C)
    train(daemon.clickd, A + B[:6], "--from", other_checkpoint, change, out="caught-up")
    digest = offline_digest(daemon, "caught-up", C)
    assert daemon.digest() == replay(daemon, other_checkpoint)["digest"] == digest


def test_settings_for_the_old_model_do_not_stop_a_new_one(daemon, config):
    train(daemon.clickd, A, "-c", config, "--set=model.dim=2", out="narrow")
    daemon.command("pause")
    daemon.send(A)
    daemon.restart("--set=train.batch_size=4")
    daemon.send(B)
    daemon.command("load", "narrow", "--catch-up")
    daemon.restart()
    daemon.command("resume")
    daemon.wait_for(backlog=0, problems=[])
    assert daemon.digest() == offline_digest(daemon, "narrow", A + B)


@pytest.mark.parametrize("form", ["{}", "\ufeff {}\r\n"])
def test_a_checkpoint_can_name_its_cut_off(daemon, other_checkpoint, form):
    nightly = shutil.copytree(other_checkpoint, daemon.clickd.folder / "nightly")
    daemon.learn(A)
    (nightly / "since").write_text("last night")
    assert 'since: "last night"' in daemon.command_error("load", nightly, "--catch-up")
    (nightly / "since").write_bytes(form.format(moment()).encode())
    daemon.learn(B)
    daemon.command("load", nightly, "--catch-up")
    assert daemon.digest() == offline_digest(daemon, other_checkpoint, B)


@pytest.mark.parametrize(
    ("setting", "flags", "learned"),
    [("auto", (), B + C), ("no", ("--since", "never"), C)],
    ids=["by itself", "never"],
)
def test_a_checkpoint_with_a_cut_off_catches_up_unless_told_not_to(
    serve, clickd, checkpoint, other_checkpoint, setting, flags, learned
):
    folder = clickd.folder / "watched"
    folder.mkdir()
    watch = (f"watch={folder}", "watch_every=10ms", f"catch_up={setting}")
    daemon = serve(clickd, "--from", checkpoint, *(f"--set=rollout.{each}" for each in watch))
    nightly = shutil.copytree(other_checkpoint, clickd.folder / "nightly")
    daemon.learn(A)
    (nightly / "since").write_text(moment())
    daemon.learn(B)
    nightly = nightly.rename(folder / "nightly")
    daemon.wait_for(watch_loads=1)
    daemon.learn(C)
    assert daemon.digest() == offline_digest(daemon, other_checkpoint, learned)
    caught_up = daemon.command("load", nightly, *flags)["examples_caught_up"]
    assert caught_up == (0 if flags else len(B + C))


def test_a_range_that_is_trimmed_is_an_error(serve, clickd, checkpoint, other_checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=feedback.journal_age=1ms")
    daemon.command("save", "old")
    early = moment()
    daemon.learn(A)
    daemon.command("save", "recent")
    version = daemon.wait_for(journal_bytes=0)["version"]
    daemon.restart("--from", checkpoint)
    late = moment()
    daemon.learn(B)
    for words in (
        ("load", "old", "--catch-up"),
        ("load", other_checkpoint, "--catch-up"),
        ("load", other_checkpoint, "--since", early),
        ("replay", "--from", "old", "--out", "replayed"),
        ("replay", "--from", checkpoint, "--out", "replayed"),
    ):
        assert "the journal no longer holds all of that" in daemon.command_error(*words)
    assert daemon.status()["version"] == version
    assert replay(daemon, "recent")["digest"] == daemon.digest()
    assert daemon.command("load", other_checkpoint, "--since", late)["examples_caught_up"] == len(B)


def test_a_replay_stops_at_a_time_or_leaves_a_span_out(daemon, checkpoint):
    times = []
    for rows in (A, B, C):
        daemon.learn(rows)
        times.append(moment())
    for words, rows in [
        (("--until", times[1]), A + B),
        (("--leave-out", f"{times[0]}.."), A),
        (("--leave-out", f"0..{times[0]}", "--until", times[1]), B),
        (("--leave-out", f"{times[0]}..{times[1]}"), A + C),
    ]:
        assert replay(daemon, checkpoint, *words)["digest"] == offline_digest(
            daemon, checkpoint, rows
        )
    assert "from after" in daemon.command_error(
        "replay", "--from", "replayed", "--out", "never", "--until", times[0]
    )


def test_a_replay_without_a_span_can_be_loaded_and_goes_on(daemon, checkpoint):
    daemon.learn(A)
    daemon.command("save", "snapshot")
    began = moment()
    daemon.learn(B)
    daemon.command("pause")
    daemon.send(B)
    span = f"{began}..{(ended := moment())}"
    daemon.send(C)
    replay(daemon, "snapshot", "--leave-out", span)
    daemon.send(A)
    daemon.command("load", "replayed", "--catch-up")
    daemon.command("resume", "--skip", "--until", ended)
    status = daemon.wait_for(backlog=0)
    assert status["examples_learned"] + status["examples_dropped"] == status["examples_accepted"]
    assert daemon.digest() == offline_digest(daemon, checkpoint, A + C + A)


def test_a_replay_follows_the_last_load_and_warns_of_a_later_one(
    daemon, checkpoint, other_checkpoint
):
    def warnings(start):
        words = ("replay", "--state", daemon.state, "--from", start, "--out", "replayed")
        return daemon.clickd.run(*words).stderr

    daemon.learn(A)
    daemon.command("save", "snapshot")
    middle = moment()
    daemon.learn(B)
    later = moment()
    daemon.command("load", "snapshot", "--set=train.optimizer.lr=0.1")
    daemon.learn(C)
    assert replay(daemon, "snapshot")["digest"] == daemon.digest()
    assert "loads or rollbacks" not in warnings("snapshot")
    assert "loads or rollbacks since that checkpoint: 1" in warnings(checkpoint)
    rest = replay(daemon, "snapshot", "--leave-out", f"{middle}..{later}")
    assert rest["digest"] == offline_digest(daemon, checkpoint, A + C)


def test_a_replay_needs_no_store_and_changes_no_journal(daemon, checkpoint):
    daemon.learn(A)
    daemon.kill()
    (daemon.state / "version-1.mdb").unlink()
    journal = (daemon.state / "journal.mdb").read_bytes()
    assert replay(daemon, checkpoint)["digest"] == offline_digest(daemon, checkpoint, A)
    assert (daemon.state / "journal.mdb").read_bytes() == journal


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("load a --catch-up --since 1h", "either --catch-up or --since"),
        ("load a --since yesterday", '--since: "yesterday"'),
        ("resume --until 1h", "--until goes with --skip"),
        ("resume --since 1h", "--since goes with --skip"),
        ("replay --from a --out b --leave-out 2h", "--leave-out: expected FROM..TO"),
        ("replay --from a --out b --leave-out 1h..2h", "must end after it begins"),
        ("replay --from a", "replay needs --out"),
    ],
)
def test_wrong_times_are_wrong_usage(clickd, words, cause):
    assert cause in clickd.error(*words.split(), "--state", "absent", status=2)


def test_a_folder_without_a_daemons_state_is_named(clickd, checkpoint):
    message = clickd.error("replay", "--state", "absent", "--from", checkpoint, "--out", "b")
    assert "absent is not a daemon's state folder" in message
    assert not (clickd.folder / "absent").exists()

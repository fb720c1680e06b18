"""State folders that earlier builds wrote. tests/fixtures/make_state.py tells their history.

Each must open to the scores and the digest that its own build gave. What it learns from there is
compared with `clickd train`, since releases may differ in their steps.
"""

import json
import shutil
import subprocess

import pytest
from test_forget import is_known, trim_the_journal

from support import wire
from support.checkpoint import LEAD, Checkpoint, read_manifest
from support.daemon import ANY_PORTS
from support.impressions import LONG_WINDOW, clicks, close_windows, impressions
from support.released import FIXTURES, extract, write_checked
from support.traffic import make_rows, offline_digest, train

TOLERANCE = 1e-5  # instruction sets and GPUs differ in the last bits
ROWS = make_rows(1056)
USERS = [row["user"] for row in ROWS]
WEIGHTED = "--set=data.weight=weight"


def unpack(folder, number):
    """Returns what is known of it."""
    extract(folder, number)
    return json.loads((FIXTURES / f"state-{number}.json").read_text())


def amend_state(folder, **members):
    file = folder / "state" / "state.json"
    write_checked(file, json.loads(file.read_text()) | members)


def all_kept(rows):
    return [row | {"weight": 1} for row in rows]


def half_kept(rows):
    """With the weights that a negative sample rate of 0.5 gives."""
    return [row | {"weight": 1 if row["label"] else 2} for row in rows]


def exported_users(clickd):
    lines = clickd.run("export", "--state", "state").stdout.splitlines()
    return [json.loads(line)["features"]["user"] for line in lines]


def assert_opened_whole(daemon, known):
    """Leaves the model in the checkpoint `opened`."""
    assert daemon.scores(known["rows"]) == pytest.approx(known["scores"], abs=TOLERANCE)
    assert daemon.command("save", "opened")["digest"] == known["digest"]


def assert_learned_the_backlog(daemon, last_rows):
    """That of make_state.py: a batch and a flushed one, and then batches of 8."""
    train(daemon.clickd, ROWS[48:69], "--from=opened", out="flushed")
    smaller = "--set=train.batch_size=8"
    assert daemon.digest() == offline_digest(daemon, "flushed", last_rows, smaller, WEIGHTED)


@pytest.mark.parametrize(("number", "weigh"), [(1, all_kept), (2, half_kept)])
def test_a_state_of_each_format_opens_whole_and_learns_its_backlog(
    serve, clickd_on_each_device, tmp_path, number, weigh
):
    known = unpack(tmp_path, number)
    daemon = serve(clickd_on_each_device)
    status = daemon.status()
    assert (status["learning"], status["step"], status["backlog"]) == ("paused", 2, 53)
    assert daemon.send([{"label": 1, "item": 1}], batch_id=b"first").duplicates == 1
    assert_opened_whole(daemon, known)
    daemon.command("resume")
    assert daemon.wait_for(backlog=0)["step"] == 8
    assert_learned_the_backlog(daemon, weigh(ROWS[69:101]))
    daemon.command("rollback")
    assert daemon.scores(known["rows"]) == pytest.approx(known["previous_scores"], abs=TOLERANCE)


def test_a_state_of_format_3_resumes_its_join_and_its_marks(serve, clickd_on_each_device, tmp_path):
    known = unpack(tmp_path, 3)
    kept = [row["user"] for row in ROWS[:110] if row["item"] != ROWS[0]["item"]]
    assert exported_users(clickd_on_each_device) == kept
    daemon = serve(clickd_on_each_device, LONG_WINDOW)
    stored = {"learning": "paused", "step": 2, "backlog": 68, "examples_dropped": 3}
    stored |= {"impressions_labelled": 9, "impressions_waiting": 12, "clicks_waiting": 1}
    assert (stored | {"rows_forgotten": 1}).items() <= daemon.status().items()
    assert_opened_whole(daemon, known)
    daemon.call("SendFeedback", impressions(known["rows"], [30, 0, 22]))
    daemon.call("SendFeedback", clicks([20, 21]))
    joined = {"impressions_repeated": 2, "clicks_repeated": 1, "clicks_early": 1}
    assert (joined | {"backlog": 81}).items() <= close_windows(daemon).items()
    daemon.restart(*daemon.words, "--set=feedback.flush_after=200ms")
    daemon.command("resume")
    daemon.wait_for(backlog=0, examples_dropped=3, examples_skipped=0)
    labels = [0, 1, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1]
    opened = zip(ROWS[110:122] + known["rows"][:1], labels, strict=True)
    later = half_kept(ROWS[69:110] + [row | {"label": label} for row, label in opened])
    assert_learned_the_backlog(daemon, later)
    daemon.command("rollback")
    assert daemon.scores(known["rows"]) == pytest.approx(known["previous_scores"], abs=TOLERANCE)


def test_a_forget_in_a_journal_of_format_3_outlives_its_trimming(serve, clickd, tmp_path):
    unpack(tmp_path, 3)
    daemon = serve(clickd)
    close_windows(daemon)
    daemon.command("resume", "--skip")
    daemon.wait_for(backlog=0)
    trim_the_journal(daemon)
    daemon.command("rollback")
    assert [is_known(daemon, row["item"], "item") for row in ROWS[:2]] == [False, True]


def test_a_state_of_format_5_knows_what_was_forgotten(serve, clickd, tmp_path):
    known = unpack(tmp_path, "forgotten")
    assert exported_users(clickd) == ["u2"] * 8 + ["u3"] * 8
    daemon = serve(clickd)
    assert_opened_whole(daemon, known)
    daemon.command("resume")
    daemon.wait_for(backlog=0, examples_dropped=8)
    daemon.command("rollback")
    assert [is_known(daemon, f"u{n}") for n in range(3)] == [False, False, True]

    train(clickd, [{"label": n % 2, "user": f"u{n % 3}"} for n in range(16)], "--from=opened")
    beside_the_copy = (tmp_path / "opened").rename(tmp_path / "state" / "snapshots" / "opened")
    successor = serve(clickd, "--from", beside_the_copy, state="new")
    successor.command("load", "trained")
    assert [is_known(successor, f"u{n}") for n in range(3)] == [False, False, True]


def test_a_journal_of_format_6_passes_its_checks_and_has_all_its_parts(serve, clickd, tmp_path):
    known = unpack(tmp_path, "sealed")
    rows = [{"label": n % 2, "user": f"u{n % 3}"} for n in range(48) if n % 3]
    assert exported_users(clickd) == [row["user"] for row in rows]
    daemon = serve(clickd, LONG_WINDOW)
    assert_opened_whole(daemon, known)
    assert daemon.send(rows[:1], batch_id=b"first").duplicates == 1
    daemon.call("SendFeedback", clicks([7]))
    daemon.command("resume")
    daemon.wait_for(backlog=0, examples_dropped=16, clicks_joined=1, journal_damage=0)
    assert daemon.digest() == offline_digest(daemon, "opened", rows)


def test_a_journal_that_cannot_be_raised_stays_as_it_was(serve, clickd, tmp_path):
    unpack(tmp_path, 3)
    exported = exported_users(clickd)
    no_writes = ["prlimit", "--fsize=8192", *clickd.command_line("serve", "--state=state")]
    options = {"cwd": tmp_path, "env": clickd.environment, "capture_output": True, "timeout": 60}
    refused = subprocess.run([*no_writes, *ANY_PORTS], **options)
    assert refused.returncode == 1 and b"journal.mdb: " in refused.stderr
    assert exported_users(clickd) == exported
    serve(clickd, LONG_WINDOW).wait_for(backlog=68, impressions_waiting=12, problems=[])


@pytest.mark.parametrize("number", [1, 2])
def test_an_earlier_journal_is_exported_replayed_and_caught_up_on(serve, clickd, tmp_path, number):
    unpack(tmp_path, number)
    untouched = shutil.copytree(tmp_path / "state", tmp_path / "untouched")
    before = {file: file.read_bytes() for file in untouched.glob("*.mdb")}
    assert len(before) > 1
    assert exported_users(clickd) == USERS[:101]
    daemon = serve(clickd)
    daemon.command("save", "paused")
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    assert daemon.command("load", "paused", "--catch-up")["examples_caught_up"] == 53
    done = clickd.run("replay", "--state=untouched", "--from=paused", "--out=b", "--until=0s")
    assert daemon.digest() in done.stdout
    assert "an earlier clickd made loads or rollbacks" in done.stderr
    assert [file.name for file in before if file.read_bytes() != before[file]] == []


def test_an_earlier_journal_that_was_trimmed_knows_what_it_lacks(serve, clickd, tmp_path):
    known = unpack(tmp_path, "2-trimmed")
    assert exported_users(clickd) == USERS[32:69]
    assert "no longer holds all" in clickd.error("export", "--state=state", "--since=0")
    amend_state(tmp_path, paused=True)
    daemon = serve(clickd)
    assert_opened_whole(daemon, known)
    daemon.command("resume")
    daemon.wait_for(examples_accepted=69, examples_learned=64, backlog=5)
    assert daemon.digest() == offline_digest(daemon, "opened", ROWS[32:64])
    assert "no longer holds all" in daemon.command_error("export", "--since=0")


def test_feedback_from_at_once_is_learned_by_its_final_labels(serve, clickd, tmp_path):
    extract(tmp_path, "at-once")
    assert exported_users(clickd) == USERS[:1024]
    daemon = serve(clickd, LONG_WINDOW)
    before = daemon.wait_for(learning="paused", impressions_waiting=32)
    daemon.command("save", "paused")
    late = [row["label"] for row in ROWS].index(0, 1024)
    daemon.call("SendFeedback", clicks([late]))
    rows = [row | {"label": 1} if at == late else row for at, row in enumerate(ROWS)]
    close_windows(daemon)
    daemon.command("resume")
    status = daemon.wait_for(backlog=0, examples_dropped=0, examples_skipped=0, problems=[])
    assert status["examples_learned"] - before["examples_learned"] == len(rows)
    assert exported_users(clickd) == USERS
    expected = offline_digest(daemon, "paused", half_kept(rows), WEIGHTED)
    assert daemon.digest() == expected
    assert daemon.command("replay", "--from=paused", "--out=replayed")["digest"] == expected
    loaded = daemon.command("load", "paused", "--catch-up")
    assert (loaded["examples_caught_up"], loaded["examples_dropped"]) == (len(rows), 0)
    assert (loaded["gate"]["verdict"], loaded["gate"]["examples"]) == ("passed", len(rows))
    assert daemon.digest() == expected


def test_a_skip_drops_each_impression_from_at_once_one_time(serve, clickd, tmp_path):
    extract(tmp_path, "at-once")
    daemon = serve(clickd, LONG_WINDOW)
    before = daemon.status()["examples_learned"]
    daemon.command("resume", "--skip")
    daemon.wait_for(backlog=0, examples_dropped=1024)
    close_windows(daemon)
    daemon.wait_for(backlog=0, examples_dropped=len(ROWS), examples_learned=before)


def test_a_store_with_pending_rows_keeps_them(serve, clickd, tmp_path):
    known = unpack(tmp_path, "pending")
    daemon = serve(clickd)
    stored = {"learning": "paused", "step": 1, "backlog": 0, "rows": 33_000}
    assert stored.items() <= daemon.status().items()
    assert_opened_whole(daemon, known)
    assert known["scores"][0] == known["scores"][1] > known["scores"][2]
    assert clickd.json("inspect", "opened")["rows"] == 33_000
    daemon.crash_and_restart()
    assert daemon.digest() == known["digest"]


def test_a_store_of_format_3_has_its_leads_scales_and_pace(serve, clickd_on_each_device, tmp_path):
    known = unpack(tmp_path, "averaged")
    daemon = serve(clickd_on_each_device)
    assert_opened_whole(daemon, known)
    opened = Checkpoint.read(tmp_path / "opened")
    assert opened.pace == known["pace"] and opened.pace["unfilled"] > 0
    assert any(values.any() for name, values in opened.tensors.items() if name.endswith(LEAD))
    prices = sum(row["price"] is not None for row in ROWS[:165])
    assert opened.tensors["dense/numbers.count"].tolist() == [prices]
    daemon.command("resume")
    daemon.wait_for(backlog=0)
    assert daemon.digest() == offline_digest(daemon, "opened", half_kept(ROWS[165:197]), WEIGHTED)


def test_a_store_of_format_4_hides_the_rows_of_its_older_run(serve, clickd, tmp_path):
    known = unpack(tmp_path, "runs")
    daemon = serve(clickd)
    assert_opened_whole(daemon, known)
    *_, kept, removed, never_seen = known["scores"]
    assert kept != removed == never_seen
    assert clickd.json("inspect", "opened")["rows"] == 299
    assert "rewriting" not in daemon.log


def test_a_config_that_names_no_transform_keeps_the_stored_one(serve, clickd):
    model = FIXTURES / "checkpoint-1" / "model"
    features = read_manifest(model)["settings"]["features"]
    unnamed = [{key: value for key, value in f.items() if key != "transform"} for f in features]
    daemon = serve(clickd, "--from", model)
    daemon.restart(*daemon.words, f"--set=features={json.dumps(unnamed)}")
    assert "the config" not in daemon.log
    assert daemon.digest() == read_manifest(model)["digest"]


def test_a_model_of_the_first_release_is_described_with_all_its_settings(serve, clickd):
    model = FIXTURES / "checkpoint-1" / "model"
    daemon = serve(clickd, "--from", model)

    def described():
        request = wire.MESSAGES["clickd.v1.DescribeRequest"]()
        return json.loads(daemon.call("Describe", request).settings_json)

    assert described() == clickd.json("inspect", model)["settings"]
    daemon.command("load", model, "--set=model.dropout=0.5")
    assert described()["model"]["dropout"] == 0.5


def test_a_state_of_a_later_format_is_refused(clickd, tmp_path):
    unpack(tmp_path, 2)
    amend_state(tmp_path, format=1000)
    message = clickd.error("serve", "--state", "state", *ANY_PORTS, timeout=120)
    assert "state.json" in message
    assert "1000" in message

"""`clickd forget`."""

import json

import pytest
from test_export import brief, export, exported

from support import wire
from support.impressions import LONG_WINDOW, close_windows, show
from support.traffic import BATCH, json_event, make_rows, moment, offline_digest, train

ROWS = [row | {"user": f"u{n % 3}"} for n, row in enumerate(make_rows(4 * BATCH))]
OTHERS = [row | {"user": "u9"} for row in ROWS]
SHARED = """\
name: shop
features:
  - {name: user, type: id, table: people}
  - {name: friends, type: sequence, table: people, max_length: 2}
  - {name: item, type: id}
model: {dim: 2, hidden: [2]}
train: {batch_size: 16}
"""


def is_known(daemon, user, feature="user"):
    """Whether it scores otherwise than no id at all."""
    return daemon.scores([{feature: user}]) != daemon.scores([{feature: None}])


def trim_the_journal(daemon):
    words = daemon.words
    daemon.restart(*words, "--set=feedback.journal_age=1ms")
    daemon.wait_for(journal_bytes=0)
    daemon.restart(*words)


def without(rows, user):
    return [row for row in rows if row["user"] != user]


def train_model(clickd, config, rows, out):
    (clickd.folder / "model.yaml").write_text(config)
    train(clickd, rows, "-c", "model.yaml", out=out)
    return out


def test_ids_are_forgotten_at_once_and_for_good_even_while_paused(daemon_on_each_device):
    daemon = daemon_on_each_device
    rows = daemon.learn(ROWS)["rows"]
    daemon.command("pause")
    daemon.send(OTHERS)
    report = daemon.command("forget", "user", "u0", "u1", "nobody")
    assert report == {"ids": 3, "rows_forgotten": 2}
    for _ in range(2):
        assert [is_known(daemon, user) for user in ("u0", "u1", "u2")] == [False, False, True]
        assert daemon.scores([{"user": "u0"}]) == daemon.scores([{"user": "nobody"}])
        status = daemon.status()
        assert (status["rows"], status["rows_forgotten"]) == (rows - 2, 2)
        daemon.crash_and_restart()
    assert daemon.command("save", "saved")["rows"] == rows - 2


def test_a_forget_within_a_partial_batch_is_replayed_at_its_place(daemon, checkpoint):
    daemon.send(ROWS[:40])
    daemon.wait_for(examples_learned=32)
    daemon.command("forget", "user", "u0")
    assert not is_known(daemon, "u0")
    status = daemon.learn(ROWS[40:] + ROWS[:3])
    assert (status["step"], status["examples_dropped"]) == (24, 3)
    assert is_known(daemon, "u0")
    replayed = daemon.command("replay", "--from", checkpoint, "--out", "replayed")
    assert replayed["digest"] == daemon.digest()


def test_no_load_or_rollback_brings_a_forgotten_id_back(daemon):
    daemon.learn(ROWS)
    daemon.command("save", "before")
    daemon.command("load", "before")
    daemon.command("forget", "user", "u0")
    daemon.learn(OTHERS)
    for words in (("rollback",), ("load", "before"), ("load", "before", "--catch-up")):
        daemon.command(*words)
        assert (is_known(daemon, "u0"), is_known(daemon, "u1")) == (False, True)
        replayed = daemon.command("replay", "--from", "before", "--out", "replayed")
        assert words == ("rollback",) or replayed["digest"] == daemon.digest()


def test_it_stays_forgotten_once_the_journal_is_trimmed(daemon, clickd, checkpoint):
    train(clickd, ROWS, "--from", checkpoint, out="offline")
    daemon.learn(ROWS)
    daemon.command("save", "before")
    daemon.command("load", "before")
    daemon.command("forget", "user", "u0")
    daemon.learn(OTHERS)
    trim_the_journal(daemon)
    for words in (
        ("rollback",),
        ("load", "before"),
        ("load", "before", "--since", "0s"),
        ("load", "offline"),
    ):
        daemon.command(*words)
        daemon.crash_and_restart()
        assert (is_known(daemon, "u0"), is_known(daemon, "u1")) == (False, True)
    daemon.command("resume")
    daemon.learn(OTHERS)
    assert daemon.command("replay", "--from=offline", "--out=again")["digest"] == daemon.digest()


def test_the_list_does_not_hold_an_ids_text(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--set=rollout.snapshot_every=1h")
    daemon.command("forget", "user", "ann@example.com")
    daemon.stop()
    files = [path for path in daemon.state.rglob("*") if path.is_file()]
    assert any(path.name.startswith("forgotten-") for path in files)
    assert not any(b"ann@example" in path.read_bytes() for path in files)


def test_a_replay_brings_it_back_neither_from_before_nor_from_the_backlog(daemon, checkpoint):
    daemon.learn(ROWS)
    early = moment()
    daemon.learn(OTHERS)
    daemon.command("pause")
    daemon.send(ROWS)
    ahead = daemon.command("replay", "--from", checkpoint, "--out=ahead", "--until", moment())
    daemon.command("forget", "user", "u0")
    daemon.command("replay", "--from", checkpoint, "--out=early", "--until", early)
    probe = daemon.clickd.folder / "probe.csv"
    probe.write_text("price,user,item,tags\n1,u0,,\n1,,,\n1,u1,,\n")
    forgotten, nobody, other = daemon.clickd.predict("early", probe)
    assert forgotten == nobody != other
    assert daemon.command("load", "ahead", "--catch-up")["rows"] == ahead["rows"] - 1
    assert not is_known(daemon, "u0")


def test_waiting_feedback_does_not_teach_it_again_but_new_feedback_does(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, LONG_WINDOW)
    daemon.command("save", "snapshot")
    daemon.command("pause")
    daemon.send(ROWS[:24])
    show(daemon, ROWS[24:48])
    daemon.command("forget", "user", "u0")
    daemon.crash_and_restart()
    daemon.command("resume")
    close_windows(daemon)
    daemon.wait_for(backlog=0, examples_dropped=16)
    assert not is_known(daemon, "u0")
    kept = without(ROWS[:48], "u0")
    assert daemon.digest() == offline_digest(daemon, checkpoint, kept)
    daemon.learn(ROWS[48:])
    daemon.command("save", "returned")
    live = daemon.digest()
    assert is_known(daemon, "u0")
    assert exported(daemon) == brief(kept + ROWS[48:])
    for name in ("snapshot", "returned"):
        daemon.command("load", name, "--catch-up")
        assert daemon.digest() == live


@pytest.mark.parametrize(
    ("features", "columns"),
    [
        ("{name: user, type: id, table: persons, hash_size: 1000}", ["user"]),
        ("{name: USER, type: id, verbatim: true}", ["USER"]),
        ("{name: friends, type: ids}, {name: user, type: id}", ["friends", "user"]),
        ("{name: viewer, type: id, table: people}", ["viewer"]),
    ],
)
def test_it_reaches_a_model_with_other_tables(serve, clickd, features, columns):
    users = ["1.50", "u1"]
    rows = [{"label": n % 2} | dict.fromkeys(columns, users[n % 2]) for n in range(BATCH)]
    other = f"name: shop\nfeatures: [{features}]\nmodel: {{dim: 2, hidden: [2]}}"
    train_model(clickd, other, rows, "other")
    (clickd.folder / "shared.yaml").write_text(SHARED)
    daemon = serve(clickd, "-c", "shared.yaml", "--cold-start")
    daemon.command("forget", "friends", users[0])
    daemon.command("load", "other")
    for name in columns:
        assert [is_known(daemon, user, name) for user in users] == [False, True]


def test_more_rows_than_a_buffer_holds_are_removed_from_a_checkpoint(serve, clickd, config):
    users = [f"u{n}" for n in range(6000)]
    rows = [OTHERS[n % BATCH] | {"user": user} for n, user in enumerate(users)]
    held = train(clickd, rows, "-c", config, "--set=train.batch_size=500")["rows"]
    daemon = serve(clickd, "-c", config, "--cold-start", "--set=runtime.cache_size=64KiB")
    for at in range(0, len(users), 500):
        daemon.admin("Forget", feature="user", ids=users[at : at + 500])
    assert daemon.command("load", "trained")["rows"] == held - len(users)


def test_an_export_leaves_out_its_earlier_events_however_they_hold_it(serve, clickd):
    (clickd.folder / "shared.yaml").write_text(SHARED)
    daemon = serve(clickd, "-c", "shared.yaml", "--cold-start")
    daemon.command("pause")
    holding = [
        {"user": 100000},
        {"user": "1e+05"},
        {"User": "100000.00"},
        {"user": "ann", "friends": []},
        {"friends": ["ann", "a", "b", "c"]},
        {"friends": "a|ann"},
        {"friends": "['a', 'ann']"},
    ]
    others = [{"item": 100000}, {"user": "ann|b"}, {"user": "Ann"}, {"item": 1, "note": "ann"}]
    for features in holding + others:
        event = json.dumps({"label": 1, "features": features})
        assert daemon.post("/v1/feedback", event)[0] == 200
    for context, candidates in [
        ([wire.Column(name="user", tokens=[b"ann"])], [wire.Column(name="item", ids=[1, 2])]),
        ([], [wire.Column(name="friends", numbers=[5, 1e5, 6], lengths=[2, 1])]),
    ]:
        sent = wire.Feedback(rows=2, labels=[0, 1], context=context, candidates=candidates)
        daemon.call("SendFeedback", sent)
    daemon.command("forget", "user", "ann", "1.0E5")
    daemon.send([{"label": 0, "user": "ann"}])
    daemon.stop()
    found = [event["features"] for event in export(daemon)[0]]
    assert [{name: value for name, value in row.items() if value} for row in found] == [
        *others,
        {"friends": [6]},
        {"user": "ann"},
    ]


def test_an_id_that_only_shares_a_hashed_row_keeps_its_events(serve, clickd):
    config = "name: shop\nfeatures: [{name: user, type: id, hash_size: 2}]\ntrain: {batch_size: 16}"
    (clickd.folder / "hashed.yaml").write_text(config)
    daemon = serve(clickd, "-c", "hashed.yaml", "--cold-start")
    rows = [{"label": n % 2, "user": f"u{n}"} for n in range(BATCH + 1)]
    daemon.command("pause")
    daemon.send(rows)
    daemon.command("forget", "user", "u3")
    daemon.command("resume")
    daemon.wait_for(examples_learned=BATCH, examples_dropped=1)
    assert exported(daemon) == brief(without(rows, "u3"))


def test_a_new_state_folder_takes_the_list_from_beside_its_snapshot(serve, clickd, checkpoint):
    train(clickd, ROWS, "--from", checkpoint, out="offline")
    snapshots = ("--set=rollout.snapshot_every=1h", "--set=rollout.snapshot_folder=snapshots")
    daemon = serve(clickd, "--from", "offline", *snapshots)
    snapshot = daemon.wait_for(snapshots_taken=1)["snapshot"]["path"]
    daemon.command("forget", "user", "u0")
    daemon.kill()
    (clickd.folder / "newest").symlink_to(snapshot)
    [copy] = (clickd.folder / "snapshots").glob("forgotten-*")
    whole = copy.read_bytes()
    copy.write_bytes(whole[:-1])
    words = daemon.serve_words("--from=newest")
    complaint = clickd.error(*(clickd.folder / "new" if w == daemon.state else w for w in words))
    assert f"{copy.name}: it is damaged" in complaint
    copy.write_bytes(whole)
    successor = serve(clickd, "--from=newest", state="new")
    for _ in range(2):
        assert (is_known(successor, "u0"), is_known(successor, "u1")) == (False, True)
        successor.command("load", "offline")


def test_feedback_that_waits_in_redis_does_not_teach_it_again(serve, clickd, checkpoint, redis):
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url)
    event, count = json_event(ROWS[0]), 1000 * BATCH  # it takes many reads
    script = "for _ = 1, ARGV[2] do redis.call('RPUSH', KEYS[1], ARGV[1]) end"
    redis("EVAL", script, 1, "clickd:{shop}:queue", event, count)
    daemon.admin("Forget", feature="user", ids=["u0"])
    assert daemon.status()["examples_accepted"] == count
    daemon.wait_for(backlog=0)
    assert not is_known(daemon, "u0") and export(daemon)[0] == []


def test_without_its_redis_it_forgets_and_asks_to_be_repeated(serve, clickd, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--redis", f"unix://{clickd.folder}/absent")
    daemon.learn(ROWS)
    assert "repeat this later" in daemon.command_error("forget", "user", "u0")
    assert not is_known(daemon, "u0") and is_known(daemon, "u1")


def test_a_wrong_feature_forgets_nothing(daemon):
    daemon.learn(ROWS)
    assert 'nearest feature that takes ids is "user"' in daemon.command_error("forget", "usr", "u0")
    assert "price is a number" in daemon.command_error("forget", "price", "1")
    assert daemon.command_error("forget", "user", "u0", "")
    assert is_known(daemon, "u0")

"""`clickd forget`."""

from support.traffic import BATCH, make_rows

ROWS = [row | {"user": f"u{n % 3}"} for n, row in enumerate(make_rows(4 * BATCH))]
OTHERS = [row | {"user": "u9"} for row in ROWS]


def is_known(daemon, user):
    return daemon.predict([{"user": user}]).unknown_ids == 0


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
    assert daemon.learn(ROWS[40:])["step"] == 24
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


def test_a_wrong_feature_forgets_nothing(daemon):
    daemon.learn(ROWS)
    assert 'nearest feature that takes ids is "user"' in daemon.command_error("forget", "usr", "u0")
    assert "price is a number" in daemon.command_error("forget", "price", "1")
    assert daemon.command_error("forget", "user", "u0", "")
    assert is_known(daemon, "u0")

"""What SendFeedback accepts, and when it is learned."""

import math

from support import wire
from support.traffic import BATCH, make_rows, offline_digest, train
from support.wire import Column, Feedback

ROWS = make_rows(4 * BATCH)


def test_batches_do_not_depend_on_how_rows_were_split_into_calls(daemon_on_each_device, checkpoint):
    daemon = daemon_on_each_device
    for start, end in ((0, 1), (1, 1), (1, 40), (40, 41), (41, 64)):
        assert daemon.send(ROWS[start:end]).accepted == end - start
    assert daemon.wait_for(backlog=0)["step"] == 24
    assert daemon.digest() == offline_digest(daemon, checkpoint, ROWS)


def test_a_context_column_is_learned_for_every_row(daemon, checkpoint):
    shared = {"user": "u1", "tags": ["t1", "t2"]}
    own = [{key: row[key] for key in ("label", "price", "item")} for row in ROWS]
    daemon.send(own, context=wire.columns([shared]))
    daemon.wait_for(backlog=0)
    assert daemon.digest() == offline_digest(daemon, checkpoint, [row | shared for row in own])


def test_weights_count_as_they_do_in_a_file(daemon_on_each_device, checkpoint):
    daemon = daemon_on_each_device
    weighted = [row | {"weight": 1 if row["label"] else 10} for row in ROWS]
    daemon.learn(weighted)
    digest = daemon.digest()
    assert digest == offline_digest(daemon, checkpoint, weighted, "--set=data.weight=weight")
    assert digest != offline_digest(daemon, checkpoint, ROWS)


def test_a_retry_is_not_learned_again_even_after_a_crash(daemon, checkpoint):
    def counts(rows, batch_id):
        reply = daemon.send(rows, batch_id=batch_id)
        return reply.accepted, reply.duplicates

    assert counts(ROWS[:32], b"a") == (32, 0)
    assert counts(ROWS[:32], b"a") == (0, 32)
    daemon.crash_and_restart()
    assert counts(ROWS[:32], b"a") == (0, 32)
    assert counts(ROWS[32:], b"a\0") == (32, 0)
    daemon.wait_for(examples_learned=64, examples_duplicate=64, backlog=0)
    assert daemon.digest() == offline_digest(daemon, checkpoint, ROWS)


def test_a_refused_call_does_not_use_up_its_batch_id(daemon):
    assert wire.refusal(daemon.send, [ROWS[0] | {"label": 2}], batch_id=b"a")
    assert daemon.send(ROWS[:1], batch_id=b"a").accepted == 1


def test_cancelled_calls_that_are_retried_count_once(daemon):
    send = wire.method(daemon.channel, "clickd.v1.Predictor/SendFeedback")
    messages = [wire.feedback(ROWS, batch_id=b"%d" % number) for number in range(40)]
    calls = [send.future(message) for message in messages]
    calls[0].result()
    for call in calls:
        call.cancel()
    for message in messages:
        send(message)
    assert daemon.wait_for(backlog=0)["examples_learned"] == 40 * len(ROWS)


def two_rows(**fields):
    return Feedback(**{"rows": 2, "candidates": [Column(name="item", ids=[1, 2])]} | fields)


BAD_PRICE = [Column(name="price", tokens=[b"1", b"x"])]
BAD_FEEDBACK = [
    (two_rows(), "INVALID_ARGUMENT", "0 labels for 2 rows"),
    (two_rows(labels=[1]), "INVALID_ARGUMENT", "1 labels for 2 rows"),
    (two_rows(labels=[1, 0.5]), "INVALID_ARGUMENT", 'row 1: label: "0.5" is not a label'),
    (two_rows(labels=[1, math.nan]), "INVALID_ARGUMENT", "row 1: label: the label is missing"),
    (two_rows(labels=[1, 0], weights=[1]), "INVALID_ARGUMENT", "1 weights for 2 rows"),
    (two_rows(labels=[1, 0], weights=[1, -1]), "INVALID_ARGUMENT", "row 1: weight: -1 is not"),
    (two_rows(labels=[1, 0], weights=[math.inf, 1]), "INVALID_ARGUMENT", "row 0: weight: inf"),
    (two_rows(labels=[1, 0], candidates=BAD_PRICE), "INVALID_ARGUMENT", "row 1: feature price"),
    (two_rows(labels=[1, 0], candidates=[]), "INVALID_ARGUMENT", "none of the model's features"),
    (two_rows(labels=[1, 0], model="news"), "NOT_FOUND", '"news"'),
    (two_rows(impression_ids=[b"a"]), "INVALID_ARGUMENT", "1 impression_ids for 2 rows"),
    (two_rows(impression_ids=[b"a", b""]), "INVALID_ARGUMENT", "impression_ids: id 1 is empty"),
    (two_rows(impression_ids=[b"a", b"b"], labels=[1, 0]), "INVALID_ARGUMENT", "not both"),
    (two_rows(impression_ids=[b"a", b"b"], candidates=BAD_PRICE), "INVALID_ARGUMENT", "row 1"),
    (two_rows(click_ids=[b"a", b"b"]), "INVALID_ARGUMENT", "0 labels for 2 rows"),
    (Feedback(click_ids=[b"a", b""]), "INVALID_ARGUMENT", "click_ids: id 1 is empty"),
]


def test_bad_feedback_is_refused_whole_and_counted(daemon, checkpoint):
    for message, expected_code, expected_text in BAD_FEEDBACK:
        code, text = wire.refusal(daemon.call, "SendFeedback", message)
        assert code == expected_code, text
        assert expected_text in text
    status = daemon.learn(ROWS)
    assert (status["examples_accepted"], status["events_rejected"]) == (64, len(BAD_FEEDBACK))
    assert daemon.digest() == offline_digest(daemon, checkpoint, ROWS)


def test_extreme_numbers_are_learned_or_refused_by_value(serve, clickd_on_each_device, config):
    config = config.read_text().replace("type: number", "type: number, transform: none")
    (clickd_on_each_device.folder / "raw.yaml").write_text(config)
    daemon = serve(clickd_on_each_device, "-c", "raw.yaml", "--cold-start")
    assert "5e+19" in wire.refusal(daemon.send, [ROWS[0] | {"price": 5e19}])[1]
    daemon.learn([row | {"price": price} for row in ROWS[:16] for price in (1e-30, 1e15)])
    assert all(0 <= score <= 1 for score in daemon.scores(ROWS))
    assert daemon.digest() == daemon.clickd.json("inspect", "saved")["digest"]


def test_by_default_any_float_is_learned(daemon_on_each_device, checkpoint):
    daemon, prices = daemon_on_each_device, (-3e38, 1e-38, 5e19, 3e38)
    rows = [row | {"price": price} for row in ROWS[:16] for price in prices]
    assert daemon.learn(rows)["steps_skipped"] == 0
    assert all(0.01 < score < 0.99 for score in daemon.scores(rows + ROWS))
    assert daemon.digest() == offline_digest(daemon, checkpoint, rows)


def test_a_partial_batch_waits_when_nothing_flushes_it(daemon):
    daemon.send(ROWS[: BATCH + 1])
    daemon.wait_for(examples_learned=BATCH, backlog=1)
    daemon.restart()
    assert daemon.learn(ROWS[BATCH + 1 :])["step"] == 24


def test_flushed_batches_are_replayed_as_they_were_closed(serve, clickd_on_each_device, checkpoint):
    clickd = clickd_on_each_device
    daemon = serve(clickd, "--from", checkpoint, "--set=feedback.flush_after=20ms")
    train(clickd, ROWS[:17], "--from", checkpoint, out="first")
    expected = train(clickd, ROWS[17:20], "--from", "first")["digest"]
    assert daemon.learn(ROWS[:17])["step"] == 22
    status = daemon.learn(ROWS[17:20])
    assert (status["step"], status["committed_step"]) == (23, 20)
    daemon.crash_and_restart("--from", checkpoint)  # with no clock that could flush again
    daemon.wait_for(backlog=0, step=23)
    assert daemon.digest() == expected


def test_feed_names_the_bad_line_and_what_was_sent(daemon, tmp_path):
    lines = ["label,price,user,item,tags"] + ["1,2,u1,3,t1"] * 300 + ["1,x,u1,3,t1"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    message = daemon.clickd.error("feed", "a.csv", "--server", daemon.address)
    assert "a.csv:302: column price" in message
    assert f"the first {daemon.status()['examples_accepted']} examples were sent" in message

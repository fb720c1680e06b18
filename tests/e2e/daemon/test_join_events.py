"""What impressions and clicks may carry, what is refused, and what a restart or a load changes."""

import json
import time
from functools import partial

import pytest

from support import wire
from support.click_stream import join_counts
from support.impressions import (
    LONG_WINDOW,
    SHORT_WINDOW,
    clicked_ids,
    clicks,
    close_windows,
    id_bytes,
    impressions,
    json_click,
    json_impression,
    show,
)
from support.traffic import BATCH, make_rows, train

QUEUE, REJECTED = "clickd:{shop}:queue", "clickd:{shop}:rejected"
ROWS = make_rows(4 * BATCH)
IDS = range(len(ROWS))
CLICKED = clicked_ids(ROWS, IDS)


@pytest.fixture
def start(serve, clickd, checkpoint):
    no_breaker = "--set=feedback.breaker.enabled=false"
    return partial(serve, clickd, "--from", checkpoint, LONG_WINDOW, no_breaker)


def send(daemon, message):
    reply = daemon.call("SendFeedback", message)
    return reply.accepted, reply.duplicates


def assert_learns(daemon, rows, checkpoint, *words):
    daemon.wait_for(examples_learned=len(rows), backlog=0)
    assert daemon.digest() == train(daemon.clickd, rows, "--from", checkpoint, *words)["digest"]


def test_a_retry_with_a_batch_id_does_not_reach_the_join(start, checkpoint):
    daemon = start()
    shown, clicked = impressions(ROWS, IDS, batch_id=b"i"), clicks(CLICKED, batch_id=b"c")
    assert [send(daemon, shown), send(daemon, clicked)] == [(len(ROWS), 0), (len(CLICKED), 0)]
    daemon.crash_and_restart()
    assert [send(daemon, shown), send(daemon, clicked)] == [(0, len(ROWS)), (0, len(CLICKED))]
    status = close_windows(daemon)
    assert join_counts(status) == {"impressions_labelled": len(ROWS), "clicks_joined": len(CLICKED)}
    assert status["examples_duplicate"] == len(ROWS)
    assert send(daemon, shown) == (0, len(ROWS))
    assert_learns(daemon, ROWS, checkpoint)


def test_weights_context_and_the_sample_rate_are_those_of_the_impression(start, checkpoint):
    daemon = start("--set=feedback.negative_sample_rate=0.25")
    rows = [row | {"user": "u7", "weight": 1 + number % 3} for number, row in enumerate(ROWS)]
    candidates = [{key: row[key] for key in row if key != "user"} for row in rows]
    send(daemon, impressions(candidates, IDS, context=[wire.token_column("user", ["u7"])]))
    daemon.restart(*daemon.words, "--set=feedback.negative_sample_rate=0.5")
    send(daemon, clicks(CLICKED))
    close_windows(daemon)
    settings = ("--set=data.weight=weight", "--set=data.negative_sample_rate=0.25")
    assert_learns(daemon, rows, checkpoint, *settings)


def test_an_impression_is_learned_with_its_own_value_of_a_fixed_feature(serve, clickd):
    config = clickd.folder / "fixed.yaml"
    features = "[{name: user, type: id}, {name: item, type: id, serve_as: 1}]"
    config.write_text(f"features: {features}\ntrain: {{batch_size: {BATCH}}}")
    daemon = serve(clickd, "-c", config, "--cold-start", SHORT_WINDOW)
    show(daemon, ROWS)
    daemon.wait_for(examples_learned=len(ROWS))
    assert daemon.digest() == train(clickd, ROWS, "-c", config)["digest"]


def test_clicks_may_come_beside_labelled_rows_or_be_counted_as_rows(start, checkpoint):
    daemon = start()
    labelled = make_rows(BATCH, seed=2)
    send(daemon, impressions(ROWS, IDS))
    assert send(daemon, wire.feedback(labelled, click_ids=id_bytes(CLICKED[:2]))) == (BATCH + 2, 0)
    assert send(daemon, clicks(CLICKED[2:], rows=len(CLICKED) - 2)) == (len(CLICKED) - 2, 0)
    close_windows(daemon)
    assert_learns(daemon, labelled + ROWS, checkpoint)


def test_a_bad_message_is_refused_whole(start):
    daemon = start()
    two, click = ROWS[:2], id_bytes([9])
    cases = [
        (impressions(two, [1, 2], labels=[0, 1]), "give labels or impression_ids, not both"),
        (impressions(two, [1]), "there are 1 impression_ids for 2 rows"),
        (impressions([], [1]), "there are 1 impression_ids for 0 rows"),
        (impressions(two, [1, ""], click_ids=click), "impression_ids: id 1 is empty"),
        (clicks([1, 2, ""]), "click_ids: id 2 is empty"),
        (clicks(range(65537)), "there are 65537 click_ids; a message may have at most 65536"),
        (clicks([1, 2], rows=2, candidates=wire.columns(two)), "labels"),
        (clicks([1, 2], candidates=wire.columns(two)), "has 2 lengths, not 0"),
        (impressions(two, [1, 2], context=[wire.token_column("price", ["x"])]), "price"),
        (impressions([two[0] | {"price": "x"}], [1], click_ids=click), "price"),
        (impressions([two[0] | {"weight": -1}], [1]), "weight"),
        (impressions([{"colour": 1}], [1]), "feature"),
    ]
    for message, reason in cases:
        code, details = wire.refusal(send, daemon, message)
        assert code == "INVALID_ARGUMENT" and reason in details, details
    status = daemon.status()
    assert (join_counts(status), status["events_rejected"]) == ({}, len(cases))


def test_bad_json_events_are_rejected_and_a_number_is_its_text(start, redis):
    daemon = start("--redis", redis.url)
    features = {"features": {"item": 1}}
    cases = [
        (features | {"impression": 1, "label": 1}, 'give "label" or "impression", not both'),
        (features | {"click": 1, "label": 1}, 'give "label" or "click", not both'),
        (features | {"impression": ""}, "impression: the id is empty"),
        ({"click": None}, "click: the id is empty"),
        ({"click": 1.5}, "a string or an integer"),
        ({"impression": 1}, "feature"),
        (features | {"impression": "a", "click": 1}, '"click" is the id of the impression'),
    ]
    good = [json_impression(ROWS[0], 17), json_click("17"), json_impression(ROWS[1], 2, click=2)]
    redis("RPUSH", QUEUE, *(json.dumps(event) for event, _ in cases), *good)
    status = daemon.wait_for(clicks_joined=2, events_rejected=len(cases))
    assert join_counts(status) == {"impressions_waiting": 2, "clicks_joined": 2}
    for entry, (_, reason) in zip(redis.entries(REJECTED), cases, strict=True):
        assert reason in entry["reason"].decode()
    send(daemon, clicks([17]))
    assert daemon.status()["clicks_repeated"] == 1


def test_the_last_row_of_the_largest_message_gets_its_own_label(start, checkpoint):
    daemon = start("--set=train.batch_size=8192")
    rows = [{"label": int(n == 65535), "price": 1, "user": 1, "item": n % 7} for n in range(65536)]
    show(daemon, rows)
    close_windows(daemon)
    rows = [row | {"tags": []} for row in rows]
    assert_learns(daemon, rows, checkpoint, "--set=train.batch_size=8192")


def test_a_restart_leaves_senders_a_window_however_old_the_impressions_are(start):
    """A machine that takes longer than the window to restart shows nothing, so it tries again with
    a longer one."""
    window = 0.5
    while True:
        daemon = start(state=f"state-{window}")
        show(daemon, ROWS)
        time.sleep(window)
        send(daemon, clicks(["stores the clock"]))
        daemon.kill()
        began = time.monotonic()
        daemon.start(*daemon.words, f"--set=feedback.join_window={int(1000 * window)}ms")
        send(daemon, clicks(["makes the join close what is due"]))
        status, needed = daemon.status(), time.monotonic() - began
        if needed < 0.9 * window:
            break
        daemon.kill()
        window = 2 * needed
    assert status["impressions_waiting"] == len(ROWS)
    daemon.wait_for(impressions_labelled=len(ROWS))


def test_windows_that_are_open_at_a_load_teach_the_new_version(start, other_checkpoint):
    daemon = start("--set=feedback.journal_age=1ms")
    send(daemon, impressions(ROWS, IDS))
    assert daemon.command("load", other_checkpoint)["examples_dropped"] == 0
    send(daemon, clicks(CLICKED))
    close_windows(daemon)
    assert_learns(daemon, ROWS, other_checkpoint)

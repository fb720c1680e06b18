"""What the entries of the Redis stream and list mean, and where the unusable ones go."""

import json

import pytest

from support import wire
from support.traffic import BATCH, json_event, make_rows, train
from support.wire import Column, PredictRequest

STREAM, QUEUE, REJECTED = (f"clickd:{{shop}}:{key}" for key in ("feedback", "queue", "rejected"))
ROWS = make_rows(BATCH)


@pytest.fixture
def daemon(serve, clickd, redis, checkpoint):
    return serve(clickd, "--from", checkpoint, "--redis", redis.url)


def test_json_integers_are_the_ids_of_files_and_requests(daemon, redis, checkpoint):
    ids = [0, -1, -2, 2**32, -(2**63), 2**63 - 1, 2**53 + 1, 2**53 + 2]
    unsigned = [value % 2**64 for value in ids]
    rows = [{"label": 1, "price": 1, "user": u, "item": 1, "tags": []} for u in ids + unsigned]
    rows_before = daemon.status()["rows"]
    redis.add(STREAM, "json", map(json_event, rows))
    assert daemon.wait_for(examples_learned=BATCH)["rows"] == rows_before + len(ids)
    assert daemon.digest() == train(daemon.clickd, rows, "--from", checkpoint)["digest"]
    request = PredictRequest(rows=len(ids), candidates=[Column(name="user", ids=ids)])
    reply = daemon.call("Predict", request)
    assert reply.unknown_ids == 0
    assert reply == daemon.predict([{"user": value} for value in unsigned])


def test_json_weights_and_batch_ids_work_as_in_grpc(daemon, redis, checkpoint):
    rows = [row | {"weight": 2.5 + number} for number, row in enumerate(ROWS)]
    events = [json_event(row, batch_id=f"b{number}") for number, row in enumerate(rows)]
    daemon.send(rows[:1], batch_id=b"b0")
    redis.add(STREAM, "json", [event for event in events for _ in range(2)])
    daemon.wait_for(examples_learned=BATCH, examples_duplicate=BATCH + 1, backlog=0)
    expected = train(daemon.clickd, rows, "--from", checkpoint, "--set=data.weight=weight")
    assert daemon.digest() == expected["digest"]


def test_a_missing_label_is_never_a_zero(serve, clickd, redis, checkpoint):
    daemon = serve(clickd, "--from", checkpoint, "--redis", redis.url, "--set=train.batch_size=1")
    events = [{"label": 1}, {}, {"label": 0}]
    redis("RPUSH", QUEUE, *(json.dumps(e | {"features": {"item": 1}}) for e in events))
    daemon.wait_for(examples_learned=2, clicks_learned=1, events_rejected=1, backlog=0)
    assert [entry["reason"] for entry in redis.entries(REJECTED)] == [b"the label is missing"]


BAD_ENTRIES = [
    ("json", b"", "byte 0"),
    ("json", b'{"label": 1, "features": {"item": 1}', "byte 36"),
    ("json", b'{"label": 2, "features": {"item": 1}}', '"2" is not a label'),
    ("json", b'{"label": null, "features": {"item": 1}}', "the label is missing"),
    ("json", b'{"lable": 1, "features": {"item": 1}}', 'the nearest is "label"'),
    ("json", b'{"label": 1, "features": {"price": "x\xff"}}', "feature price"),
    ("json", b'{"label": 1, "features": {"price": 1e999}}', "feature price"),
    ("json", b'{"label": 1, "features": {"item": 1e17}}', "feature item: the id 1e17"),
    ("json", b'{"label": 1, "features": {"item": [1, 2]}}', "feature item: has 2 values"),
    ("json", b'{"label": 1, "features": {"tags": [[1]]}}', "feature tags: a nested array"),
    ("json", b'{"label": 1, "features": {"colour": 1}}', "none of the model's features"),
    ("json", b'{"label": 1, "weight": -1, "features": {"item": 1}}', "not a weight"),
    ("json", b'{"click": "imp-1", "label": 1}', 'give "label" or "click", not both'),
    ("pb", b"\xff\0\xff", "Feedback"),
    ("pb", wire.feedback(ROWS, model="news").SerializeToString(), '"news"'),
    ("pb", wire.feedback([ROWS[0], {"label": 3}]).SerializeToString(), "row 1: label"),
    ("xml", b"<click/>", "exactly one field, json or pb"),
]


def test_unusable_entries_are_passed_on_with_their_reason(daemon, redis, checkpoint):
    redis.add(STREAM, "json", map(json_event, ROWS[:8]))
    ids = [redis("XADD", STREAM, "*", field, payload) for field, payload, _ in BAD_ENTRIES]
    redis.add(STREAM, "json", map(json_event, ROWS[8:]))
    status = daemon.wait_for(examples_learned=BATCH)
    assert (status["events_rejected"], status["backlog"]) == (len(BAD_ENTRIES), 0)
    rejected = redis.entries(REJECTED)
    assert [entry["id"] for entry in rejected] == ids
    for entry, (field, payload, reason) in zip(rejected, BAD_ENTRIES, strict=True):
        assert entry[field] == payload
        assert reason in entry["reason"].decode()
    assert daemon.digest() == train(daemon.clickd, ROWS, "--from", checkpoint)["digest"]


def test_an_entry_with_two_fields_is_rejected_with_both(daemon, redis):
    redis("XADD", STREAM, "*", "json", json_event(ROWS[0]), "host", "a1")
    daemon.wait_for(events_rejected=1, examples_accepted=0)
    assert redis.entries(REJECTED)[0].keys() == {"reason", "id", "json", "host"}


def test_a_flood_of_bad_events_floods_neither_redis_nor_the_log(daemon, redis):
    redis("RPUSH", QUEUE, *["x"] * 10_050, *map(json_event, ROWS))
    daemon.wait_for(examples_learned=BATCH, events_rejected=10_050)
    assert redis("XLEN", REJECTED) == 10_000
    assert daemon.log.count("rejected entry") < 20
    daemon.restart()
    assert daemon.status()["events_rejected"] == 10_050

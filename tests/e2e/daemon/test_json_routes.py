"""Predict and feedback as curl sends them."""

import json
import socket

from support.traffic import (
    BATCH,
    assert_same_scores,
    continuous,
    json_event,
    make_rows,
    offline_scores,
    train,
)

ROWS = make_rows(20, seed=6)


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names and value is not None}


def predict(daemon, **request):
    status, reply = daemon.post("/v1/predict", json.dumps(request))
    assert status == 200, reply
    return reply


def test_predict_gives_the_scores_of_clickd_predict(daemon_on_each_device, checkpoint):
    daemon, device = daemon_on_each_device, daemon_on_each_device.clickd.device
    rows = [row | {"user": "u7"} for row in ROWS]
    expected = offline_scores(daemon.clickd, checkpoint, rows)
    candidates = [without(row, "label", "user") for row in rows]
    reply = predict(daemon, context={"user": "u7"}, candidates=candidates, model="shop")
    assert_same_scores(device, reply.pop("scores"), expected)
    by_grpc = daemon.predict(rows)
    assert reply == {
        "version": by_grpc.version,
        "step": 20,
        "unknown_ids": by_grpc.unknown_ids,
        "degraded_ids": 0,
    }
    one = predict(daemon, features=without(rows[0], "label"))
    assert_same_scores(device, one["scores"], expected[:1])
    assert predict(daemon, context={"user": "u7"}, candidates=[])["scores"] == []


def test_a_name_that_some_candidates_lack_is_missing_there(daemon):
    candidates = [{"item": 1}, {"price": 2}, {}, {"price": None, "item": 3}, {"tags": "t1"}]
    rows = [{"item": None, "price": None} | row | {"tags": []} for row in candidates]
    rows[-1]["tags"] = ["t1"]
    assert_same_scores("cpu", predict(daemon, candidates=candidates)["scores"], daemon.scores(rows))


def test_bad_requests_name_the_place(daemon):
    many_names = json.dumps({"candidates": [{f"f{i}": 1 for i in range(4097)}]})
    for body, wanted, message in [
        ("", 400, "byte 0: expected a JSON object, but the text ends"),
        ('{"context": {"item": 1}}', 400, 'give either "candidates"'),
        ('{"candidate": []}', 400, 'unknown key "candidate"; the nearest is "candidates"'),
        ('{"candidates": {"item": [1]}}', 400, "byte 15: expected an array"),
        ('{"candidates": [{}, {"item": {"a": {}}}]}', 400, "candidate 1: feature item: an object"),
        ('{"candidates": [{"item": 1, "item": 2}]}', 400, "feature item is given twice"),
        ('{"context": {"item": 1}, "candidates": [{"item": 2}]}', 400, "item is given twice"),
        ('{"candidates": [{"price": 1}, {"price": "x"}]}', 400, 'row 1: feature price: "x" is'),
        ('{"features": {"item": 1}, "model": "other"}', 404, 'there is no model "other"'),
        (json.dumps({"candidates": [{}] * 65537}), 400, "at most 65536 candidates"),
        (many_names, 400, "more than 4096 names"),
    ]:
        status, reply = daemon.post("/v1/predict", body)
        assert status == wanted and message in reply["error"], reply
    assert daemon.http("/v1/predict")[0] == 405
    assert daemon.post("/v1/other", "{}")[0] == 404
    assert daemon.post("/v1/predict", "{}", **{"Content-Encoding": "gzip"})[0] == 415


def test_feedback_in_any_form_is_learned_as_a_file_is(daemon, clickd, checkpoint):
    rows = make_rows(2 * BATCH, seed=7)
    events = [json_event(row, batch_id=f"b\t{i}") for i, row in enumerate(rows)]
    bodies = [(events[0], 1), (f"[{', '.join(events[1:9])}]", 8), ("\r\n".join(events[9:]), 23)]
    for body, count in bodies:
        assert daemon.post("/v1/feedback", body) == (200, {"accepted": count, "duplicates": 0})
    daemon.crash_and_restart()
    again = daemon.post("/v1/feedback", "\n".join([events[0], *events]))
    assert again == (200, {"accepted": 0, "duplicates": 33})
    assert daemon.post("/v1/feedback", "[]") == (200, {"accepted": 0, "duplicates": 0})
    daemon.wait_for(backlog=0, examples_learned=len(rows))
    assert daemon.digest() == train(clickd, rows, "--from", checkpoint)["digest"]


def test_impressions_and_clicks_are_joined(daemon):
    shown = [json_event(without(row, "label"), impression=f"i{i}") for i, row in enumerate(ROWS)]
    body = "\n".join([*shown, '{"click": "i3"}', '{"click": "i9"}'])
    assert daemon.post("/v1/feedback", body)[1]["accepted"] == 22
    daemon.wait_for(impressions_waiting=20, clicks_joined=2)


def test_feedback_is_taken_whole_or_not_at_all(daemon):
    good, other = (json_event(row, batch_id="same") for row in ROWS[:2])
    cases = [
        (
            f"{good}\n" + json_event({"label": 2, "item": 1}),
            'event 1: row 0: label: "2" is not a label',
        ),
        (f'[{good}, {{"label": 1,]', "event 1: byte 12: expected a key"),
        (f"[{good}] x", "expected nothing after the array"),
        (f"{good}\n{json_event(ROWS[2])}\n{other}", "event 2: event 0 has the same batch_id"),
        ("label=1", "expected a JSON event, or an array of them"),
    ]
    for body, message in cases:
        status, reply = daemon.post("/v1/feedback", body)
        assert status == 400 and message in reply["error"], reply
    assert daemon.post("/v1/feedback", good, Origin="http://127.0.0.1")[0] == 403
    daemon.wait_for(examples_accepted=0, events_rejected=len(cases))


def test_clients_that_leave_early_and_a_stop_under_load_do_no_harm(daemon):
    body = json_event(ROWS[0]).encode()
    head = f"POST /v1/feedback HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
    host, port = daemon.http_address.rsplit(":", 1)
    for _ in range(30):
        with socket.create_connection((host, int(port))) as connection:
            connection.sendall(head.encode() + body)

    def call():
        try:
            return daemon.post("/v1/predict", '{"features": {"item": 1}}')[0]
        except OSError:
            return "closed"

    with continuous(call) as clients:
        daemon.stop()
    assert 200 in clients.replies and set(clients.replies) <= {200, 503, "closed"}

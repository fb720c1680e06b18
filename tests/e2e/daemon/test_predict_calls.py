"""What a Predict call means, and how a bad one is refused."""

import math
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import wire
from support.traffic import (
    BATCH,
    assert_same_scores,
    buckets_of,
    continuous,
    make_rows,
    offline_scores,
    train,
)
from support.wire import Column, PredictRequest

ROWS = make_rows(20)


def two_rows(*candidates, **fields):
    return PredictRequest(rows=2, candidates=candidates, **fields)


def test_there_are_exactly_as_many_scores_as_rows(daemon_on_each_device, checkpoint):
    daemon, rows = daemon_on_each_device, make_rows(257)
    expected = offline_scores(daemon.clickd, checkpoint, rows)
    for count in (0, 1, 257):
        reply = daemon.predict(rows[:count])
        assert reply.step == 20
        assert_same_scores(daemon.clickd.device, reply.scores, expected[:count])


def test_a_context_column_stands_for_its_value_in_every_row(daemon_on_each_device):
    daemon, shared = daemon_on_each_device, {"price": 2.5, "tags": ["t1", "t2"]}
    own = [{"user": row["user"], "item": row["item"]} for row in ROWS]
    reply = daemon.call("Predict", wire.request(own, context=wire.columns([shared])))
    assert list(reply.scores) == list(daemon.scores([row | shared for row in own]))
    assert list(reply.scores) != list(daemon.scores(own))


def test_ids_tokens_and_numbers_mean_the_same(daemon):
    def reply(**values):
        columns = [Column(name=name, **values) for name in ("item", "price")]
        return daemon.call("Predict", two_rows(*columns))

    expected = reply(ids=[0, 7])
    assert expected.unknown_ids == len(buckets_of(0))  # no price was 0
    assert expected.scores[0] != expected.scores[1]
    assert reply(tokens=[b"0", b"7"]) == expected
    assert reply(tokens=[b"0.0", b"7.0"]) == expected
    assert reply(numbers=[0, 7]) == expected
    assert reply(tokens=[b"00", b"07"]).unknown_ids == expected.unknown_ids + 2


def test_every_way_to_leave_a_value_out_gives_one_score(daemon):
    item = Column(name="item", ids=[1, 2])
    expected = daemon.call("Predict", two_rows(item))
    for missing in ({}, {"lengths": [0, 0]}, {"tokens": [b"", b""]}, {"numbers": [math.nan] * 2}):
        others = [Column(name=name, **missing) for name in ("price", "user", "tags")]
        assert daemon.call("Predict", two_rows(item, *others)) == expected


def test_a_short_list_scores_the_same_beside_a_long_one(daemon_on_each_device):
    daemon, short = daemon_on_each_device, {"tags": ["t1", "t2"]}
    beside = daemon.scores([{"tags": [f"t{i}" for i in range(50)]}, short])
    assert_same_scores(daemon.clickd.device, daemon.scores([short]), beside[1:])


def test_an_unseen_id_has_one_score_and_gets_no_row(daemon_on_each_device):
    daemon, rows = daemon_on_each_device, [{"user": "new", "item": 1}, {"user": "new", "item": 2}]
    rows_before, first = daemon.status()["rows"], daemon.predict(rows)
    assert first.unknown_ids == 1
    assert daemon.predict(rows) == first
    daemon.restart()
    assert daemon.predict(rows) == first
    assert daemon.status()["rows"] == rows_before


def test_unknown_and_absent_features_are_counted_and_logged_once(daemon):
    rows = [{"label": 1, "price": 1, "item": 3, "tags": ["t1"]}]
    odd = [rows[0] | {"colour": "red"}]
    assert daemon.predict(odd) == daemon.predict(rows)
    assert daemon.send(odd).accepted == 1
    assert daemon.metric('clickd_unknown_features_total{feature="colour"}') == 2
    assert daemon.metric('clickd_absent_features_total{feature="user"}') == 3
    assert (daemon.log.count('"colour"'), daemon.log.count('"user"')) == (1, 1)


ITEM = Column(name="item", ids=[1, 2])
BAD_REQUESTS = [
    (two_rows(Column(name="price", tokens=[b"1", b"x"])), 'row 1: feature price: "x" is not a'),
    (two_rows(Column(name="price", numbers=[math.inf, 1])), "row 0: feature price: inf is not"),
    (two_rows(Column(name="item", numbers=[1, 1e17])), "row 1: feature item: the id 1e+17"),
    (two_rows(Column(name="item", ids=[1, 2], lengths=[0, 2])), "row 1: feature item: has 2"),
    (two_rows(Column(name="item", ids=[1, 2, 3])), "feature item: has 3 values, not 2"),
    (two_rows(Column(name="tags", ids=[1], lengths=[1])), "feature tags: has 1 lengths, not 2"),
    (two_rows(Column(name="tags", ids=[1], lengths=[2**32 - 1, 2])), "add up to 4294967297"),
    (two_rows(Column(name="item", ids=[1], tokens=[b"a"])), "feature item: set only one of"),
    (two_rows(context=[ITEM]), "feature item: has 2 values, not 1 (context is one row)"),
    (two_rows(ITEM, context=[Column(name="item", ids=[1])]), "feature item is given twice"),
    (two_rows(Column(name="colour", ids=[1, 2])), "none of the model's features"),
    (two_rows(), "none of the model's features"),
    (PredictRequest(rows=2**32 - 1, context=[Column(name="item", ids=[1])]), "rows is 4294967295"),
    (b"\xff\xff\xff", "PredictRequest"),
]


def test_a_bad_request_is_refused_by_feature_and_row(daemon_on_each_device):
    daemon = daemon_on_each_device
    before = daemon.predict(ROWS)
    for request, expected in BAD_REQUESTS:
        code, message = wire.refusal(daemon.call, "Predict", request)
        assert code == "INVALID_ARGUMENT", message
        assert expected in message
        assert daemon.predict(ROWS) == before


def test_a_request_may_name_only_the_model_that_is_served(daemon):
    assert len(daemon.call("Predict", two_rows(ITEM, model="shop")).scores) == 2
    code, message = wire.refusal(daemon.call, "Predict", two_rows(ITEM, model="news"))
    assert code == "NOT_FOUND"
    assert '"news"' in message
    assert '"shop"' in message


def test_an_oversized_request_is_refused(daemon):
    request = two_rows(Column(name="user", tokens=[b"x" * (9 << 20)] * 2))
    assert wire.refusal(daemon.call, "Predict", request)[0] == "RESOURCE_EXHAUSTED"
    assert len(daemon.scores(ROWS)) == len(ROWS)


def test_every_reply_during_learning_is_of_the_step_that_it_names(
    serve, daemon_on_each_device, checkpoint
):
    quiet, rows = daemon_on_each_device, make_rows(24 * BATCH)
    clickd, probe = quiet.clickd, rows[::12]
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    by_step = {20: quiet.scores(probe)}
    for batch in batches:
        step = quiet.learn(batch)["step"]
        by_step[step] = quiet.scores(probe)
    train(clickd, rows, "--from", checkpoint)
    assert_same_scores(clickd.device, by_step[44], offline_scores(clickd, "trained", probe))

    busy = serve(clickd, "--from", checkpoint, "--set=runtime.cache_size=8KiB", state="busy")
    request = wire.request(probe)
    with continuous(lambda: busy.call("Predict", request)) as clients:
        for step, batch in enumerate(batches, 21):
            busy.send(batch)
            if step % 4 == 0:
                clients.wait_for_reply(lambda reply, s=step: reply.step == s, f"step {step}")
    for reply in clients.replies:
        assert_same_scores(clickd.device, reply.scores, by_step[reply.step])


@contextmanager
def frozen(daemon):
    """Lets calls pile up in the daemon's socket."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("clickd_on_each_device", ["cuda"], indirect=True)
def test_workers_that_share_a_gpus_lanes_each_get_their_own_scores(
    serve, clickd_on_each_device, checkpoint
):
    words = ("--from", checkpoint, "--set=server.shed_after=never", "--set=runtime.threads=12")
    daemon = serve(clickd_on_each_device, *words)
    rows = [{"user": "new"}, *make_rows(199)]
    alone = [daemon.predict([row]) for row in rows]
    assert daemon.metric("clickd_scoring_batches_total") == len(rows)
    predict = wire.method(daemon.channel, "clickd.v1.Predictor/Predict")
    with frozen(daemon):
        calls = [predict.future(wire.request([row])) for row in rows[:100]]
        bad = predict.future(BAD_REQUESTS[0][0])
        calls += [predict.future(wire.request([row])) for row in rows[100:]]
    assert wire.refusal(bad.result)[0] == "INVALID_ARGUMENT"
    for call, expected in zip(calls, alone, strict=True):
        assert_same_scores("cuda", call.result().scores, expected.scores)
        assert call.result().unknown_ids == expected.unknown_ids
    assert daemon.metric("clickd_scoring_batches_total") == 2 * len(rows)
    assert daemon.metric('clickd_feature_values_total{feature="user"}') == 2 * len(rows)


def test_cancelled_calls_leave_the_next_one_right(daemon_on_each_device):
    daemon, large = daemon_on_each_device, wire.request(make_rows(300))
    before = daemon.predict(ROWS)
    predict = wire.method(daemon.channel, "clickd.v1.Predictor/Predict")
    cancelled = 0
    for _ in range(10):
        calls = [predict.future(large) for _ in range(10)]
        calls[0].result()  # so that the rest are somewhere in the daemon
        cancelled += sum(call.cancel() for call in calls)
        with frozen(daemon):
            cancelled += predict.future(large).cancel()
        assert_same_scores(daemon.clickd.device, daemon.scores(ROWS), before.scores)
    assert cancelled >= 10


def data_bytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return 1024 * int(status.split("VmData:")[1].split()[0])


def test_repeated_context_ids_take_no_room_for_rows(serve, clickd, config):
    daemon = serve(clickd, "--cold-start", "-c", config, "--set=model.dim=512")
    before = data_bytes(daemon)
    tags = {"name": "tags", "ids": range(500), "lengths": [500]}
    request = wire.MESSAGES["clickd.v1.PredictRequest"](rows=1000, context=[tags])
    assert daemon.call("Predict", request).unknown_ids == 500 + len(buckets_of(None))
    assert data_bytes(daemon) - before < 200 << 20  # a row for every use would take 2 GB


def test_a_long_history_for_many_candidates_is_scored_in_bounded_memory(serve, clickd, config):
    history = "--set=features.tags={name: tags, type: sequence, target: item, max_length: 400}"
    model = "--set=model={type: din, dim: 4, hidden: [16], attention: [512], activation: relu}"
    daemon = serve(clickd, "--cold-start", "-c", config, history, model)
    daemon.learn(make_rows(4 * BATCH))
    tags = [Column(name="tags", tokens=200 * [b"a", b"b"], lengths=[400])]

    def scores(items):
        candidates = [Column(name="item", ids=items)]
        request = PredictRequest(rows=len(items), context=tags, candidates=candidates)
        return list(daemon.call("Predict", request).scores)

    few, before = scores(range(7)), data_bytes(daemon)
    assert len(set(few)) > 1
    assert scores(100 * list(range(7))) == 100 * few
    assert data_bytes(daemon) - before < 200 << 20  # all rows at once would take 760 MB
